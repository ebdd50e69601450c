package main

import (
	"cmp"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/capacity"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// changeover is the seconds that the product spends between trials.
const changeover = 1

func (m *model) goal() capacity.Goal {
	objectives, err := stats.ParseObjectives(strings.Fields(m.objectives))
	if err != nil {
		panic(err)
	}
	return capacity.Goal{Objectives: objectives, Attainment: cmp.Or(m.attainment, 0.9), Burstiness: cmp.Or(m.burstiness, 1)}
}

// session is one engine under test. Its clock is the engine time spent so far.
type session struct {
	*model
	rng    *rand.Rand
	clock  float64
	trials []capacity.Trial
}

func (m *model) start(seed uint64) *session {
	return &session{model: m, rng: rand.New(rand.NewPCG(seed, uint64(crc32.ChecksumIEEE([]byte(m.name)))))}
}

// arrivals is one of the product's two ways to lay out a schedule.
type arrivals func(n int, rate, burstiness float64, seed uint64) ([]time.Duration, error)

// schedule appends n requests at that rate.
func (s *session) schedule(requests []request, n int, rate float64, lay arrivals) []request {
	offsets, err := lay(n, rate, cmp.Or(s.burstiness, 1), s.rng.Uint64())
	if err != nil {
		panic(err)
	}
	start := 0.0
	if len(requests) > 0 {
		start = requests[len(requests)-1].sent
	}
	for _, offset := range offsets {
		r := request{sent: start + offset.Seconds()}
		r.prompt, r.output = s.sizes(s.rng)
		requests = append(requests, r)
	}
	return requests
}

// run carries out a trial as the product's runner does, and hands the estimator its records.
func (s *session) run(p capacity.Plan, lay arrivals) {
	var requests []request
	for _, n := range []int{p.LeadIn, p.Window, p.Tail} {
		requests = s.schedule(requests, n, p.Rate, lay)
	}
	s.serve(requests, s.clock, s.rng)
	objectives, seen, end := s.goal().Objectives, make([]capacity.Request, len(requests)), 0.0
	for i, r := range requests {
		record := r.record()
		if i < p.LeadIn {
			record.Phase = loadcore.LeadIn
		} else if i >= p.LeadIn+p.Window {
			record.Phase = loadcore.Tail
		}
		seen[i], end = capacity.RequestOf(&record, objectives), max(end, r.done)
	}
	s.clock += end + changeover
	s.trials = append(s.trials, capacity.NewTrial(p.Rate, seen))
}

func (r *request) record() loadcore.Record {
	record := loadcore.Record{Phase: loadcore.Window, Start: duration(r.sent), Ended: duration(r.done)}
	if r.failed {
		record.Outcome, record.PromptTokens, record.OutputTokens = loadcore.HTTPError, loadcore.NoCount, loadcore.NoCount
		return record
	}
	record.Outcome, record.PromptTokens, record.OutputTokens = loadcore.Completed, r.prompt, r.output
	record.TTFT, record.E2EL = duration(r.first-r.sent), duration(r.done-r.sent)
	return record
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

// moment is what the product would show after a trial.
type moment struct {
	capacity.Step
	clock float64
}

// measure does what `loadline capacity` does, and returns every step of it.
func (s *session) measure(limits capacity.Limits) (steps []moment) {
	for budget := limits.TimeLeft; ; {
		if budget > 0 {
			limits.TimeLeft = cmp.Or(budget-duration(s.clock), -1)
		}
		step := capacity.Next(s.trials, s.goal(), limits)
		if steps = append(steps, moment{step, s.clock}); step.End != "" {
			return steps
		}
		s.run(step.Trial, loadcore.UnscaledArrivals)
	}
}

// within returns the estimate that a measurement with that budget would have ended with. Its trials
// are those of the steps until one no longer fits, and only that one need be run again.
func (s *session) within(budget time.Duration, steps []moment) capacity.Result {
	over := slices.IndexFunc(steps, func(m moment) bool { return duration(m.clock)+m.Trial.Time > budget })
	if over < 0 || steps[over].End != "" && duration(steps[over].clock) <= budget {
		return steps[len(steps)-1].Estimate
	}
	if duration(steps[over].clock) > budget {
		return steps[over-1].Estimate
	}
	cut := session{s.model, s.rng, steps[over].clock, slices.Clone(s.trials[:over])}
	rest := cut.measure(capacity.Limits{TimeLeft: budget})
	return rest[len(rest)-1].Estimate
}

// sweep measures three runs of five rates around a guess, with each phase rescaled to its exact count.
// The windows are short, which is where rescaling flatters most.
func (s *session) sweep(guess float64) []moment {
	for range 3 {
		for _, share := range []float64{0.6, 0.8, 0.95, 1.1, 1.4} {
			s.run(capacity.Plan{Rate: share * guess, LeadIn: 400, Window: 200, Tail: 100}, loadcore.Arrivals)
		}
	}
	return []moment{{capacity.Step{Estimate: capacity.Estimate(s.trials, s.goal())}, s.clock}}
}

// modes are the ways to come by an estimate. Only listed, like a user who lists rates, has a rough idea of the truth.
var modes = map[string]func(s *session, truth float64) []moment{
	"capacity": func(s *session, _ float64) []moment { return s.measure(capacity.Limits{}) },
	"minute":   func(s *session, _ float64) []moment { return s.measure(capacity.Limits{TimeLeft: time.Minute}) },
	"listed":   func(s *session, truth float64) []moment { return s.sweep(truth * math.Exp(0.3*(s.rng.Float64()-0.5))) },
	"sweep": func(s *session, _ float64) []moment {
		search := s.measure(capacity.Limits{Precision: 0.1, Requests: 3000})
		return s.sweep(cmp.Or(search[len(search)-1].Estimate.Rate, 1))
	},
}
