// Package progress shows how far a run has come: one live line on a terminal,
// and plain lines anywhere else. It knows nothing of what it is counting.
package progress

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/loadline/loadline/internal/plain"
)

const (
	barSteps = 1000
	// plainInterval keeps a log readable while still showing that a long trial is alive.
	plainInterval = 10 * time.Second
)

// Status is the work in hand.
type Status struct {
	Title  string // such as "trial 3 of 18: vllm at 22/s"
	Detail string // such as "measuring, 41 in flight, goodput 20.8/s"
	// Done is the share of the whole run that is over.
	Done float64
	// Left is the expected time to the end of the run; 0 if unknown.
	Left time.Duration
}

func (s Status) String() string {
	text := s.Title + ": " + s.Detail
	if s.Left > 0 {
		text += fmt.Sprintf(", %s left", max(s.Left.Round(time.Second), time.Second))
	}
	return plain.Line(text)
}

// Display is safe for concurrent use.
type Display struct {
	out       io.Writer
	container *mpb.Progress // nil off a terminal
	bar       *mpb.Bar

	mu      sync.Mutex
	status  Status
	printed time.Time
}

// New shows progress on out. A nil out shows nothing.
func New(out io.Writer) *Display {
	d := &Display{out: out, printed: time.Now()}
	if out == nil {
		d.out = io.Discard
	}
	if file, ok := out.(interface{ Fd() uintptr }); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		d.container = mpb.New(mpb.WithOutput(out), mpb.WithRefreshRate(200*time.Millisecond))
		d.bar = d.container.New(barSteps+1, mpb.BarStyle(), mpb.BarWidth(14),
			mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return d.line() })))
		d.out = d.container
	}
	return d
}

func (d *Display) line() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.status.Title == "" {
		return ""
	}
	return d.status.String()
}

// Show replaces the status.
func (d *Display) Show(status Status) {
	d.mu.Lock()
	d.status = status
	due := time.Since(d.printed) >= plainInterval
	d.mu.Unlock()
	if d.bar != nil {
		d.bar.SetCurrent(int64(min(status.Done, 1) * barSteps))
	} else if due {
		d.Printf("%s", status)
	}
}

// Printf writes a line that stays.
func (d *Display) Printf(format string, args ...any) {
	d.mu.Lock()
	d.printed = time.Now()
	d.mu.Unlock()
	fmt.Fprintln(d.out, plain.Line(fmt.Sprintf(format, args...)))
}

// Close removes the live line.
func (d *Display) Close() {
	if d.bar != nil {
		d.bar.Abort(true)
		d.container.Wait()
	}
}
