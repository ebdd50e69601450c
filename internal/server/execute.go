package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/redact"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/internal/study"
)

const (
	// mostStarts keeps a run that brings the service down from doing so for ever.
	mostStarts = 8
	// diskPause is how long a full disk is left alone.
	diskPause = 2 * time.Second
	// leastBudget lets a run that has spent its time budget pass its preflight, and so end with what it has measured.
	leastBudget = 30 * time.Second
)

// work takes a job to its end, or back to the queue. The caller holds the lock.
func (s *Server) work(ctx context.Context, j *job) {
	runCtx, stop := context.WithCancel(ctx)
	j.stop = stop
	id, team := j.run.ID, j.team
	s.workers.Go(func() {
		defer stop()
		var ended study.Result
		err := context.Canceled
		if team != nil {
			if err = s.begin(j); err == nil {
				ended, err = s.measure(runCtx, j)
			}
			team.Release()
		}
		s.mu.Lock()
		j.team = nil
		cancelled := j.ticket.Cancelled
		s.mu.Unlock()
		s.wakeScheduler()

		switch {
		case cancelled && err != nil:
			if ended.Report == nil { // an earlier start may have measured something
				ended.Source, _ = report.OpenFolder(s.path(id, resultDir), analysis.Options{})
			}
			s.finish(ctx, j, ended.Source, Cancelled, nil)
		case err != nil && ctx.Err() != nil:
			s.requeue(j, "the service was stopped", 1)
		case errors.Is(err, errNoRoom) || errors.Is(err, syscall.ENOSPC) || ended.State != result.Measured && s.checkRoom() != nil:
			s.requeue(j, "waits for space on the service's disk", 0)
		default:
			s.finish(ctx, j, ended.Source, cmp.Or(ended.State, result.StateOf(err)), err)
		}
	})
}

var errNoRoom = errors.New("the service cannot write to its disk")

// begin stores that a run has started.
func (s *Server) begin(j *job) error {
	if err := s.checkRoom(); err != nil {
		return errors.Join(errNoRoom, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if j.ticket.Starts >= mostStarts {
		return fmt.Errorf("the service died or filled its disk in each of the run's %d starts; see its log", mostStarts)
	}
	e := j.entry()
	e.Ticket.Starts++
	e.Run.State, e.Run.Reason, e.Run.Position, e.Run.Started, e.Run.Agents = Running, "", 0, cmp.Or(j.run.Started, time.Now().UTC()), nil
	for _, a := range s.fleet.Agents() {
		if a.Owner == j.run.ID {
			e.Run.Agents = append(e.Run.Agents, a.Name)
		}
	}
	if err := s.index.save(e); err != nil {
		return errors.Join(errNoRoom, err)
	}
	j.run, j.ticket = e.Run, *e.Ticket
	j.announce()
	return nil
}

// measure runs the study, or goes on with what an earlier start left of it.
func (s *Server) measure(ctx context.Context, j *job) (study.Result, error) {
	s.mu.Lock()
	id, sub, team, spent := j.run.ID, j.submission, j.team, j.ticket.Spent
	s.mu.Unlock()
	// The service may since have been started with fewer targets.
	if err := s.guard(sub); err != nil {
		return study.Result{}, result.Errorf(result.Blocked, "%w", err)
	}
	r, o, err := s.prepare(sub, s.path(id))
	if err != nil {
		return study.Result{}, err
	}
	w := &watcher{server: s, job: j, id: id, keys: new(redact.Filter), charged: time.Now()}
	w.keys.Add(sub.secrets())
	o.Dir, o.SignKey, o.JoinTimeout = s.path(id, resultDir), s.config.SignKey, s.config.Fleet.JoinTimeout
	o.Keys, o.Progress = w.keys, w

	switch earlier, _ := store.Open(o.Dir); {
	case earlier == nil || len(earlier.Attempts) == 0:
	case earlier.Finished:
		source, err := report.OpenFolder(o.Dir, analysis.Options{})
		if err != nil {
			return study.Result{}, err
		}
		return study.Result{State: source.Report.State, Source: source}, nil
	case r.Kind.Steady():
		r.Arms = nil // as `--out DIR` alone resumes every arm
		w.say(fmt.Sprintf("going on after an interruption, with %d attempts stored", len(earlier.Attempts)))
		if o.TimeBudget > 0 {
			o.TimeBudget = max((o.TimeBudget - spent).Round(time.Second), min(o.TimeBudget, leastBudget))
			w.say(fmt.Sprintf("it has %v of its time budget left", o.TimeBudget))
		}
	default:
		// Evidence is never erased.
		if err := os.Rename(o.Dir, s.path(id, "interrupted-"+newID(time.Now()))); err != nil {
			return study.Result{}, err
		}
		w.say("starting again after an interruption")
	}
	defer w.follow(team)()
	defer w.charge()
	ended, err := study.RunOn(ctx, team, w, r, o)
	if err != nil {
		err = hidden{err, w.keys.Text(err.Error())}
	}
	return ended, err
}

// hidden is an error whose text has lost what a client is not to see.
type hidden struct {
	error
	text string
}

func (h hidden) Error() string { return h.text }
func (h hidden) Unwrap() error { return h.error }

// requeue puts a job back in its place. excused is 1 if the start is not to count against it.
func (s *Server) requeue(j *job, why string, excused int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	j.stop, j.notBefore, j.ticket.Starts = nil, time.Now().Add(diskPause), max(j.ticket.Starts-excused, 0)
	if j.run.State != Queued || j.run.Reason != why {
		j.run.State, j.run.Reason, j.run.Progress = Queued, why, nil
		s.remember(j.entry())
		j.announce()
	}
}

// finish stores how a run ended. On a full disk it keeps trying, and the run is done only once that is stored.
func (s *Server) finish(ctx context.Context, j *job, source report.Source, state result.State, cause error) {
	r := s.view(j)
	r.Reason, r.HasReport = "", false
	if source.Report != nil {
		r.conclude(source)
	}
	r.State, r.Done, r.Ended, r.Progress, r.Position, r.LostKeys = state, true, time.Now().UTC(), nil, 0, nil
	if cause != nil {
		r.Reason, r.Error = cause.Error(), cause.Error()
	} else if state == Cancelled {
		r.Reason = ""
	}
	for {
		s.mu.Lock()
		err := writeNote(s.path(r.ID), r)
		if err == nil {
			err = s.index.save(entry{Run: r})
		}
		if err == nil {
			j.run = r
			s.jobs = slices.DeleteFunc(s.jobs, func(other *job) bool { return other == j })
		} else {
			j.run.Reason = "it has ended, and waits to be stored: " + err.Error()
		}
		j.announce()
		s.mu.Unlock()
		// The plan has the digest of each data set. They go first where they are what fills the disk and nothing will read them again.
		if err == nil || state == Cancelled {
			_ = os.RemoveAll(s.path(r.ID, uploadsDir))
		}
		if err == nil {
			s.log.Info("a run ended", "run", r.ID, "state", r.State)
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(diskPause):
		}
	}
}
