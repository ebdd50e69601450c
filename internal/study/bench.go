package study

import (
	"fmt"
	"time"

	"github.com/loadline/loadline/internal/result"
)

// bench measures one arm at one rate, once.
func bench(h history) step { return inTurn(h, h.only(result.Measure)) }

// carryover sends one load on a cold cache, again without a flush, and again after one.
func carryover(h history) step {
	first, repeat, flushed := h.only(result.First), h.only(result.Repeat), h.only(result.Flushed)
	first.name, repeat.name, flushed.name = "carryover", "carryover", "carryover"
	repeat.phases.Warmup, flushed.phases.Warmup, repeat.keepCache = 0, 0, true
	return inTurn(h, first, repeat, flushed)
}

// only is a trial of a study that has one arm and one rate.
func (h history) only(purpose result.Purpose) *trial {
	return h.trial(result.Trial{Arm: h.due[0], Rate: h.plan.Load.Rates[0], Run: 1, Purpose: purpose}, "")
}

// inTurn stops at the first trial that does not stand.
func inTurn(h history, trials ...*trial) step {
	done := len(h.now)
	if done == len(trials) || done > 0 && h.now[done-1].state != result.Measured {
		return step{}
	}
	next := trials[done]
	next.title, next.after = fmt.Sprintf("trial %d of %d", done+1, len(trials)), totalTime(trials[done+1:])
	return step{trial: next}
}

func totalTime(trials []*trial) (total time.Duration) {
	for _, t := range trials {
		total += t.takes
	}
	return total
}
