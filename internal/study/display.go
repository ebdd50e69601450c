package study

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/result"
)

const (
	barSteps = 1000
	// plainInterval keeps a log readable while still showing that a long trial is alive.
	plainInterval = 10 * time.Second
)

// display shows how far a run has come: one live line on a terminal, and plain
// lines anywhere else. It is safe for concurrent use.
type display struct {
	out       io.Writer
	container *mpb.Progress // nil off a terminal
	bar       *mpb.Bar
	opened    time.Time
	watcher   Watcher // if not nil, it has the live line

	mu sync.Mutex
	// The current trial is expected to end at due, and all after it to take what now has Left.
	now          Status
	due, printed time.Time
	// unscaled says that its arrivals only average its rate, so that a goodput would mislead.
	unscaled bool
}

// newDisplay shows nothing if out is nil.
func newDisplay(out io.Writer) *display {
	d := &display{out: cmp.Or(out, io.Discard), now: Status{Title: "preflight"}, opened: time.Now(), printed: time.Now()}
	if file, ok := out.(interface{ Fd() uintptr }); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		d.container = mpb.New(mpb.WithOutput(out), mpb.WithRefreshRate(200*time.Millisecond))
		d.bar = d.container.New(barSteps+1, mpb.BarStyle(), mpb.BarWidth(14), mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return d.status().line() })))
		d.out = d.container
	}
	return d
}

// status has in Left the expected time to the end of the run.
func (d *display) status() Status {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := d.now
	s.Left += max(time.Until(d.due), 0)
	return s
}

func (s Status) line() string {
	line := s.Title + ": " + s.What
	if s.Note != "" {
		line += "; " + s.Note
	}
	if s.Left > 0 {
		line += fmt.Sprintf(", %s left", max(s.Left.Round(time.Second), time.Second))
	}
	return plain.Line(line)
}

// begin starts the clock of an attempt.
func (d *display) begin(t *trial) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.now = Status{Title: fmt.Sprintf("%s, %s at %v", t.title, t.Arm, t.Level()), What: "starting", Note: t.note, Left: t.after}
	d.unscaled, d.due = t.unscaled, time.Now().Add(t.takes)
}

// show names work that is no trial of this process.
func (d *display) show(s Status) {
	d.mu.Lock()
	d.now, d.due = s, time.Time{}
	d.mu.Unlock()
	d.detail(s.What)
}

// detail says what is being done now.
func (d *display) detail(what string) {
	d.mu.Lock()
	d.now.What = what
	due := time.Since(d.printed) >= plainInterval
	d.mu.Unlock()
	if s := d.status(); d.watcher != nil {
		d.watcher.Status(s)
	} else if spent := time.Since(d.opened); d.bar != nil && s.Left > 0 {
		d.bar.SetCurrent(int64(barSteps * spent / (spent + s.Left)))
	} else if d.bar == nil && due {
		d.printf("%s", s.line())
	}
}

func (d *display) live(load *schedule, live fleet.Live) {
	phase := "measuring"
	switch {
	case live.Sent >= load.slots.Len():
		phase = "draining"
	case live.Elapsed < load.windowStart:
		phase = "lead-in"
	}
	what := fmt.Sprintf("%s, %d in flight", phase, live.InFlight)
	if ended := live.WindowGood + live.WindowBad; ended > 0 && load.trial.unscaled {
		what += fmt.Sprintf(", %d%% good", 100*live.WindowGood/ended)
	} else if ended > 0 && load.trial.Users == 0 {
		goodput := float64(live.WindowGood) / live.Elapsed.Seconds()
		if load.windowStart > 0 {
			goodput = float64(load.trial.Rate) * float64(live.WindowGood) / float64(ended)
		}
		what += fmt.Sprintf(", goodput so far %.1f/s", goodput)
	}
	d.detail(what)
}

func (d *display) ended(t *analysis.Trial) {
	var line string
	switch {
	case slices.Contains(t.Reasons, result.Interrupted):
		line = "cut short, so it is in no figure"
	case t.State != result.Measured || t.Goodput == nil || t.Attainment == nil:
		line = fmt.Sprintf("%s: %s", t.State, strings.Join(t.Reasons, "; "))
	default:
		line = fmt.Sprintf("goodput %.1f/s, %.0f%% good", *t.Goodput, 100**t.Attainment)
		if d.unscaled {
			line = fmt.Sprintf("%d%% of %d good", 100*t.Good/t.Offered, t.Offered)
		}
		if t.Users > 0 && t.OutputThroughput != nil {
			line = fmt.Sprintf("%.0f output tokens/s", *t.OutputThroughput)
		}
		if t.Failed > 0 {
			line += fmt.Sprintf(", %d failed", t.Failed)
		}
		if t.Growing {
			line += ", queue growing"
		}
	}
	d.printf("%s: %s", d.status().Title, line)
}

// printf writes a line that stays.
func (d *display) printf(format string, args ...any) {
	d.mu.Lock()
	d.printed = time.Now()
	d.mu.Unlock()
	fmt.Fprintln(d.out, plain.Line(fmt.Sprintf(format, args...)))
}

// close removes the live line.
func (d *display) close() {
	if d.bar != nil {
		d.bar.Abort(true)
		d.container.Wait()
	}
}
