package fleet

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/loadline/loadline/stats"
)

// figures are what --metrics-listen shows of the coordinator.
type figures struct {
	fleet             *Fleet
	records, attempts *prometheus.CounterVec
	good              prometheus.Counter

	agents, inFlight, clockBound, latency *prometheus.Desc
}

func newFigures(f *Fleet) *figures {
	const prefix = "loadline_coordinator_"
	return &figures{
		fleet:    f,
		records:  prometheus.NewCounterVec(prometheus.CounterOpts{Name: prefix + "requests_total", Help: "Requests of all phases, by how they ended."}, []string{"outcome"}),
		attempts: prometheus.NewCounterVec(prometheus.CounterOpts{Name: prefix + "attempts_total", Help: "Attempts and warm-ups, by whether a fault of the fleet spoiled them."}, []string{"spoiled"}),
		good:     prometheus.NewCounter(prometheus.CounterOpts{Name: prefix + "good_requests_total", Help: "Requests of a window that met every objective."}),

		agents:     prometheus.NewDesc(prefix+"agents", "Agents that are present and synchronised.", nil, nil),
		inFlight:   prometheus.NewDesc(prefix+"in_flight", "Requests that have been sent and have not ended.", nil, nil),
		clockBound: prometheus.NewDesc(prefix+"clock_bound_seconds", "The widest clock bound among the agents.", nil, nil),
		latency:    prometheus.NewDesc(prefix+"latency_seconds", "Percentiles of the window under way, from the agents' merged histograms.", []string{"metric", "percentile"}, nil),
	}
}

func (g *figures) collectors() []prometheus.Collector {
	return []prometheus.Collector{g.records, g.attempts, g.good, g}
}

func (g *figures) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{g.agents, g.inFlight, g.clockBound, g.latency} {
		out <- desc
	}
}

func (g *figures) Collect(out chan<- prometheus.Metric) {
	var live Live
	var encoded [][]byte
	var bound time.Duration
	g.fleet.mu.Lock()
	present := g.fleet.present()
	for _, m := range present {
		bound = max(bound, time.Duration(m.status.GetClock().GetBoundNs()))
	}
	if a := g.fleet.attempt; a != nil {
		live, encoded = a.snapshot(), a.encodedHistograms()
	}
	g.fleet.mu.Unlock()

	out <- prometheus.MustNewConstMetric(g.agents, prometheus.GaugeValue, float64(len(present)))
	out <- prometheus.MustNewConstMetric(g.inFlight, prometheus.GaugeValue, float64(live.InFlight))
	out <- prometheus.MustNewConstMetric(g.clockBound, prometheus.GaugeValue, bound.Seconds())
	merged, err := mergeHistograms(encoded)
	if err != nil {
		return // the attempt will be spoiled for it
	}
	for _, metric := range stats.Metrics() {
		for _, p := range []int{50, 90, 99} {
			if merged.Count(metric) > 0 {
				out <- prometheus.MustNewConstMetric(g.latency, prometheus.GaugeValue, merged.Percentile(metric, float64(p)).Seconds(), string(metric), strconv.Itoa(p))
			}
		}
	}
}
