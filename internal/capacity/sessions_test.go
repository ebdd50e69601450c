package capacity_test

import (
	"container/heap"
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/capacity"
	"github.com/loadline/loadline/stats"
)

var sessionRuns = flag.Int("session-runs", 6, "measurements of each engine in TestSessionIntervalsHoldTheTruth")

// chatEngine serves turns in order, in so many slots. A turn whose session has left the cache reads its whole history again.
type chatEngine struct {
	name                      string
	slots, turns              int
	cached                    int // turns that fit in the cache; 0 is all
	think, read, reply, limit float64
}

type dueTurn struct {
	at            float64
	session, turn int
	served        int // how many turns had been served when its session was last seen
}

type dueTurns []dueTurn

func (q *dueTurns) Len() int           { return len(*q) }
func (q *dueTurns) Less(i, j int) bool { return (*q)[i].at < (*q)[j].at }
func (q *dueTurns) Swap(i, j int)      { (*q)[i], (*q)[j] = (*q)[j], (*q)[i] }
func (q *dueTurns) Push(x any)         { *q = append(*q, x.(dueTurn)) }
func (q *dueTurns) Pop() (x any)       { x, *q = (*q)[len(*q)-1], (*q)[:len(*q)-1]; return x }

func (e chatEngine) play(random *rand.Rand, rate float64, n int) []capacity.Session {
	sessions, arrivals, free := make([]capacity.Session, n), make([]float64, n), make([]float64, e.slots)
	var due dueTurns
	for i, at := 0, 0.0; i < n; i++ {
		at += random.ExpFloat64() / rate
		arrivals[i], sessions[i].Turns = at, 1+random.IntN(2*e.turns-1)
		due = append(due, dueTurn{at: at, session: i})
	}
	for served := 0; len(due) > 0; served++ {
		t := heap.Pop(&due).(dueTurn)
		slot, s, read := slices.Index(free, slices.Min(free)), &sessions[t.session], e.read
		if e.cached > 0 && served-t.served > e.cached {
			read *= float64(t.turn + 1)
		}
		first := max(t.at, free[slot]) + read
		if free[slot] = first + e.reply*random.ExpFloat64(); first-t.at > e.limit {
			s.Missed++
		}
		if s.Seconds = free[slot] - arrivals[t.session]; t.turn+1 < s.Turns {
			heap.Push(&due, dueTurn{free[slot] + e.think*random.ExpFloat64(), t.session, t.turn + 1, served})
		}
	}
	return sessions
}

// truth bisects on runs far longer than any measurement.
func (e chatEngine) truth() float64 {
	low, high := 0.0, float64(e.slots)/(e.read+e.reply)/float64(e.turns)
	for range 7 + *sessionRuns/50 {
		var missed, turns int
		for _, s := range e.play(rand.New(rand.NewPCG(1, 1)), (low+high)/2, max(2500**sessionRuns, 40_000)) {
			missed, turns = missed+s.Missed, turns+s.Turns
		}
		if 10*missed <= turns {
			low = (low + high) / 2
		} else {
			high = (low + high) / 2
		}
	}
	return (low + high) / 2
}

func (e chatEngine) measure(seed uint64, limits capacity.Limits) capacity.Step {
	random, idle := rand.New(rand.NewPCG(seed, 2)), float64(e.turns)*(e.read+e.reply+e.think)
	var trials []capacity.SessionTrial
	for {
		step := capacity.NextSessions(trials, capacity.Goal{Attainment: 0.9, Objectives: stats.Objectives{TTFT: new(1000 * e.limit)}}, limits, time.Duration(idle*float64(time.Second)))
		if step.End != "" {
			return step
		}
		p := step.Trial
		trials = append(trials, capacity.NewSessionTrial(p.Rate, e.play(random, p.Rate, p.LeadIn+p.Window+p.Tail)[p.LeadIn:][:p.Window]))
	}
}

func TestSessionIntervalsHoldTheTruth(t *testing.T) {
	for _, e := range []chatEngine{
		{"one slot", 1, 3, 0, 2, 0.02, 0.1, 0.5},
		{"many slots", 16, 4, 0, 5, 0.05, 1, 1},
		{"no think time", 4, 6, 0, 0, 0.05, 0.3, 0.5},
		{"a lax objective", 4, 3, 0, 1, 0.05, 0.3, 5},
		{"a small cache", 8, 5, 120, 10, 0.2, 0.3, 2.5},
	} {
		truth := e.truth()
		for _, sessions := range []int{800, 8000} {
			held, over, spent, width := 0, 0, 0, 0.0
			for seed := range *sessionRuns {
				r := e.measure(uint64(seed), capacity.Limits{Requests: sessions}).Estimate
				if r.Low <= truth && (truth <= r.High || r.High == 0) {
					held++
				} else if r.Low > truth {
					over++
				}
				spent, width = spent+r.Requests, width+math.Min(r.Precision(), 1)
			}
			n := *sessionRuns
			t.Logf("%s, at most %d sessions: %d of %d held %.3g/s and %d lay above, at ±%.1f%% after %d", e.name, sessions, held, n, truth, over, 100*width/float64(n), spent/n)
			// A true 95% falls this far short once in a thousand tries.
			if float64(held) < 0.95*float64(n)-3*math.Sqrt(0.0475*float64(n)) || sessions > 1000 && width/float64(n) > 0.25 {
				t.Errorf("%s: the intervals are wrong too often, or of no use", e.name)
			}
		}
	}
}

func TestSessionsThatNeverPassOrNeverFail(t *testing.T) {
	if step := (chatEngine{"slow", 4, 3, 0, 1, 0.5, 0.1, 0.1}).measure(1, capacity.Limits{}); step.End != capacity.NoCapacity {
		t.Errorf("an engine that misses when idle ended with %+v", step)
	}
	step := chatEngine{"fast", 64, 3, 0, 1, 0.01, 0.1, 1}.measure(1, capacity.Limits{MaxRate: 5})
	if r := step.Estimate; step.End != capacity.RateLimit || r.Kind != capacity.AtLeast || r.Low > 5 || r.Low < 4.5 {
		t.Errorf("an engine that carries --max-rate ended with %+v", step)
	}
}
