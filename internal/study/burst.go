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
		var next *trial
		enough := 2 * float64(slices.Max(h.plan.Load.Rates))
		if sized.Throughput, next = h.bursts(arm, int(min(1.1*enough*h.idle[arm].Seconds(), 128)), enough, searchShare/2); next != nil {
			return step{trial: next}
		}
		s.say = []string{fmt.Sprintf("%s: served %.3g requests/s in a burst, which sizes the warm-up and the lead-in", arm, sized.Throughput)}
	}
	s.plan.Protocol.Sizing = append(s.plan.Protocol.Sizing, sized)
	return s
}

// needsBurst says that something rests on the engines' throughput: a phase, or the length of an overloaded trial.
func (h history) needsBurst() bool {
	protocol := &h.plan.Protocol
	return h.mayBurst() && len(h.plan.Load.Rates) > 0 && (protocol.WarmupPrompts == nil || protocol.RefillPrompts == nil || h.budget > 0)
}

// mayBurst allows for a burst having no rate, which --max-rate rules out, and telling nothing of sessions that think.
func (h history) mayBurst() bool { return !h.plan.HasSessions() && h.plan.Goal.MaxRate == 0 }

// bursts gives an arm's best throughput so far and its next burst, starting from about that count. There is
// none once the engine is full, its throughput is enough, or that share of the time budget would not hold it.
func (h history) bursts(arm string, count int, enough, share float64) (best float64, next *trial) {
	most := min(cmp.Or(h.rows, largestBurst), largestBurst)
	count = min(max(smallestBurst, count), most)
	sent := those(h.now, arm, burst)
	for i, f := range sent {
		throughput := float64(f.completed) / max(f.took, 1).Seconds()
		full := throughput < burstGain*best || f.completed < count || f.took > max(longBurst, 8*h.idle[arm])
		best, count = max(best, throughput), 4*count
		if full || best >= enough || count > most || i == len(sent)-1 && !h.affords(4*f.took, share) {
			return best, nil
		}
	}
	id := result.Trial{Arm: arm, Rate: spec.Number(math.Inf(1)), Purpose: burst}
	return best, &trial{Trial: id, name: fmt.Sprintf("burst/%d", count), window: count, title: "sizing"}
}
