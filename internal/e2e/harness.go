// Package e2e runs the real loadline binary as a user would, and tests the
// measuring commands against servers that note all that they are sent. Only tests import it.
package e2e

import (
	"bytes"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"sync"
	"testing"
	"time"
)

// binaryVariable names a binary to test in place of one built from the tree.
const binaryVariable = "LOADLINE_BINARY"

// patience bounds every wait, so that a hang fails with the process's output.
const patience = 3 * time.Minute

// Main builds loadline, runs a package's tests and removes the build. Call it from TestMain.
func Main(m *testing.M) int {
	// These tests mostly wait, so more of them can run at once than there are cores. The command line overrides it.
	_ = flag.Set("test.parallel", "8")
	if os.Getenv(binaryVariable) != "" {
		return m.Run()
	}
	dir, err := os.MkdirTemp("", "loadline-test-")
	if err == nil {
		defer os.RemoveAll(dir)
		err = build(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return m.Run()
}

func build(dir string) error {
	binary := filepath.Join(dir, "loadline")
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	if output, err := exec.Command("go", "build", "-o", binary, "github.com/loadline/loadline/cmd/loadline").CombinedOutput(); err != nil {
		return fmt.Errorf("building loadline: %w\n%s", err, output)
	}
	return os.Setenv(binaryVariable, binary)
}

// Binary is the path of the loadline under test.
func Binary() string {
	touchSources()
	return os.Getenv(binaryVariable)
}

// touchSources tells go test, which notes each file that a test looks at, that
// a cached pass does not outlive a change to the binary's source.
var touchSources = sync.OnceFunc(func() {
	_, here, _, _ := runtime.Caller(0)
	_ = filepath.WalkDir(filepath.Join(here, "..", "..", ".."), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" {
			return fs.SkipDir
		}
		if filepath.Ext(path) == ".go" {
			_, _ = os.Stat(path)
		}
		return nil
	})
})

// Slow skips a test unless LOADLINE_SLOW is set.
func Slow(t testing.TB) {
	t.Helper()
	if os.Getenv("LOADLINE_SLOW") == "" {
		t.Skip("slow; set LOADLINE_SLOW=1 to run it")
	}
}

// Process is a program that a test started. It is killed when the test ends.
type Process struct {
	*exec.Cmd
	t              testing.TB
	stdout, stderr lockedBuffer
	ended          chan struct{}
}

// Start starts loadline in a folder of its own.
func Start(t testing.TB, args ...string) *Process {
	t.Helper()
	return StartCommand(t, exec.Command(Binary(), args...))
}

// StartCommand starts any command, such as loadline under another environment or namespace.
func StartCommand(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{Cmd: cmd, t: t, ended: make(chan struct{})}
	if cmd.Dir == "" {
		cmd.Dir = t.TempDir()
	}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(p.ended)
		_ = cmd.Wait() // the exit code is in ProcessState
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // it has usually ended
		<-p.ended
	})
	return p
}

// Run runs loadline to its end, and fails the test unless it exits with code.
func Run(t testing.TB, code int, args ...string) *Process {
	t.Helper()
	return Start(t, args...).Expect(code)
}

// ExitCode waits for the process to end.
func (p *Process) ExitCode() int {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(patience):
		p.t.Fatalf("still running after %v: %s", patience, p)
	}
	return p.ProcessState.ExitCode()
}

// Expect waits for the process to end, and fails the test unless it exited with code.
func (p *Process) Expect(code int) *Process {
	p.t.Helper()
	if got := p.ExitCode(); got != code {
		p.t.Fatalf("exit code %d, want %d: %s", got, code, p)
	}
	return p
}

// Await waits until the process has printed a match of pattern, and returns its last group.
func (p *Process) Await(pattern string) string {
	p.t.Helper()
	expression, deadline := regexp.MustCompile(pattern), time.After(patience)
	for over := false; ; {
		if match := expression.FindStringSubmatch(p.Out() + p.Err()); match != nil {
			return match[len(match)-1]
		}
		if over {
			p.t.Fatalf("never printed %q: %s", pattern, p)
		}
		select {
		case <-p.ended:
			over = true
		case <-deadline:
			over = true
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// JoinAddress waits for a coordinator to say where its agents join.
func (p *Process) JoinAddress() string {
	p.t.Helper()
	return p.Await(`--join (\S+:\d+)\s`)
}

// Out is its standard output so far.
func (p *Process) Out() string { return p.stdout.String() }

// Err is its standard error so far.
func (p *Process) Err() string { return p.stderr.String() }

func (p *Process) String() string {
	return fmt.Sprintf("%q\n--- stdout\n%s--- stderr\n%s", p.Args, p.Out(), p.Err())
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
