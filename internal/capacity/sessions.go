package capacity

import (
	"cmp"
	"math"
	"slices"

	"github.com/loadline/loadline/stats"
)

// The twin knows only independent requests. A session's turns wait for each other, and cost what the
// cache has forgotten, so a capacity in sessions a second rests on no model of the engine. It assumes only
// that more load never misses less: the interval runs from a rate that surely passed to one that surely failed.

// Cliff says that the engine goes from good to mostly bad within a small step of load, as when sessions push each other out of its cache.
const Cliff Doubt = "cliff"

// Session is what the estimator keeps of one that arrived in a window.
type Session struct {
	Turns, Missed int
	Seconds       float64
}

// SessionTrial is one open-loop schedule of sessions.
type SessionTrial struct {
	rate     float64
	sessions int
	// lasts is the mean session, in seconds.
	lasts float64
	// parts are runs of consecutive sessions. Neighbours share a queue, so only parts are taken to be independent.
	parts []missRate
}

type missRate struct{ missed, turns float64 }

func (m missRate) share() float64 { return m.missed / m.turns }

func sum(parts []missRate) (all missRate) {
	for _, p := range parts {
		all = missRate{all.missed + p.missed, all.turns + p.turns}
	}
	return all
}

// NewSessionTrial takes the window's sessions, of which there must be some, in order of arrival.
func NewSessionTrial(rate float64, sessions []Session) SessionTrial {
	t := SessionTrial{rate: rate, sessions: len(sessions)}
	for _, s := range sessions {
		t.lasts += s.Seconds / float64(len(sessions))
	}
	// A part outlasts a session, where the window allows.
	t.parts = make([]missRate, min(len(sessions), int(clamp(float64(len(sessions))/max(rate*t.lasts, 10), 3, 10))))
	for i, s := range sessions {
		p := &t.parts[i*len(t.parts)/len(sessions)]
		*p = missRate{p.missed + float64(s.Missed), p.turns + float64(s.Turns)}
	}
	return t
}

// leastClump is how many sessions are taken to be worth one independent one, however evenly their misses fell.
const leastClump = 3

// verdict is -1 if the trials together surely missed less than that share, 1 if surely more, and otherwise 0.
func verdict(trials []SessionTrial, share float64) int {
	var parts, late []missRate
	sessions := 0
	for _, t := range trials {
		parts, late, sessions = append(parts, t.parts...), append(late, t.parts[len(t.parts)/2:]...), sessions+t.sessions
	}
	if len(parts) < 3 {
		return 0
	}
	all, n := sum(parts), float64(len(parts))
	got, variance := all.share(), 0.0
	for _, p := range parts {
		variance += squared((p.missed-got*p.turns)/all.turns) * n / (n - 1)
	}
	counting := z95 * math.Sqrt(share*(1-share)*leastClump/float64(sessions))
	wander := stats.StudentQuantile(0.975, len(parts)-1) * math.Sqrt(variance)
	switch {
	case got > share+max(counting, wander):
		return 1
	// Misses come in spells, so a run that was lucky also looks steady: its spread is scaled to the share under test.
	// A trial begins on an idle engine, so its later half must pass too.
	case got < share-max(counting, wander*math.Sqrt(share/max(got, 1e-9))) && sum(late).share() < share:
		return -1
	}
	return 0
}

// margins are shares of a rate that trials cannot vouch for. So many arrivals may by luck be a lighter or a
// heavier load than their rate, and a slight overload needs time to fill a queue that breaks the objectives.
func margins(trials []SessionTrial, o stats.Objectives) (luck, filling float64) {
	sessions, filling := 0, math.Inf(1)
	for _, t := range trials {
		patience := min(*cmp.Or(o.TTFT, o.E2EL, new(0.0))/1000, 60) + t.lasts/4
		sessions, filling = sessions+t.sessions, min(filling, patience*t.rate/float64(t.sessions))
	}
	return 1 / math.Sqrt(float64(sessions)), filling
}

// sessionFit is a result with what NextSessions steers by.
type sessionFit struct {
	Result
	trials []SessionTrial // by rate
	// pass and fail are the rates on either side of the estimate, sure or not; 0 where there is none.
	pass, fail float64
	// passed and failed are the nearest rates that surely did, before any margin.
	passed, failed float64
}

// EstimateSessions reads a capacity in sessions a second, at which the goal's share of turns is good. Result.Requests counts sessions.
func EstimateSessions(trials []SessionTrial, goal Goal) Result {
	return fitSessions(trials, goal).Result
}

func fitSessions(trials []SessionTrial, goal Goal) sessionFit {
	f := sessionFit{Result: Result{Kind: Unknown}, trials: slices.Clone(trials)}
	slices.SortStableFunc(f.trials, func(a, b SessionTrial) int { return cmp.Compare(a.rate, b.rate) })
	share := clamp(1-goal.Attainment, 1e-4, 0.99)
	for from, lowest := range f.trials {
		f.Requests += lowest.sessions
		// Trials at higher rates can only speak against a rate, and those at lower ones only for it. So neighbours may be pooled.
		for to := from; to < len(f.trials) && to < from+12; to++ {
			pooled := f.trials[from : to+1]
			luck, filling := margins(pooled, goal.Objectives)
			switch highest := f.trials[to].rate * (1 + luck); verdict(pooled, share) {
			case -1:
				f.Low, f.passed = max(f.Low, lowest.rate/(1+luck+filling)), lowest.rate
			case 1:
				f.High, f.failed = min(cmp.Or(f.High, highest), highest), min(cmp.Or(f.failed, highest), f.trials[to].rate)
			}
		}
	}
	below, above := f.crossing(share)
	switch {
	case f.High > 0 && f.pass == 0 && f.Low == 0:
		// Sessions that seldom meet another show what the idle engine does.
		if lightest := f.trials[0]; lightest.rate*lightest.lasts < 0.5 {
			f.Kind, f.High = None, 0
		}
	case f.High == 0 && f.Low > 0:
		f.Kind, f.Rate = AtLeast, f.Low
	case f.High > 0:
		if f.Low >= f.High { // trials contradict each other
			f.Low, f.High, f.Doubts = f.High/1.1, f.Low*1.1, append(f.Doubts, FewEpisodes)
		}
		f.Kind, f.Rate = Bounded, cmp.Or(f.pass, f.fail)
		if f.pass > 0 && f.fail > 0 {
			f.Rate *= math.Pow(f.fail/f.pass, (logOdds(share)-logOdds(below))/(logOdds(above)-logOdds(below)+1e-9))
		}
		f.allowForCliff(share)
		f.Rate = clamp(f.Rate, f.Low, f.High)
	}
	f.Rate, f.Low, f.High = round(f.Rate, 4), round(f.Low, 4), round(f.High, 4)
	return f
}

func logOdds(share float64) float64 {
	share = clamp(share, 0.003, 0.997)
	return math.Log(share / (1 - share))
}

// crossing pools neighbouring trials until the share that missed rises with the rate, and finds where it passes the target.
func (f *sessionFit) crossing(share float64) (below, above float64) {
	type pooled struct {
		missRate
		logRate float64 // weighed by turns
	}
	var curve []pooled
	for _, t := range f.trials {
		all := sum(t.parts)
		next := pooled{all, all.turns * math.Log(t.rate)}
		for last := len(curve) - 1; last >= 0 && curve[last].share() > next.share(); last-- {
			next, curve = pooled{sum([]missRate{curve[last].missRate, next.missRate}), curve[last].logRate + next.logRate}, curve[:last]
		}
		curve = append(curve, next)
	}
	for _, p := range curve {
		if rate := math.Exp(p.logRate / p.turns); p.share() <= share {
			f.pass, below = rate, p.share()
		} else if f.fail == 0 {
			f.fail, above = rate, p.share()
		}
	}
	return below, above
}

// cliffMargin is how far below a rate that passed a longer run may still fall off a cliff.
const cliffMargin = 1.1

// allowForCliff looks for a trial near the estimate that went bad and stayed so. Any trial may have escaped that by luck.
func (f *sessionFit) allowForCliff(share float64) {
	for _, t := range f.trials {
		if t.rate < 1.25*f.Rate && t.parts[len(t.parts)-1].share() > (1+share)/2+0.25 {
			f.Low, f.Doubts = f.Low/cliffMargin, append(f.Doubts, Cliff)
			return
		}
	}
}
