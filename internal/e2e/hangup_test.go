//go:build unix

package e2e

import (
	"bufio"
	"cmp"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
)

func TestAHangupSealsAsAnInterruptDoes(t *testing.T) {
	if signal.Ignored(syscall.SIGHUP) {
		t.Skip("these tests run under nohup, which loadline honours")
	}
	t.Parallel()
	dir := folder(t)
	p := Start(t, strings.Fields("sweep --arm a="+bare(t, reply).URL+" --rates 50 --runs 500 --out "+dir+" "+quick)...)
	p.Await(`trial 1 of 500.*good`)
	if err := p.Process.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	p.Expect(130)
	loadline(t, 0, "verify %s", dir)
}

func TestAClosedPipeSealsAsAnInterruptDoes(t *testing.T) {
	t.Parallel()
	dir := folder(t)
	cmd := exec.CommandContext(t.Context(), Binary(), strings.Fields("sweep --arm a="+bare(t, reply).URL+" --rates 50 --runs 500 --out "+dir+" "+quick)...)
	progress, err := cmd.StderrPipe()
	if err = cmp.Or(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(progress); lines.Scan(); {
		if strings.Contains(lines.Text(), "good") {
			break
		}
	}
	progress.Close()
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 130 || !open(t, dir).Sealed {
		t.Errorf("it ended with %v, and sealed is %v", err, open(t, dir).Sealed)
	}
}
