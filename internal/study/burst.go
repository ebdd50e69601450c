package study

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

const (
	smallestBurst = 8
	largestBurst  = 4096
	// A burst four times larger that gains less than this has filled the engine.
	burstGain = 1.25
	// longBurst is long enough that filling and emptying the batch hardly count.
	longBurst = 20 * time.Second
)

// size measures roughly how fast the next arm is, so that lead-ins can be sized alike for all.
func size(h history) step {
	arm := h.due[len(h.plan.Protocol.Sizing)]
	sized := spec.Sizing{Arm: arm, Latency: h.idle[arm]}
	s := step{plan: h.draft()}
	if h.needsBurst() {
		var next int
		if sized.Throughput, next = h.bursts(arm); next > 0 {
			id := result.Trial{Arm: arm, Rate: spec.Number(math.Inf(1)), Purpose: burst}
			return step{trial: &trial{Trial: id, name: fmt.Sprintf("burst/%d", next), window: next, title: "sizing"}}
		}
		s.say = []string{fmt.Sprintf("%s: served %.3g requests/s in a burst, which sizes the warm-up and the lead-in", arm, sized.Throughput)}
	}
	s.plan.Protocol.Sizing = append(s.plan.Protocol.Sizing, sized)
	return s
}

// needsBurst says that something rests on the engines' throughput: a phase, or the length of an overloaded trial.
// A burst has no rate, so --max-rate rules it out, and tells nothing of sessions that think.
func (h history) needsBurst() bool {
	protocol := &h.plan.Protocol
	return !h.plan.HasSessions() && len(h.plan.Load.Rates) > 0 && h.plan.Goal.MaxRate == 0 && (protocol.WarmupPrompts == nil || protocol.RefillPrompts == nil || h.budget > 0)
}

// bursts gives an arm's best throughput so far and the size of its next burst. That is 0
// once the engine is full, or is plainly faster than any rate that will be offered to it.
func (h history) bursts(arm string) (best float64, next int) {
	enough, most := 2*float64(slices.Max(h.plan.Load.Rates)), min(cmp.Or(h.rows, largestBurst), largestBurst)
	next = min(max(smallestBurst, int(min(1.1*enough*h.idle[arm].Seconds(), 128))), most)
	sent := those(h.now, arm, burst)
	for i, f := range sent {
		throughput := float64(f.completed) / max(f.took, 1).Seconds()
		full := throughput < burstGain*best || f.completed < next || f.took > max(longBurst, 8*h.idle[arm])
		best, next = max(best, throughput), 4*next
		if full || best >= enough || next > most || i == len(sent)-1 && !h.affords(4*f.took, searchShare/2) {
			return best, 0
		}
	}
	return best, next
}
