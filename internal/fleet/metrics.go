package fleet

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/loadline/loadline/stats"
)

// metrics are what --metrics-listen shows of the coordinator.
type metrics struct {
	fleet             *Fleet
	registry          *prometheus.Registry
	records, attempts *prometheus.CounterVec
	good              prometheus.Counter
}

const metricPrefix = "loadline_coordinator_"

func newMetrics(f *Fleet) *metrics {
	m := &metrics{fleet: f, registry: prometheus.NewRegistry()}
	add := promauto.With(prometheus.WrapRegistererWithPrefix(metricPrefix, m.registry))
	m.records = add.NewCounterVec(prometheus.CounterOpts{Name: "requests_total", Help: "Requests of all phases, by how they ended."}, []string{"outcome"})
	m.attempts = add.NewCounterVec(prometheus.CounterOpts{Name: "attempts_total", Help: "Attempts and warm-ups, by whether the fleet had a fault in them."}, []string{"spoiled"})
	m.good = add.NewCounter(prometheus.CounterOpts{Name: "good_requests_total", Help: "Requests of a window that met every objective."})
	m.registry.MustRegister(prometheus.CollectorFunc(m.collectGauges))
	return m
}

func (m *metrics) collectGauges(out chan<- prometheus.Metric) {
	var live Live
	var encoded [][]byte
	var bound time.Duration
	m.fleet.mu.Lock()
	present := m.fleet.present()
	for _, agent := range present {
		bound = max(bound, time.Duration(agent.status.GetClock().GetBoundNs()))
	}
	if a := m.fleet.attempt; a != nil {
		live, encoded = a.snapshot(), a.encodedHistograms()
	}
	for _, t := range m.fleet.teams { // their latencies are of different engines, and are not pooled
		if t.attempt != nil {
			live.InFlight += t.attempt.snapshot().InFlight
		}
	}
	m.fleet.mu.Unlock()

	gauge := func(name, help string, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(metricPrefix+name, help, nil, labels), prometheus.GaugeValue, value)
	}
	gauge("agents", "Agents that are present and synchronised.", float64(len(present)), nil)
	gauge("in_flight", "Requests that have been sent and have not ended.", float64(live.InFlight), nil)
	gauge("clock_bound_seconds", "The widest clock bound among the agents.", bound.Seconds(), nil)
	merged, err := mergeHistograms(encoded)
	if err != nil {
		return // the attempt will get a fault for it
	}
	for _, metric := range stats.Metrics() {
		for _, p := range []int{50, 90, 99} {
			if merged.Count(metric) > 0 {
				gauge("latency_seconds", "Percentiles of the window under way, from the agents' merged histograms.",
					merged.Percentile(metric, float64(p)).Seconds(), prometheus.Labels{"metric": string(metric), "percentile": strconv.Itoa(p)})
			}
		}
	}
}
