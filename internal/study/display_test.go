package study

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/loadline/loadline/internal/result"
)

func TestOffATerminalAStatusIsPrintedOnlyAfterASilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		display := newDisplay(&out)
		defer display.close()
		display.printf("arm \x1b[2Jred")
		display.begin(&trial{Trial: result.Trial{Arm: "a", Rate: 2}, title: "trial 1 of 2", takes: 12 * time.Second, after: 13 * time.Second})
		for range 24 {
			time.Sleep(time.Second)
			display.detail("3 in flight")
		}
		want := "arm \uFFFD[2Jred\ntrial 1 of 2, a at 2/s: 3 in flight, 15s left\ntrial 1 of 2, a at 2/s: 3 in flight, 13s left\n"
		if out.String() != want {
			t.Errorf("got %q, want %q", out.String(), want)
		}
	})
}
