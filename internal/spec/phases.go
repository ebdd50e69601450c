package spec

import (
	"cmp"
	"math"
	"time"
)

// Phases counts the requests that surround a window.
type Phases struct {
	Warmup, LeadIn, Tail int
}

const (
	// nearest holds the utilisation away from 1, where a queue never settles.
	nearest = 0.9
	// fullSlowdown is how many times longer a request lasts in a full batch than alone.
	fullSlowdown = 4
	// mostRequests bounds a phase whatever the rate.
	mostRequests = 500_000
)

// Phases sizes the phases of a trial at rate. A count that the plan gives wins.
// The others are the largest that any arm needs, so that all arms get one load.
// Only a sweep at a finite rate has phases that were not asked for.
func (p *Spec) Phases(rate float64) Phases {
	var sized Phases
	if p.Kind.Steady() && rate > 0 && !math.IsInf(rate, 1) {
		arms := p.Protocol.Sizing
		if len(arms) == 0 {
			arms = []Sizing{{}}
		}
		for _, arm := range arms {
			need := p.phasesFor(arm, rate)
			sized = Phases{max(sized.Warmup, need.Warmup), max(sized.LeadIn, need.LeadIn), max(sized.Tail, need.Tail)}
		}
	}
	if p.HasSessions() { // a warm-up sends first turns alone, so it need not outlast a session
		sized.Warmup = min(sized.Warmup, count(3*rate))
	}
	return p.Protocol.Given(sized)
}

// Given lays the counts that the user gave over sized ones.
func (p *Protocol) Given(sized Phases) Phases {
	return Phases{givenOr(p.WarmupPrompts, sized.Warmup), givenOr(p.RefillPrompts, sized.LeadIn), givenOr(p.TailPrompts, sized.Tail)}
}

func givenOr(given *int, sized int) int {
	if given != nil {
		return *given
	}
	return sized
}

// phasesFor gives the settling time to the lead-in and not to the warm-up,
// whose queue the drain before the flush throws away.
func (p *Spec) phasesFor(arm Sizing, rate float64) Phases {
	mu, lasts := arm.Throughput, arm.Loaded(rate)
	allowed := float64(cmp.Or(p.Protocol.MostLeadIn, mostRequests))
	if !(mu > 0) {
		// The queue may be at its slowest to settle, but a guess should not cost more than the window.
		settling := min(Settling(1, nearest), float64(p.Load.NumPrompts), allowed)
		// A good request may wait before it runs, though a lax objective is no reason for a long tail.
		waits := min(p.patience(), fullSlowdown*lasts)
		return Phases{count(rate * lasts), count(max(settling, 1.5*rate*lasts)), count(rate * (waits + lasts))}
	}
	rho := heldFromOne(rate / mu)
	settle := Settling(mu, rho)
	if rho > 1 {
		// An overloaded queue must outgrow the objective before the window, or early requests pass.
		outgrow := 2 * p.patience() / (rho - 1)
		settle = max(settle, min(outgrow, Settling(mu, nearest)))
	}
	// Far past saturation the backlog keeps the engine full without more arrivals.
	busy := min(rate, 2*mu)
	below := min(rho, nearest)
	queued := 3 * below / (1 - below) // about the p95 of an M/M/1 queue's length
	return Phases{
		Warmup: count(busy * lasts),
		LeadIn: count(max(min(rate*settle, allowed), 1.5*rate*lasts)),
		Tail:   count(busy*lasts + queued),
	}
}

// LongestSettling is about the most requests that a lead-in spends on letting a queue settle.
func LongestSettling() int { return count(Settling(1, nearest)) }

func heldFromOne(rho float64) float64 {
	if rho <= 1 {
		return min(rho, nearest)
	}
	return max(rho, 1/nearest)
}

// Loaded estimates the seconds that a request runs at rate, its wait aside.
func (arm Sizing) Loaded(rate float64) float64 {
	if !(arm.Throughput > 0) {
		return 2 * arm.Latency.Seconds()
	}
	rho := min(rate/arm.Throughput, 1)
	return arm.Latency.Seconds() / (1 - rho*(1-1.0/fullSlowdown))
}

// patience is the longest wait, in seconds, that the objectives let a good request have; 0 if they set none.
func (p *Spec) patience() float64 {
	switch o := p.Strictest(); {
	case o.TTFT != nil && o.E2EL != nil:
		return min(*o.TTFT, *o.E2EL) / 1000
	case o.TTFT != nil:
		return *o.TTFT / 1000
	case o.E2EL != nil:
		return *o.E2EL / 1000
	}
	return 0
}

// Relaxation is the time constant, in seconds, of an M/M/1 queue that serves mu
// requests a second at utilisation rho.
func Relaxation(mu, rho float64) float64 {
	gap := 1 - math.Sqrt(rho)
	return 1 / mu / (gap * gap)
}

// Settling is three relaxation times, which leave 5% of a transient.
func Settling(mu, rho float64) float64 { return 3 * Relaxation(mu, rho) }

// RoundUp is a ceiling that a last-bit error cannot push to the next whole number.
func RoundUp(x float64) int { return int(math.Ceil(min(x, 1e15) * (1 - 1e-12))) }

func count(requests float64) int { return max(1, RoundUp(min(requests, mostRequests))) }

// changeover is about what the readiness check, the flush, its canaries and the agents' start take.
const changeover = time.Second

// TrialTime estimates one trial of an arm with that many requests in its window, from its warm-up to its drain.
func (p *Spec) TrialTime(arm string, rate float64, requests int) time.Duration {
	var size Sizing
	for _, s := range p.Protocol.Sizing {
		// An arm that was added later has no sizing of its own, and borrows the first.
		if s.Arm == arm || size == (Sizing{}) {
			size = s
		}
	}
	served := rate
	if size.Throughput > 0 {
		served = min(rate, size.Throughput)
	}
	stretch := func(requests int) float64 {
		if requests == 0 || !(served > 0) {
			return 0
		}
		return float64(requests)/served + size.Loaded(rate)
	}
	phases := p.Phases(rate)
	return changeover + seconds(stretch(phases.Warmup)+stretch(phases.LeadIn+requests+phases.Tail))
}

// GridTime estimates every trial of the plan's arms, rates and runs, without a search or retries.
func (p *Spec) GridTime() time.Duration {
	total := 0.0
	for _, arm := range p.Arms {
		for _, users := range p.Load.Users {
			total += float64(p.Load.Runs) * p.ClosedTime(users).Seconds()
		}
		for _, rate := range p.Load.Rates {
			total += float64(p.Load.Runs) * p.TrialTime(arm.Name, float64(rate), p.Load.NumPrompts).Seconds()
		}
	}
	return seconds(total)
}

// seconds stops at a century, short of overflow.
func seconds(s float64) time.Duration {
	return time.Duration(min(s, 100*365*24*3600) * float64(time.Second))
}
