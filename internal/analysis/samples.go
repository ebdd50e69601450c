package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/loadcore"
)

type seriesID struct {
	source, agent, name, key string
	index                    int
}

// readings holds pairs of seconds and value, in time order.
type readings map[seriesID][][2]float64

func readingsOf(samples []result.Sample) readings {
	all := readings{}
	for _, s := range samples {
		for key, value := range s.Values {
			if math.Abs(value) < 1e18 { // also passes over NaN
				id := seriesID{s.Source, s.Agent, s.Name, key, s.Index}
				all[id] = append(all[id], [2]float64{s.Offset.Seconds(), value})
			}
		}
	}
	for _, points := range all {
		slices.SortFunc(points, func(a, b [2]float64) int { return slices.Compare(a[:], b[:]) })
	}
	return all
}

func (r readings) ids() []seriesID {
	return slices.SortedFunc(maps.Keys(r), func(a, b seriesID) int {
		return cmp.Or(cmp.Compare(a.source, b.source), cmp.Compare(a.index, b.index),
			cmp.Compare(a.agent, b.agent), cmp.Compare(a.key, b.key), cmp.Compare(a.name, b.name))
	})
}

// growth is how far a counter rose. It is unknown if the counter ever fell: the
// engine restarted, or a balancer spread the scrapes over replicas.
func (r readings) growth(id seriesID) (rise float64, known bool) {
	points := r[id]
	if len(points) < 2 || !slices.IsSortedFunc(points, func(a, b [2]float64) int { return cmp.Compare(a[1], b[1]) }) {
		return 0, false
	}
	return points[len(points)-1][1] - points[0][1], true
}

func seriesOf(samples []result.Sample) []Series {
	counters := []string{"cache_hits", "cache_queries", "preemptions", "prompt_tokens", "output_tokens"}
	all := readingsOf(samples)
	var list []Series
	for _, id := range all.ids() {
		s := Series{
			Source: id.source, Agent: id.agent, Index: id.index, Name: id.name, Key: id.key,
			Counter: slices.Contains(counters, id.key), Min: math.Inf(1), Max: math.Inf(-1),
		}
		points := all[id]
		stride := (len(points) + timelineSteps - 1) / timelineSteps
		value, sum := 0.0, 0.0
		for i, point := range points {
			if !s.Counter {
				value = point[1]
			} else if i > 0 {
				value += max(point[1]-points[i-1][1], 0)
			}
			s.Min, s.Max, sum = min(s.Min, value), max(s.Max, value), sum+value
			if i%stride == 0 || i == len(points)-1 {
				s.Points = append(s.Points, [2]float64{point[0], value})
			}
		}
		s.Mean = tidy(sum / float64(len(points)))
		list = append(list, s)
	}
	return list
}

// warnOfForeignTraffic compares an engine's token counters with the most that our requests can explain.
func (t *Trial) warnOfForeignTraffic(from *tally, samples []result.Sample) {
	all, urls := readingsOf(samples), endpointsOf(from)
	prompts, outputs := make([]handled, len(urls)), make([]handled, len(urls))
	for r := range from.rows.all {
		if r.wasSent && r.endpoint >= 0 && int(r.endpoint) < len(urls) {
			prompts[r.endpoint].add(r, r.prompt, r.askedPrompt)
			outputs[r.endpoint].add(r, r.output, r.askedOutput)
		}
	}
	warned := map[int]bool{}
	for _, id := range all.ids() {
		if id.source != "engine" || id.index < 0 || id.index >= len(urls) || warned[id.index] {
			continue
		}
		what, ours, preemptions := "output", outputs[id.index], id
		preemptions.key = "preemptions"
		// A preempted request's prompt is read again, and some engines count it again.
		if again, _ := all.growth(preemptions); id.key == "prompt_tokens" && again == 0 {
			what, ours = "prompt", prompts[id.index]
		} else if id.key != "output_tokens" || t.Work != nil { // without a stream, usage does not show all that an engine counts as output
			continue
		}
		counted, known := all.growth(id)
		most, each := ours.tokens, ours.tokens/max(ours.requests, 1)
		// The first reading may lag behind the last requests of the warm-up and the
		// canaries, and some engines print only six digits of a counter.
		lagging := each * float64(min(t.WarmupRequests, t.MaxInFlight)+2)
		slack := 0.05*most + lagging + 64 + 1e-5*all[id][0][1]
		for _, canary := range t.Cache.Canaries {
			slack += float64(canary.PromptTokens * one(what == "prompt"))
		}
		if known && !ours.unbounded && counted > most+slack {
			warned[id.index] = true
			t.Findings.doubt(t.Rate, "foreign_traffic", Values{"url": urls[id.index], "what": what, "counted": counted, "ours": most})
		}
	}
}

// handled bounds the tokens that we made an endpoint handle.
type handled struct {
	requests, tokens float64
	unbounded        bool
}

// add allows that the engine ran a failed request to its full length.
func (h *handled) add(r *row, count, asked int32) {
	if r.ending != completed || count == loadcore.NoCount {
		count, h.unbounded = max(count, asked), h.unbounded || asked <= 0
	}
	h.requests, h.tokens = h.requests+1, h.tokens+float64(count)
}
