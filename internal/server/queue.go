package server

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/fleet"
)

// ticket is what the queue stores of a run, beside the run itself. Its keys are masked.
type ticket struct {
	Submission *Submission `json:"submission"`
	// Headers names those whose values are in memory alone.
	Headers []KeyName `json:"headers"`
	// Starts counts those that ended in a crash or a full disk, and any that is under way.
	Starts    int  `json:"starts"`
	Cancelled bool `json:"cancelled"`
	// Spent is how long it has run, over all its starts.
	Spent time.Duration `json:"spent_ns"`
}

// job is a run that is not done. The server's lock guards it.
type job struct {
	run    Run
	ticket ticket
	// submission has its keys. It is nil where they were lost.
	submission *Submission
	// stop is nil until somebody works on the job, and team unless it has agents.
	stop context.CancelFunc
	team *fleet.Team
	// targets are the URLs that it loads, flushes or reads, and never change. engines are those that it holds with its team.
	targets, engines []string
	// notBefore holds it back after a full disk.
	notBefore time.Time
	live
}

func (s *Server) newJob(r Run, t ticket) *job {
	j := &job{run: r, ticket: t, live: live{lines: s.readLog(r.ID), changed: make(chan struct{})}}
	_ = cmp.Or(t.Submission, &Submission{}).eachTarget(func(_, url string) error { // the guard has passed it
		j.targets = append(j.targets, url)
		return nil
	})
	return j
}

func (j *job) entry() entry { return entry{j.run, new(j.ticket)} }

// restore takes up the queue of the last process.
func (s *Server) restore() error {
	queue, err := s.index.queue()
	for _, q := range queue {
		j := s.newJob(q.Run, *q.Ticket)
		j.run.State, j.run.Reason, j.run.HasReport = Queued, "", false
		if lost := j.unlock(Keys{}); lost != nil {
			j.run.State, j.run.LostKeys = Waiting, j.ticket.Headers
			j.run.Reason = fmt.Sprintf("it lost its key when the service restarted, since keys are never stored; give it again with `loadline runs resume %s`", j.run.ID)
		}
		if j.run.State != q.Run.State {
			s.remember(j.entry())
		}
		s.jobs = append(s.jobs, j)
	}
	return err
}

// remember saves a change that the next start would arrive at anyway.
func (s *Server) remember(e entry) {
	if err := s.index.save(e); err != nil {
		s.log.Warn("cannot store a run's state", "run", e.Run.ID, "error", err)
	}
}

func (s *Server) enqueue(j *job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobs = append(s.jobs, j)
	s.wakeScheduler()
}

func (s *Server) wakeScheduler() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *Server) active() []*job {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.jobs)
}

// job is nil for a run that is done, or unknown.
func (s *Server) job(id string) *job {
	s.mu.Lock()
	defer s.mu.Unlock()
	if at := slices.IndexFunc(s.jobs, func(j *job) bool { return j.run.ID == id }); at >= 0 {
		return s.jobs[at]
	}
	return nil
}

// schedule starts runs until ctx ends. Agents come and go unannounced, so it also looks as time passes.
func (s *Server) schedule(ctx context.Context) {
	book := hostBook{}
	for tick, stale := time.Tick(250*time.Millisecond), time.Tick(time.Minute); ; {
		select {
		case <-ctx.Done():
			return
		case <-s.wake:
		case <-tick:
		case <-stale:
			clear(book)
		}
		if jobs := s.active(); len(jobs) > 0 {
			agents := s.fleet.Agents()
			book.learn(hostsOf(jobs, agents))
			s.startDue(ctx, jobs, board{agents, book, map[string]string{}, map[uint64]string{}})
		}
	}
}

func (s *Server) startDue(ctx context.Context, jobs []*job, b board) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, j := range jobs {
		if j.team != nil {
			b.hold(j.run.ID, j.engines, nil)
		}
	}
	position := 0
	for _, j := range jobs {
		switch {
		case j.stop != nil:
			continue
		case j.ticket.Cancelled:
			s.work(ctx, j)
			continue
		case j.submission == nil || time.Now().Before(j.notBefore):
			continue
		}
		ids, engines, why := b.place(s.demand(j))
		if why == "" {
			if j.team = s.fleet.Reserve(j.run.ID, ids); j.team != nil {
				j.engines = engines
				s.work(ctx, j)
				continue
			}
			why = "waits for an agent that has just left"
		}
		if position++; j.run.Reason != why || j.run.Position != position {
			j.run.Reason, j.run.Position = why, position
			j.announce()
		}
	}
}

func (s *Server) demand(j *job) demand {
	d := demand{id: j.run.ID, targets: j.targets, endpoints: j.submission.endpoints(), Choice: j.submission.Agents}
	if d.Count == 0 && len(d.Labels) == 0 {
		d.fleet = len(s.config.Fleet.LocalAgents) + s.config.Fleet.RemoteAgents
	}
	// After a restart agents come back one by one, and a run should go on with as many as it had.
	if time.Since(s.opened) < s.config.Fleet.JoinTimeout {
		d.least = len(j.run.Agents)
	}
	return d
}

func (s *Server) postCancel(w http.ResponseWriter, r *http.Request) error {
	j, err := s.unfinished(r)
	if err != nil {
		return err
	}
	s.mu.Lock()
	j.ticket.Cancelled = true
	if j.stop != nil {
		j.stop()
	}
	if !j.run.Done {
		s.remember(j.entry())
	}
	s.mu.Unlock()
	s.wakeScheduler()
	// Sealing takes a moment, and the answer should show its outcome.
	ctx, cancel := context.WithTimeout(r.Context(), 15*time.Second)
	defer cancel()
	for ctx.Err() == nil {
		s.mu.Lock()
		done, changed := j.run.Done, j.changed
		s.mu.Unlock()
		if done {
			break
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return reply(w, http.StatusOK, s.view(j))
}

func (s *Server) postKeys(w http.ResponseWriter, r *http.Request) error {
	j, err := s.unfinished(r)
	if err != nil {
		return err
	}
	var keys Keys
	if err := readJSON(r.Body, &keys); err != nil {
		return err
	}
	s.mu.Lock()
	if j.run.State != Waiting {
		err = failf(http.StatusConflict, "run %s is %s, and waits for no key", j.run.ID, j.run.State)
	} else if err = keys.check(); err == nil {
		err = j.unlock(keys)
	}
	if err == nil {
		j.run.State, j.run.Reason, j.run.LostKeys = Queued, "", nil
		s.remember(j.entry())
		j.announce()
	}
	s.mu.Unlock()
	if err != nil {
		return err
	}
	s.wakeScheduler()
	return reply(w, http.StatusOK, s.view(j))
}

func (s *Server) unfinished(r *http.Request) (*job, error) {
	if j := s.job(r.PathValue("id")); j != nil {
		return j, nil
	}
	run, err := s.lookUp(r.Context(), r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	return nil, failf(http.StatusConflict, "run %s has already ended, as %s", run.ID, run.State)
}
