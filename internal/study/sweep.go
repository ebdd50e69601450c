package study

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/workload"
)

// sweep searches for rates if it has none, or else sizes the arms, and then runs the grid.
func sweep(h history) step {
	switch {
	case len(h.due) == 0:
		return step{say: []string{"every planned trial is already in the folder"}}
	case len(h.plan.Load.Levels()) == 0:
		return search(h)
	case len(h.earlier) == 0 && len(h.plan.Protocol.Sizing) < len(h.due):
		return size(h)
	}
	return grid(h)
}

// grid runs each pending trial once, in order, leaving out those of a broken arm and those that the time budget cannot hold.
func grid(h history) step {
	tried, pending := those(h.now, "", result.Measure), h.pending()
	abandoned := abandonedArms(tried)
	done := map[result.Trial]bool{}
	for _, f := range tried {
		done[f.Trial] = true
	}
	open := slices.DeleteFunc(slices.Clone(pending), func(t *trial) bool { return done[t.Trial] || slices.Contains(abandoned, t.Arm) })
	var s step
	if len(tried) == 0 {
		if err := h.checkRows(open); err != nil {
			return step{err: err}
		}
		s.say = []string{fmt.Sprintf("%s to run, in about %v", plain.Count(len(open), "trial"), totalTime(open).Round(time.Second))}
	}
	if i := slices.IndexFunc(open, func(t *trial) bool { return h.affords(t.takes, 1) }); i >= 0 {
		planned := len(h.due) * len(h.plan.Load.Levels()) * h.plan.Load.Runs
		s.trial = open[i]
		s.trial.title = fmt.Sprintf("trial %d of %d", planned-len(pending)+slices.Index(pending, s.trial)+1, planned)
		s.trial.after = totalTime(open[i+1:])
		return s
	}
	if len(open) > 0 && len(tried)+len(h.earlier) == 0 {
		shortest := slices.MinFunc(open, func(a, b *trial) int { return cmp.Compare(a.takes, b.takes) })
		return step{err: result.Errorf(result.Blocked, "no trial fits in --time-budget %v; the shortest takes about %v", h.budget, shortest.takes.Round(time.Second))}
	}
	for _, arm := range abandoned {
		s.say = append(s.say, fmt.Sprintf("leaving out the remaining trials of %s; `%s` resumes them", arm, h.resume))
	}
	if len(open) > 0 {
		s.say = append(s.say, fmt.Sprintf("--time-budget left %s out; `%s` resumes the sweep", plain.Count(len(open), "trial"), h.resume))
	}
	s.cutShort = len(open)+len(abandoned) > 0
	return s
}

// abandonedArms are down or cannot be flushed, and would fail each further trial the same way.
// One that failed under load may only have been overloaded, so it gets another trial.
func abandonedArms(tried []finding) (arms []string) {
	failedLast := map[string]bool{}
	for _, f := range tried {
		failed := f.state == result.Failed
		if failed && failedLast[f.Arm] || f.state != result.Measured && !f.sent {
			arms = append(arms, f.Arm)
		}
		failedLast[f.Arm] = failed
	}
	return arms
}

// pending lists the due arms' trials that no earlier command got to stand, in the
// seeded order. A trial's place in it does not depend on what else is planned.
// Trials that broke the engine go last, or a resumed sweep would never get past them.
func (h history) pending() []*trial {
	stands, broke := map[result.Trial]bool{}, map[result.Trial]int{}
	for _, f := range h.earlier {
		if f.state == result.Failed && f.sent {
			broke[f.Trial]++
		}
		stands[f.Trial] = stands[f.Trial] || f.state == result.Measured
	}
	var trials []*trial
	place := map[*trial]uint64{}
	for _, arm := range h.due {
		for _, level := range h.plan.Load.Levels() {
			for run := 1; run <= h.plan.Load.Runs; run++ {
				if id := (result.Trial{Arm: arm, Rate: level.Rate, Users: level.Users, Run: run, Purpose: result.Measure}); !stands[id] {
					t := h.trial(id, "")
					trials, place[t] = append(trials, t), seedFor(h.plan.Protocol.OrderSeed, "order", arm, cmp.Or(spec.Number(level.Users), level.Rate), run)
				}
			}
		}
	}
	slices.SortFunc(trials, func(a, b *trial) int {
		return cmp.Or(cmp.Compare(broke[a.Trial], broke[b.Trial]), cmp.Compare(place[a], place[b]))
	})
	return trials
}

// checkRows finds out before the first trial that a file which may not be reused is too short for a later one.
func (h history) checkRows(trials []*trial) error {
	for _, t := range trials {
		need := t.phases.LeadIn + t.window + t.phases.Tail
		if workload.Timed(h.plan.Workload) {
			need = max(t.phases.LeadIn, t.window, t.phases.Tail) // each phase starts from the first row
		}
		if h.rows > 0 && max(need, t.phases.Warmup) > h.rows {
			return fmt.Errorf("a trial at %v takes a warm-up of %d, a lead-in of %d, a window of %d and a tail of %d requests, but the file has %d rows to use; ask for fewer, or drop --no-oversample",
				t.Level(), t.phases.Warmup, t.phases.LeadIn, t.window, t.phases.Tail, h.rows)
		}
	}
	return nil
}
