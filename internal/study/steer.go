package study

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/capacity"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// course is where the estimator would take one arm next.
type course struct {
	capacity.Step
	arm string
	// run numbers the next trial. Each has load of its own, even after one that did not stand.
	run int
	// top is the highest rate that was measured, and ceiling the most that may be offered
	// since a higher one broke the agents or the engine; 0 if none did.
	top, ceiling float64
	// warned says that this command has already sent the arm a trial that may overload it.
	warned bool
	// stuck is why the arm cannot go on in this command.
	stuck error
}

// steer gives the estimator an arm's trials of one purpose.
func (h history) steer(arm string, purpose result.Purpose, limits capacity.Limits) course {
	c := course{arm: arm, run: 1}
	var trials []capacity.Trial
	var sessions []capacity.SessionTrial
	earlier, strikes := those(h.earlier, arm, purpose), 0
	for i, f := range append(earlier, those(h.now, arm, purpose)...) {
		rate := float64(f.Rate)
		c.run, c.warned = max(c.run, f.Run+1), c.warned || f.overloads
		switch {
		case f.sessions != nil:
			sessions, c.top, strikes = append(sessions, *f.sessions), max(c.top, rate), 0
		case f.observed != nil:
			trials, c.top, strikes = append(trials, *f.observed), max(c.top, rate), 0
		case i < len(earlier): // a new command tries afresh
		case f.sent && c.top > 0 && rate > 1.05*c.top && (f.clientLimited || f.state == result.Failed):
			if c.ceiling = math.Sqrt(c.top * rate); c.ceiling < 1.1*c.top {
				c.ceiling = c.top
			}
		case f.sent && c.top > 0 && strikes == 0:
			strikes++
		case f.clientLimited:
			c.stuck = fmt.Errorf("measuring %s at %v/s, the agents cannot keep the rate: %s", arm, f.Rate, strings.Join(f.reasons, "; "))
		default:
			c.stuck = result.Errorf(f.state, "measuring %s at %v/s: %s", arm, f.Rate, strings.Join(f.reasons, "; "))
		}
	}
	if c.ceiling > 0 {
		limits.MaxRate = min(cmp.Or(limits.MaxRate, c.ceiling), c.ceiling)
	}
	if goal := analysis.CapacityGoal(h.plan); h.plan.HasSessions() {
		c.Step = capacity.NextSessions(sessions, goal, limits, h.idle[arm])
	} else {
		c.Step = capacity.Next(trials, goal, limits)
	}
	return c
}

// timeLeft is each of so many arms' part of what remains of a share of the budget; 0 without a budget.
func (h history) timeLeft(share float64, arms int) time.Duration {
	if h.budget == 0 {
		return 0
	}
	return cmp.Or((time.Duration(share*float64(h.budget))-h.spent)/time.Duration(arms), -1)
}

// advance runs the next trial of the arm that has had the fewest, so that whatever drifts meets all arms alike.
func (h history) advance(open []course, purpose result.Purpose, noun string) step {
	c := slices.MinFunc(open, func(a, b course) int { return a.run - b.run })
	p, protocol := c.Trial, &h.plan.Protocol
	t := &trial{
		Trial: result.Trial{Arm: c.arm, Rate: spec.Number(p.Rate), Run: c.run, Purpose: purpose},
		name:  fmt.Sprintf("%s/step-%d", purpose, c.run), window: p.Window, unscaled: true, overloads: p.Overloads, skip: c.Estimate.Requests,
		phases: spec.Phases{LeadIn: p.LeadIn, Tail: p.Tail},
		title:  fmt.Sprintf("%s %d", noun, c.run), takes: p.Time, note: soFar(c.Estimate),
	}
	// The user's counts are meant for rates near the knee, and a sweep's for its grid. At a first rate they could take minutes.
	if purpose != result.Search && p.Purpose == capacity.Measure {
		t.phases = protocol.Given(t.phases)
	}
	for _, other := range open {
		t.after += other.Left.Likely
	}
	if t.after = max(t.after-t.takes, 0); c.Left.Likely == 0 {
		t.takes, t.after = 0, 0 // until the knee is found, any time would be a guess
	}
	s := step{trial: t}
	for _, last := range open { // an estimate follows the trial that moved it
		if n := len(h.now); n > 0 && h.now[n-1].Arm == last.arm && h.now[n-1].observed != nil && last.Estimate.Kind == capacity.Bounded {
			s.say = []string{last.arm + ": " + soFar(last.Estimate)}
		}
	}
	if p.Overloads && !c.warned {
		limit := "--max-rate sets a limit"
		if most := h.plan.Goal.MaxRate; most > 0 {
			limit = fmt.Sprintf("none goes above %g/s", most)
		}
		s.say = append(s.say, fmt.Sprintf("%s: some trials from here on may overload it on purpose, which slows its other users; %s", c.arm, limit))
	}
	return s
}

// soFar words an estimate in the making.
func soFar(e capacity.Result) string {
	switch e.Kind {
	case capacity.Bounded:
		return fmt.Sprintf("capacity so far %s/s (%s to %s)", report.Figure(e.Rate), report.Figure(e.Low), report.Figure(e.High))
	case capacity.AtLeast:
		return "capacity at least " + report.Figure(e.Low) + "/s"
	}
	return ""
}

func (c course) ceilingWarning() string {
	return fmt.Sprintf("%s was offered at most %s/s, because the agents could not keep a higher rate or the engine failed at it; the attempts that were set aside say which", c.arm, report.Figure(c.ceiling))
}
