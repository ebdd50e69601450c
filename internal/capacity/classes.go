package capacity

import (
	"cmp"
	"math"
	"slices"

	"github.com/loadline/loadline/stats"
)

// A mix carries a rate only if every class does. So each class is assessed apart, on the whole
// of the load but with only its own requests judged, and the capacity is the least of theirs.

// assessAll also returns the trials as the class that bounds the capacity saw them.
func assessAll(trials []Trial, goal Goal) (assessment, []Trial) {
	if len(goal.Classes) == 0 {
		return assess(trials, goal), trials
	}
	each, views, order := make([]assessment, len(goal.Classes)), make([][]Trial, len(goal.Classes)), make([]int, len(goal.Classes))
	for class, objectives := range goal.Classes {
		goal.Objectives, views[class], order[class] = objectives, seenBy(class, trials), class
		each[class] = assess(views[class], goal)
	}
	gravity := []Kind{None, Bounded, AtLeast, Unknown}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Or(slices.Index(gravity, each[a].Kind)-slices.Index(gravity, each[b].Kind), cmp.Compare(each[a].Rate, each[b].Rate))
	})
	least := each[order[0]]
	for _, class := range order {
		own := each[class]
		if least.Kind == None && own.Kind == None || least.Kind == Bounded && own.Kind == Bounded && own.Low <= least.High {
			least.Binding = append(least.Binding, class)
		}
		// A class of which nothing is known leaves the rate to the others, and no lower end.
		if least.Low = min(least.Low, own.Low); own.Kind != Unknown {
			least.Rate = min(least.Rate, own.Rate)
		}
	}
	if least.Kind == Bounded {
		// The least of several upper ends is too low if any one is, so each that may bind gets a smaller chance of that.
		stretch := stats.NormalQuantile(1-0.025/float64(len(least.Binding))) / z95
		least.High = math.Inf(1)
		for _, class := range least.Binding {
			least.High = min(least.High, round(each[class].Rate*math.Pow(each[class].High/each[class].Rate, stretch), 4))
		}
	}
	return least, views[order[0]]
}

// seenBy sets aside the requests of every other class.
func seenBy(class int, trials []Trial) []Trial {
	trials = slices.Clone(trials)
	for i := range trials {
		t := &trials[i]
		t.requests = slices.Clone(t.requests)
		for j := range t.requests {
			t.requests[j].aside = int(t.requests[j].class) != class
		}
		if t.own = (tally{}); class < len(t.classes) {
			t.own = t.classes[class]
		}
	}
	return trials
}

// rarestClass is the most requests that may complete for each of a class's own, if the twin is to judge it.
const rarestClass = 400

// unjudged is the kind of result for a class of which next to no request completed.
func unjudged(trials []Trial, share float64) Kind {
	var all tally
	for i := range trials {
		own := trials[i].ownJudged()
		all.n, all.missed = all.n+own.n, all.missed+own.missed
	}
	if all.exceeds(share) && 2*all.missed > all.n {
		return None
	}
	return Unknown
}

// ownJudged counts the judged requests, of any phase, that are not set aside.
func (t *Trial) ownJudged() (own tally) {
	for _, r := range t.requests[:t.judged] {
		if !r.aside {
			own.add(r.fate != good)
		}
	}
	return own
}

// judgedOnly drops, in place, the marks of the jobs that are set aside.
func judgedOnly(jobs []job, missed []bool) []bool {
	kept := missed[:0]
	for i := range missed {
		if !jobs[i].aside {
			kept = append(kept, missed[i])
		}
	}
	return kept
}
