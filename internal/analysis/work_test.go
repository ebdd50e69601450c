package analysis

import (
	"testing"

	"github.com/loadline/loadline/internal/result"
)

func TestTheYieldOfAnAPIWithoutAStreamIsItsWork(t *testing.T) {
	// 90 of 100 requests completed, with 4 inputs each.
	trial := &Trial{Trial: result.Trial{Rate: 10}, Figures: Figures{Offered: 100, Completed: 90, Failed: 10, OutputTokens: new(0), Work: &Work{Completed: new(360.0)}}}
	if got := yieldOf([]*Trial{trial}, 10); got == nil || tidy(*got) != 3.6 {
		t.Errorf("got %v", got)
	}
	if trial.Work.Completed = nil; yieldOf([]*Trial{trial}, 10) != nil {
		t.Error("clips of unknown length have a yield")
	}
}
