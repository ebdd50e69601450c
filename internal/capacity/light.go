package capacity

import (
	"math"
	"slices"
)

// The twin always has a knee. Whether the engine has one, or misses too many
// requests at any rate, is read from its lightly loaded moments alone.

// tally counts requests that are taken to be independent.
type tally struct{ n, missed float64 }

func (t *tally) add(missed bool) {
	if t.n++; missed {
		t.missed++
	}
}

// score is how many standard errors the misses lie above that share.
func (t tally) score(share float64) float64 {
	return math.Copysign(math.Sqrt(max(0, deviance(t.missed, t.n, share))), t.missed-share*t.n)
}

func (t tally) exceeds(share float64) bool   { return t.score(share) > 3 }
func (t tally) mayExceed(share float64) bool { return t.missed > 0 && t.score(share) > -1.5 }

// hopeless reports whether too many requests miss with the engine to themselves, or
// fail at a third of the rate that keeps it busy, and no trial clearly passed.
func hopeless(trials []Trial, busy, share float64) bool {
	var alone, light tally
	for _, t := range trials {
		for i, r := range t.requests[:t.judged] {
			if t.company[i].open == 0 && !r.aside {
				alone.add(r.fate != good)
			}
			if t.rate < busy/3 && !r.aside {
				light.add(r.fate == failed)
			}
		}
	}
	return (alone.exceeds(share) || light.exceeds(share)) && !anyPassed(trials, share)
}

func anyPassed(trials []Trial, share float64) bool {
	return slices.ContainsFunc(trials, func(t Trial) bool { return t.own.score(share) < -3 })
}

// quietBelow counts the requests that found the engine idle, or that at up to that rate found fewer others in it than usual.
func quietBelow(trials []Trial, rate float64) (quiet tally) {
	for _, t := range trials {
		for i, r := range t.requests[:t.judged] {
			if open := float64(t.company[i].open); !r.aside && (open == 0 || t.rate <= rate && open <= 0.8*t.rate*t.latency) {
				quiet.add(r.fate != good)
			}
		}
	}
	return quiet
}
