package progress

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestOffATerminalAStatusIsPrintedOnlyAfterASilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		display := New(&out)
		defer display.Close()
		display.Printf("arm \x1b[2Jred")
		for left := 24; left > 0; left-- {
			time.Sleep(time.Second)
			display.Show(Status{Title: "trial 1 of 2", Detail: "3 in flight", Left: time.Duration(left) * time.Second})
		}
		want := "arm \uFFFD[2Jred\ntrial 1 of 2: 3 in flight, 15s left\ntrial 1 of 2: 3 in flight, 5s left\n"
		if out.String() != want {
			t.Errorf("got %q, want %q", out.String(), want)
		}
	})
}
