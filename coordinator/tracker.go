package coordinator

import (
	"fmt"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/progress"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/schedule"
)

// tracker words a run's progress.
type tracker struct {
	title string
	noun  string
	// number counts trials from the start of the plan, and count is how many it has; 0 if that is not known.
	number, count int
	// ahead holds the expected length of each trial still to come.
	ahead []time.Duration
	// total is the expected length of all, and current that of the trial which began at began.
	total, current time.Duration
	began          time.Time
}

// expect starts a series of trials, of which done are already in the folder.
func (t *tracker) expect(noun string, done int, durations []time.Duration) {
	*t = tracker{noun: noun, number: done, ahead: durations, total: sum(durations)}
	if len(durations) > 0 {
		t.count = done + len(durations)
	}
}

func sum(durations []time.Duration) (total time.Duration) {
	for _, d := range durations {
		total += d
	}
	return total
}

func (t *tracker) next(j job) {
	t.number++
	t.began = time.Now()
	place := fmt.Sprintf("%s %d", t.noun, t.number)
	if len(t.ahead) > 0 {
		t.current, t.ahead = t.ahead[0], t.ahead[1:]
		place += fmt.Sprintf(" of %d", t.count)
	}
	t.title = fmt.Sprintf("%s, %s at %.4g/s", place, j.Arm, float64(j.Rate))
	if j.Rate.IsInf() {
		t.title = fmt.Sprintf("%s, %s at an unbounded rate", place, j.Arm)
	}
}

// again starts the current trial over.
func (t *tracker) again() { t.began = time.Now() }

func (t *tracker) step(display *progress.Display, detail string) {
	status := progress.Status{Title: t.title, Detail: detail}
	if t.total > 0 {
		status.Left = sum(t.ahead) + max(t.current-time.Since(t.began), 0)
		status.Done = 1 - float64(status.Left)/float64(t.total)
	}
	display.Show(status)
}

func (t *tracker) live(display *progress.Display, j job, load *schedule.Schedule, live fleet.Live) {
	phase := "measuring"
	switch {
	case live.Sent >= len(load.Slots):
		phase = "draining"
	case live.Elapsed < load.WindowStart:
		phase = "lead-in"
	}
	detail := fmt.Sprintf("%s, %d in flight", phase, live.InFlight)
	if ended := live.WindowGood + live.WindowBad; ended > 0 {
		goodput := float64(live.WindowGood) / live.Elapsed.Seconds()
		if load.WindowStart > 0 {
			goodput = float64(j.Rate) * float64(live.WindowGood) / float64(ended)
		}
		detail += fmt.Sprintf(", goodput so far %.1f/s", goodput)
	}
	t.step(display, detail)
}

func (t *tracker) ended(display *progress.Display, trial *analysis.Trial) {
	if trial.State == result.Measured && trial.StoppedEarly {
		display.Printf("%s: overloaded, stopped early", t.title)
		return
	}
	if trial.State != result.Measured || trial.Goodput == nil || trial.Attainment == nil {
		display.Printf("%s: %s: %s", t.title, trial.State, strings.Join(trial.Reasons, "; "))
		return
	}
	line := fmt.Sprintf("%s: goodput %.1f/s, %.0f%% good", t.title, *trial.Goodput, 100**trial.Attainment)
	if trial.Failed > 0 {
		line += fmt.Sprintf(", %d failed", trial.Failed)
	}
	if trial.Growing {
		line += ", queue growing"
	}
	display.Printf("%s", line)
}
