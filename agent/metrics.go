package agent

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/loadline/loadline/loadcore"
)

// metrics are what --metrics-listen shows of an agent.
type metrics struct {
	registry    *prometheus.Registry
	session     atomic.Pointer[session] // nil between coordinators
	attempts    prometheus.Counter
	requests    *prometheus.CounterVec
	clientDelay prometheus.Histogram
}

func newMetrics() *metrics {
	m := &metrics{registry: prometheus.NewRegistry()}
	add := promauto.With(prometheus.WrapRegistererWithPrefix("loadline_agent_", m.registry))
	m.attempts = add.NewCounter(prometheus.CounterOpts{Name: "attempts_total", Help: "Attempts and warm-ups that it saw to their end."})
	m.requests = add.NewCounterVec(prometheus.CounterOpts{Name: "requests_total", Help: "Requests of all phases, by how they ended."}, []string{"outcome"})
	m.clientDelay = add.NewHistogram(prometheus.HistogramOpts{
		Name: "client_delay_seconds", Help: "What the agent itself added to each request.", Buckets: prometheus.ExponentialBuckets(100e-6, 4, 8),
	})
	gauge := func(name, help string, read func(*session) float64) {
		add.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 {
			if s := m.session.Load(); s != nil {
				return read(s)
			}
			return 0
		})
	}
	gauge("joined", "1 while it has a coordinator.", func(*session) float64 { return 1 })
	gauge("in_flight", "Requests that have been sent and have not ended.", func(s *session) float64 { return float64(s.status().GetInFlight()) })
	gauge("clock_bound_seconds", "How far it may be out of step with its coordinator.", func(s *session) float64 {
		return time.Duration(s.clockEstimate().GetBoundNs()).Seconds()
	})
	return m
}

func (m *metrics) count(r *loadcore.Record) {
	m.requests.WithLabelValues(string(r.Outcome)).Inc()
	if r.WasSent() {
		m.clientDelay.Observe(r.ClientDelay().Seconds())
	}
}
