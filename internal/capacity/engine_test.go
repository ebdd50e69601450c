package capacity

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// queue is an M/M/c queue in virtual time, whose first token comes when service begins.
type queue struct {
	servers int
	mu      float64 // requests a second, of each server
	failing float64 // the share of replies that are errors
	ttft    float64 // seconds added to every first token
	timeout float64 // seconds after which a reply is failed, though its service goes on; 0 for never
	// crowding is the number of waiting requests that doubles the time of a service; 0 if they cost nothing.
	crowding float64
	// stalls are the seconds into each trial at which every server stops, for four seconds.
	stalls []float64
	rng    *rand.Rand
	clock  float64
}

// mm1 serves 25 requests a second. A share ρ·exp(λ−25) waits over a second, which is a tenth at this rate.
const mm1Capacity = 22.79

func mm1(seed uint64) *queue { return &queue{servers: 1, mu: 25, rng: rand.New(rand.NewPCG(seed, 0))} }

var oneSecond = Goal{Objectives: stats.Objectives{TTFT: new(1000.0)}, Attainment: 0.9}

func (q *queue) records(p Plan) (records []loadcore.Record) {
	free, now := make([]float64, q.servers), 0.0
	for i := range p.LeadIn + p.Window + p.Tail {
		now += q.rng.ExpFloat64() / p.Rate
		server := slices.Index(free, slices.Min(free))
		first := max(now, free[server]) + q.ttft
		service := q.rng.ExpFloat64() / q.mu
		if q.crowding > 0 { // about so many arrive while this one waits
			service *= 1 + min((first-now)*p.Rate, float64(p.LeadIn+p.Window+p.Tail-i))/q.crowding
		}
		for _, at := range q.stalls {
			if first >= at && first < at+4 {
				first = at + 4
			} else if first < at && first+service > at {
				service += 4
			}
		}
		free[server] = first + service
		r := loadcore.Record{
			Phase: loadcore.LeadIn, Outcome: loadcore.Completed, PromptTokens: 10, OutputTokens: 10,
			Start: duration(now), Ended: duration(free[server]), TTFT: duration(first - now), E2EL: duration(free[server] - now),
		}
		if i >= p.LeadIn && i < p.LeadIn+p.Window {
			r.Phase = loadcore.Window
		}
		timedOut := q.timeout > 0 && free[server]-now > q.timeout
		if timedOut {
			r.Ended = duration(now + q.timeout)
		}
		if q.rng.Float64() < q.failing || timedOut {
			r.Outcome, r.TTFT, r.E2EL, r.PromptTokens, r.OutputTokens = loadcore.HTTPError, 0, 0, loadcore.NoCount, loadcore.NoCount
		}
		records = append(records, r)
	}
	q.clock += slices.Max(free) + changeover
	return records
}

func trialOf(rate float64, records []loadcore.Record, goal Goal) Trial {
	requests := make([]Request, len(records))
	for i := range records {
		requests[i] = RequestOf(&records[i], goal.Objectives)
	}
	return NewTrial(rate, requests)
}

func (q *queue) sweep(window int, rates ...float64) (trials []Trial) {
	for _, rate := range rates {
		trials = append(trials, trialOf(rate, q.records(Plan{Rate: rate, Window: window}), oneSecond))
	}
	return trials
}

// measure follows Next to its end, and returns the trials that it asked for.
func (q *queue) measure(goal Goal, limits Limits) (last Step, plans []Plan) {
	var trials []Trial
	for budget := limits.TimeLeft; ; {
		if budget > 0 {
			limits.TimeLeft = budget - duration(q.clock) - time.Nanosecond
		}
		if last = Next(trials, goal, limits); last.End != "" {
			return last, plans
		}
		plans, trials = append(plans, last.Trial), append(trials, trialOf(last.Trial.Rate, q.records(last.Trial), goal))
	}
}
