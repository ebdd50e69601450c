package server

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/fleet"
)

// ticket is what the queue stores of a run, beside the run itself. Its keys are masked.
type ticket struct {
	Submission *Submission `json:"submission"`
	// Headers names those whose values are in memory alone.
	Headers []KeyName `json:"headers"`
	Engines []string  `json:"engines"`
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
	// notBefore holds it back after a full disk.
	notBefore time.Time
	live
}

func (s *Server) newJob(r Run, t ticket) *job {
	return &job{run: r, ticket: t, live: live{lines: s.readLog(r.ID), changed: make(chan struct{})}}
}

func (j *job) entry() entry { return entry{j.run, new(j.ticket)} }

// engines names the servers that a run loads, flushes or reads, by every address that each is known under.
func engines(sub *Submission) (names []string) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	var own []netip.Addr
	interfaces, _ := net.InterfaceAddrs() // without them, only loopback is known to be this host
	for _, address := range interfaces {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			own = append(own, prefix.Addr())
		}
	}
	_ = sub.eachTarget(func(_, target string) error {
		u, err := url.Parse(target)
		if err != nil {
			return nil // the guard has refused it
		}
		port := cmp.Or(strings.TrimLeft(u.Port(), "0"), map[string]string{"http": "80", "https": "443"}[u.Scheme])
		// Only the agents may be able to resolve a name, which then stands for itself.
		addresses, _ := net.DefaultResolver.LookupHost(ctx, u.Hostname())
		for _, host := range append(addresses, u.Hostname()) {
			names = append(names, net.JoinHostPort(engineHost(host, own), port))
		}
		return nil
	})
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// engineHost gives all spellings of a name or an address as one, and the service's own addresses as localhost.
func engineHost(host string, own []netip.Addr) string {
	ip, err := netip.ParseAddr(host)
	if err != nil {
		return strings.TrimSuffix(strings.ToLower(host), ".")
	}
	if ip = ip.Unmap(); ip.IsLoopback() || ip.IsUnspecified() || slices.Contains(own, ip) {
		return "localhost"
	}
	return ip.String()
}

// restore takes up the queue of the last process.
func (s *Server) restore() error {
	queue, err := s.index.queue()
	for _, q := range queue {
		j := s.newJob(q.Run, q.Ticket)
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
		s.log.Warn("cannot store a run's state", "run", e.run.ID, "error", err)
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
	tick := time.NewTicker(250 * time.Millisecond)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.wake:
		case <-tick.C:
		}
		s.startDue(ctx)
	}
}

func (s *Server) startDue(ctx context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.jobs) == 0 {
		return
	}
	b := board{agents: s.fleet.Agents(), engines: map[string]string{}, promised: map[uint64]string{}}
	for _, j := range s.jobs {
		if j.team != nil {
			b.hold(j.run.ID, j.ticket.Engines, nil)
		}
	}
	position := 0
	for _, j := range s.jobs {
		switch {
		case j.stop != nil:
			continue
		case j.ticket.Cancelled:
			s.work(ctx, j)
			continue
		case j.submission == nil || time.Now().Before(j.notBefore):
			continue
		}
		ids, why := b.place(s.demand(j))
		if why == "" {
			if j.team = s.fleet.Reserve(j.run.ID, ids); j.team != nil {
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
	d := demand{id: j.run.ID, engines: j.ticket.Engines, endpoints: j.submission.endpoints(), Choice: j.submission.Agents}
	if d.Count == 0 && len(d.Labels) == 0 {
		d.fleet = len(s.config.Fleet.LocalAgents) + s.config.Fleet.RemoteAgents
	}
	// After a restart agents come back one by one, and a run should go on with as many as it had.
	if time.Since(s.opened) < s.config.Fleet.JoinTimeout {
		d.least = len(j.run.Agents)
	}
	return d
}

// demand is what a run needs to itself.
type demand struct {
	id                 string
	engines, endpoints []string
	Choice
	// fleet is how many agents of any kind must be present, and least how many of its own.
	fleet, least int
}

// board is who holds what, in one pass over the queue.
type board struct {
	agents []fleet.Agent
	// engines and promised name the run that has each, or is next in line for it.
	engines  map[string]string
	promised map[uint64]string
}

func (b *board) hold(id string, engines []string, agents []fleet.Agent) {
	for _, engine := range engines {
		b.engines[engine] = cmp.Or(b.engines[engine], id)
	}
	for _, a := range agents {
		b.promised[a.ID] = cmp.Or(b.promised[a.ID], id)
	}
}

// place gives a run its agents, or says what it waits for. One that waits its
// turn keeps its place, but one whose agents have not joined holds nobody up.
func (b *board) place(d demand) (ids []uint64, why string) {
	present := slices.DeleteFunc(slices.Clone(b.agents), func(a fleet.Agent) bool { return !a.Present })
	if len(present) < d.fleet {
		return nil, fmt.Sprintf("waits for agents: %d of the service's %d have joined", len(present), d.fleet)
	}
	fit := fleet.Reaching(slices.DeleteFunc(present, func(a fleet.Agent) bool { return !matches(a, d.Labels) }), d.endpoints)
	want := cmp.Or(d.Count, max(len(fit), d.least, 1))
	if len(fit) < want {
		return nil, fmt.Sprintf("waits for agents: it needs %d that may reach its engines%s, and has %d", want, with(d.Labels), len(fit))
	}
	var free []fleet.Agent
	for _, a := range fit {
		if holder := cmp.Or(a.Owner, b.promised[a.ID]); holder == "" {
			free = append(free, a)
		} else {
			why = fmt.Sprintf("waits for agent %s, after run %s", a.Name, holder)
		}
	}
	if len(free) >= want {
		why = ""
	}
	free = free[:min(len(free), want)]
	for _, engine := range d.engines {
		if holder := b.engines[engine]; holder != "" {
			// Until the engine is free, its agents may as well serve others.
			b.hold(d.id, d.engines, nil)
			return nil, fmt.Sprintf("waits for the engine at %s, after run %s", engine, holder)
		}
	}
	b.hold(d.id, d.engines, free)
	for _, a := range free {
		ids = append(ids, a.ID)
	}
	return ids, why
}

func with(labels []string) string {
	if len(labels) == 0 {
		return ""
	}
	return ", with " + strings.Join(labels, " ")
}

// matches takes an agent's name and host for labels too.
func matches(a fleet.Agent, labels []string) bool {
	return !slices.ContainsFunc(labels, func(label string) bool {
		return label != "name="+a.Name && label != "host="+a.Host && !slices.Contains(a.Labels, label)
	})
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
