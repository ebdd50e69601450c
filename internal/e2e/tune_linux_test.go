package e2e

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// stubbornEngine has a child that ignores SIGTERM and a daemon that leaves its session, and notes every process.
const stubbornEngine = `
(trap '' TERM; exec sleep 120) & echo $! >> "$1"
(setsid sleep 120 & echo $! >> "$1")
echo $$ >> "$1"
[ "$2" = ends ] && exit 3
exec sleep 120`

func TestTuneLeavesNothingRunning(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("setsid"); err != nil {
		t.Skip(err)
	}
	for name, signal := range map[string]syscall.Signal{"ends": 0, "interrupt": syscall.SIGINT, "kill": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			script, noted := filepath.Join(t.TempDir(), "engine"), filepath.Join(t.TempDir(), "pids")
			for path, text := range map[string]string{script: stubbornEngine, noted: ""} {
				if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			cmd := exec.Command(Binary(), "tune", "--launch", "sh '"+script+"' '"+noted+"' {how} {port}", "--vary", "how="+name, "--goodput", "ttft:500", "--out", folder(t))
			p := StartCommand(t, cmd)
			var pids []string
			eventually(t, "the engine did not start", func() bool {
				pids = strings.Fields(string(read(t, noted)))
				return len(pids) == 3
			})
			gone := func() bool {
				for _, text := range pids {
					if pid, _ := strconv.Atoi(text); syscall.Kill(pid, 0) == nil {
						return false
					}
				}
				return true
			}
			_ = cmd.Process.Signal(signal) // one whose engine ends may have ended too
			if signal == syscall.SIGKILL {
				eventually(t, "the engine outlived loadline", gone)
				return
			}
			if p.Expect(map[syscall.Signal]int{0: 1, syscall.SIGINT: 130}[signal]); !gone() {
				t.Errorf("some of %s outlived loadline", pids)
			}
		})
	}
}

func eventually(t *testing.T, failure string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatal(failure)
		}
	}
}

func TestTuneMeasuresWhatStartsAndStoresNoKey(t *testing.T) {
	Slow(t)
	t.Parallel()
	const key = "sk-launch-4f7a91c2"
	dir := folder(t)
	// The shell shows its arguments, key and all, as engines do.
	launch := `sh -c 'echo "$*"; exec "$0" "$@"' '` + Binary() + "' sim --listen 127.0.0.1:{port} --api-key " + key + " --max-batch {slots}"
	p := Run(t, 0, append([]string{"tune", "--launch", launch, "--vary", "slots=many,64", "--api-key", key, "--out", dir},
		strings.Fields("--goodput ttft:20000 --max-lag 20s --max-rate 40 --precision 20% --num-prompts 50 --random-input-len 8 --random-output-len 2")...)...)
	says(t, p.Out(), "slots=64 carries at least", "--api-key '[redacted]' --max-batch 64", "slots=many: the engine ended before it was ready (exit status 2)", "--api-key [redacted] --max-batch many")
	if report := reportOf(t, dir); report.Tuning.Winner != "slots=64" || report.Tuning.Fresh == nil {
		t.Errorf("the tune gave %+v", report.Tuning)
	}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(string(read(t, path)), key) {
			t.Errorf("%s holds the key", path)
		}
		return err
	})
	if err != nil || strings.Contains(p.Out()+p.Err(), key) {
		t.Errorf("%v\n%s", err, p)
	}
}
