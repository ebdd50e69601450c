package interop

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/engine"
)

// loadingLimit allows for a first download of the model.
const loadingLimit = 10 * time.Minute

// process is a child that ends with its test. Unlike the harness's, it may run
// for as long as a model on a CPU needs, and is asked to stop before it is killed.
type process struct {
	log  string
	done chan struct{}
	err  error // set before done is closed
}

func start(t *testing.T, environment []string, program string, arguments ...string) *process {
	t.Helper()
	p := &process{log: filepath.Join(t.TempDir(), "log"), done: make(chan struct{})}
	log, err := os.Create(p.log)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd := exec.CommandContext(t.Context(), program, arguments...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), environment...), log, log
	// An engine that is killed outright leaves its workers behind.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 30 * time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		p.err = cmd.Wait()
		close(p.done)
	}()
	t.Cleanup(func() { <-p.done })
	return p
}

// output is the end of what the process has printed.
func (p *process) output() string {
	text, _ := os.ReadFile(p.log)
	return string(text[max(0, len(text)-8000):])
}

func (p *process) wait(t *testing.T) {
	t.Helper()
	if <-p.done; p.err != nil {
		t.Fatalf("%v\n%s", p.err, p.output())
	}
}

// await returns the first group of pattern, once the process has printed a match.
func (p *process) await(t *testing.T, pattern string) string {
	t.Helper()
	for expression := regexp.MustCompile(pattern); ; {
		if match := expression.FindStringSubmatch(p.output()); match != nil {
			return match[1]
		}
		select {
		case <-p.done:
			t.Fatalf("it ended without printing %q: %v\n%s", pattern, p.err, p.output())
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func freePort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

// startServer starts an engine on loopback, and returns its base URL once it is ready.
func startServer(t *testing.T, program, arguments, model string, environment []string) string {
	t.Helper()
	port := freePort(t)
	fill := strings.NewReplacer("MODEL", model, "PORT", port, "DIR", t.TempDir())
	words := strings.Fields(arguments)
	for i := range words {
		words[i] = fill.Replace(words[i])
	}
	quiet := []string{"HF_HUB_DISABLE_TELEMETRY=1", "HF_HUB_DISABLE_UPDATE_CHECK=1", "DO_NOT_TRACK=1"}
	server := start(t, append(quiet, environment...), program, words...)

	client := engine.Client{Base: "http://127.0.0.1:" + port}
	ctx, cancel := context.WithTimeout(t.Context(), loadingLimit)
	defer cancel()
	for {
		err := client.Ready(ctx)
		if err == nil {
			return client.Base
		}
		select {
		case <-server.done:
			t.Fatalf("%s ended before it was ready: %v\n%s", program, server.err, server.output())
		case <-ctx.Done():
			t.Fatalf("%v\n%s", err, server.output())
		case <-time.After(50 * time.Millisecond):
		}
	}
}
