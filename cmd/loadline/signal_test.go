//go:build unix

package main

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

func TestTheEchoOfASignalDoesNotCutSealingShort(t *testing.T) {
	const child = "LOADLINE_TEST_SIGNALS"
	if os.Getenv(child) == "" {
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), child+"=1")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	ctx, _ := untilSignal()
	began := time.Now()
	// A host that stalls may send fewer echoes, but never a late one.
	for n := 0; n == 0 || time.Since(began) < 100*time.Millisecond; n++ {
		if err := syscall.Kill(os.Getpid(), syscall.SIGTERM); err != nil {
			t.Fatal(err)
		}
		<-ctx.Done()
		time.Sleep(10 * time.Millisecond)
	}
}
