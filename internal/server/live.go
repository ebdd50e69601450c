package server

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/redact"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/stats"
)

// Progress is the live line of a run, with the latencies of the window under way.
type Progress struct {
	Title   string                              `json:"title"`
	What    string                              `json:"what"`
	Note    string                              `json:"note"`
	Elapsed float64                             `json:"elapsed_s"`
	Left    float64                             `json:"left_s"`
	Latency map[stats.Metric]map[string]float64 `json:"latency_ms"`
}

// figures are the curves and the estimates so far.
type figures struct {
	Trials int          `json:"trials"`
	Arms   []armFigures `json:"arms"`
}

type armFigures struct {
	Name      string     `json:"name"`
	Points    []point    `json:"points"`
	Estimates []estimate `json:"estimates"`
}

type point struct {
	Rate       spec.Number `json:"rate"`
	Goodput    *float64    `json:"goodput"`
	Attainment *float64    `json:"attainment"`
}

type estimate struct {
	Trial int `json:"trial"`
	analysis.Estimate
}

// live is what a job's viewers see. It is made once, whatever their number, and what it points to never changes.
type live struct {
	lines   []string
	figures *figures
	report  *analysis.Report
	// changed is closed and replaced at each change.
	changed chan struct{}
}

func (l *live) announce() {
	close(l.changed)
	l.changed = make(chan struct{})
}

// view is a job's run at this moment.
func (s *Server) view(j *job) Run {
	s.mu.Lock()
	defer s.mu.Unlock()
	return j.run
}

func (s *Server) readLog(id string) []string {
	data, _ := os.ReadFile(s.path(id, logFile)) // a run that has not started has none
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
}

// watcher passes a study's progress on to its job.
type watcher struct {
	server *Server
	job    *job
	id     string
	keys   *redact.Filter
	// nextFigures and charged belong to the runner.
	nextFigures, charged time.Time

	status atomic.Pointer[study.Status]
}

// Write takes one line that stays.
func (w *watcher) Write(line []byte) (int, error) {
	w.say(strings.TrimSuffix(string(line), "\n"))
	return len(line), nil
}

func (w *watcher) say(line string) {
	line = w.keys.Text(line)
	// The log is a convenience: a run does not fail for want of it.
	if log, err := os.OpenFile(w.server.path(w.id, logFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666); err == nil {
		_, _ = fmt.Fprintln(log, line)
		_ = log.Close()
	}
	w.change(func(j *job) { j.lines = append(j.lines, line) })
}

func (w *watcher) change(change func(*job)) {
	w.server.mu.Lock()
	defer w.server.mu.Unlock()
	change(w.job)
	w.job.announce()
}

// Status is called by the loop that follows the agents, so it waits for nothing of the server's.
func (w *watcher) Status(s study.Status) { w.status.Store(&s) }

// charge stores the time that the run has taken, so that a restart does not renew its budget.
func (w *watcher) charge() {
	w.server.mu.Lock()
	defer w.server.mu.Unlock()
	now := time.Now()
	w.job.ticket.Spent += now.Sub(w.charged)
	w.charged = now
	w.server.remember(w.job.entry())
}

// Between spends at most a tenth of a run on its figures so far, whose cost grows with every trial.
func (w *watcher) Between(attempts int, soFar func() (*analysis.Report, error)) {
	w.charge()
	began := time.Now()
	if began.Before(w.nextFigures) {
		return
	}
	r, err := soFar()
	if err != nil {
		return // the seal will meet it too
	}
	w.nextFigures = began.Add(10 * time.Since(began))
	w.change(func(j *job) {
		j.report, j.figures = r, j.figures.after(attempts, r)
		j.run.summarize(report.Source{Report: r})
	})
}

// after adds a later report to the figures, which may be nil.
func (f *figures) after(trials int, r *analysis.Report) *figures {
	if f == nil {
		f = &figures{}
	}
	next := &figures{Trials: trials}
	for i := range r.Arms {
		arm := armFigures{Name: r.Arms[i].Name}
		for _, p := range r.Arms[i].Points {
			if p.Runs > 0 {
				arm.Points = append(arm.Points, point{p.Rate, p.Goodput, p.Attainment})
			}
		}
		if i < len(f.Arms) {
			arm.Estimates = slices.Clip(f.Arms[i].Estimates)
		}
		if c := r.Arms[i].Estimate; c != nil {
			arm.Estimates = append(arm.Estimates, estimate{next.Trials, *c})
		}
		next.Arms = append(next.Arms, arm)
	}
	return next
}

// follow publishes the progress once a second, until stop is called.
func (w *watcher) follow(team *fleet.Team) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var following sync.WaitGroup
	following.Go(func() {
		for tick := time.Tick(time.Second); ctx.Err() == nil; {
			p := w.progress(team.Latencies())
			w.change(func(j *job) { p.Elapsed, j.run.Progress = time.Since(j.run.Started).Round(time.Second).Seconds(), p })
			select {
			case <-tick:
			case <-ctx.Done():
			}
		}
	})
	return func() { cancel(); following.Wait() }
}

func (w *watcher) progress(latencies *stats.Histograms) *Progress {
	s := *cmp.Or(w.status.Load(), &study.Status{})
	if s.Title == "" {
		s.Title, s.What = "preflight", "starting"
	}
	p := &Progress{Title: s.Title, What: w.keys.Text(s.What), Note: s.Note, Left: s.Left.Round(time.Second).Seconds(), Latency: map[stats.Metric]map[string]float64{}}
	for _, metric := range stats.Metrics() {
		if latencies != nil && latencies.Count(metric) > 0 {
			at := func(percentile float64) float64 { return 1000 * latencies.Percentile(metric, percentile).Seconds() }
			p.Latency[metric] = map[string]float64{"p50": at(50), "p90": at(90), "p99": at(99)}
		}
	}
	return p
}
