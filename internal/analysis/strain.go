package analysis

import (
	"math"
	"time"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/stats"
)

// strain is what a trial keeps for finding the limit: how its window's requests
// missed, and what the engine held while the slow ones waited for a first token.
type strain struct {
	// failed leaves out timeouts, which are slow requests. ours would have been good but for our own delay or cap.
	failed, ours int
	broke        map[stats.Metric]int
	// requests and tokens are those decoding at one endpoint, weighted by the time that slow requests waited there.
	// size is the tokens of each.
	requests, tokens, size occupancy
	// pace is the prompt tokens a second that were read meanwhile. Its most is that of the quickest few prompts.
	pace occupancy
	idle float64 // the like weight of the time when nothing decoded
	// readings are the engine's gauges at the moments when a slow request waited.
	readings    []map[string]float64
	mostRunning float64
	preemptions float64
}

// occupancy is a quantity's weighted mean and spread, and the most that it reached at any time.
type occupancy struct{ weight, sum, squares, most float64 }

func (l *occupancy) add(value, weight float64) {
	l.weight, l.sum, l.squares = l.weight+weight, l.sum+weight*value, l.squares+weight*value*value
}

func (l *occupancy) merge(other occupancy) {
	l.weight, l.sum, l.squares = l.weight+other.weight, l.sum+other.sum, l.squares+other.squares
}

func (l *occupancy) mean() float64 { return l.sum / l.weight }

// spread is the variance over the square of the mean.
func (l *occupancy) spread() float64 { return l.squares*l.weight/(l.sum*l.sum) - 1 }

func strainOf(t *tally, growing bool, samples []result.Sample) *strain {
	s := &strain{broke: map[stats.Metric]int{}}
	for r := range rowsOf(window, t) {
		s.count(r, t.mix[r.class].Objectives)
	}
	s.watch(t, growing, samples)
	all := readingsOf(samples)
	for id := range all {
		if rise, _ := all.growth(id); id.key == "preemptions" {
			s.preemptions += rise
		}
	}
	return s
}

func (s *strain) count(r *row, o stats.Objectives) {
	if r.good {
		return
	}
	if r.ending != completed {
		s.failed += one(r.ending != timedOut)
		return
	}
	over := func(took time.Duration, limit *float64) bool { return limit != nil && millis(took) > *limit }
	ttft, tpot, e2el := over(r.ttft, o.TTFT), r.hasTPOT && over(r.tpot, o.TPOT), over(r.e2el, o.E2EL)
	if added := r.sent - r.start; (ttft || e2el) && !tpot && !over(r.ttft-added, o.TTFT) && !over(r.e2el-added, o.E2EL) {
		s.ours++
	}
	s.broke[stats.TTFT] += one(ttft)
	s.broke[stats.TPOT] += one(tpot || !ttft && !e2el) // or it had no TPOT that is known
	s.broke[stats.E2EL] += one(e2el)
}

// poolStrain adds up some of an arm's trials, and takes the most that the engine held from all of them.
func poolStrain(some, all []*Trial) *strain {
	s := &strain{broke: map[stats.Metric]int{}}
	for _, t := range some {
		s.failed, s.ours, s.preemptions = s.failed+t.strain.failed, s.ours+t.strain.ours, s.preemptions+t.strain.preemptions
		for metric, n := range t.strain.broke {
			s.broke[metric] += n
		}
		s.merge(t.strain)
	}
	for _, t := range all {
		s.raise(t.strain)
		// A short overload may fall between two readings, and a heavier one fills the engine in the same way.
		if last := some[len(some)-1]; len(s.readings) < fewestReadings && last.Growing && t.Rate > last.Rate {
			s.readings = append(s.readings, t.strain.readings...)
		}
	}
	return s
}

// merge adds what the engine held in other.
func (s *strain) merge(other *strain) {
	s.requests.merge(other.requests)
	s.tokens.merge(other.tokens)
	s.size.merge(other.size)
	s.pace.merge(other.pace)
	s.idle, s.pace.most = s.idle+other.idle, max(s.pace.most, other.pace.most)
	s.readings = append(s.readings, other.readings...)
}

// raise takes the most that the engine held in other, if that is more.
func (s *strain) raise(other *strain) {
	s.requests.most, s.tokens.most = max(s.requests.most, other.requests.most), max(s.tokens.most, other.tokens.most)
	s.mostRunning = max(s.mostRunning, other.mostRunning)
}

// full reports whether the batch stood near its largest, in requests or in tokens, while slow requests waited.
func (s *strain) full() bool {
	const near = 0.8
	weight, running := s.requests.weight+s.idle, s.gauge("running")
	return s.requests.sum > near*weight*s.requests.most || s.tokens.sum > near*weight*s.tokens.most ||
		s.gauge("waiting") > 0 && (running >= 0.9*s.mostRunning || s.cacheFull())
}

// cacheFull reports whether the KV cache had next to no room, or none for one more request.
func (s *strain) cacheFull() bool {
	usage := s.gauge("kv_usage")
	return usage >= 0.9 || usage*(1+1/s.gauge("running")) > 1
}

// shrinks is how the number in a full batch falls as its requests grow longer: 0 under a limit
// on requests, and 1 under one on tokens. It is NaN where lengths hardly vary.
func (s *strain) shrinks() float64 {
	if !(s.size.spread() > 0.02*0.02) {
		return math.NaN()
	}
	return (s.requests.spread() + s.size.spread() - s.tokens.spread()) / (2 * s.size.spread())
}

const fewestReadings = 3

// gauge is the median of one of the engine's gauges while slow requests waited; NaN if it was seldom read then.
func (s *strain) gauge(key string) float64 {
	var values []float64
	for _, reading := range s.readings {
		if value, known := reading[key]; known {
			values = append(values, value)
		}
	}
	if len(values) < fewestReadings {
		return math.NaN()
	}
	return median(values)
}
