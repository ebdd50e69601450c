package agent

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/loadline/loadline/loadcore"
)

const prefix = "loadline_agent_"

// metrics are what --metrics-listen shows of an agent.
type metrics struct {
	link        atomic.Pointer[link]
	inFlight    prometheus.Gauge
	attempts    prometheus.Counter
	requests    *prometheus.CounterVec
	clientDelay prometheus.Histogram
}

// newMetrics starts every figure at zero.
func newMetrics() *metrics {
	return &metrics{
		inFlight: prometheus.NewGauge(prometheus.GaugeOpts{Name: prefix + "in_flight", Help: "Requests that have been sent and have not ended."}),
		attempts: prometheus.NewCounter(prometheus.CounterOpts{Name: prefix + "attempts_total", Help: "Attempts and warm-ups that it saw to their end."}),
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{Name: prefix + "requests_total", Help: "Requests of all phases, by how they ended."}, []string{"outcome"}),
		clientDelay: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: prefix + "client_delay_seconds", Help: "What the agent itself added to each request.", Buckets: prometheus.ExponentialBuckets(100e-6, 4, 8),
		}),
	}
}

// Collectors lists the figures for a registry.
func (f *metrics) Collectors() []prometheus.Collector {
	whileJoined := func(name, help string, read func(*link) float64) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: prefix + name, Help: help}, func() float64 {
			if l := f.link.Load(); l != nil {
				return read(l)
			}
			return 0
		})
	}
	return []prometheus.Collector{
		f.inFlight, f.attempts, f.requests, f.clientDelay,
		whileJoined("joined", "1 while it has a coordinator.", func(*link) float64 { return 1 }),
		whileJoined("clock_bound_seconds", "How far it may be out of step with its coordinator.", func(l *link) float64 {
			return time.Duration(l.Estimate().GetBoundNs()).Seconds()
		}),
	}
}

// Joined shows a session until left is called.
func (f *metrics) Joined(l *link) (left func()) {
	f.link.Store(l)
	return func() {
		f.link.Store(nil)
		f.inFlight.Set(0)
	}
}

func (f *metrics) count(r *loadcore.Record) {
	f.requests.WithLabelValues(string(r.Outcome)).Inc()
	if r.WasSent() {
		f.clientDelay.Observe(r.ClientDelay().Seconds())
	}
}
