package server

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	pb "github.com/loadline/loadline/proto/loadline/v1"
)

func (s *Server) getAgents(w http.ResponseWriter, _ *http.Request) error {
	var agents []map[string]any
	for _, a := range s.fleet.Agents() {
		state := "reserved"
		switch {
		case !a.Present:
			state = "silent"
		case a.Owner == "":
			state = "idle"
		case a.Stage == pb.Stage_STAGE_SENDING:
			state = "sending"
		case a.Stage == pb.Stage_STAGE_PREPARING || a.Stage == pb.Stage_STAGE_PREPARED:
			state = "preparing"
		}
		agents = append(agents, map[string]any{
			"id": a.ID, "name": a.Name, "host": a.Host, "version": a.Build.Version, "cores": a.Cores, "weight": a.Weight,
			"labels": a.Labels, "near": a.Policy.Near(), "state": state, "run": a.Owner, "in_flight": a.InFlight, "heard_s": a.Heard.Seconds(),
			"clock": map[string]float64{"bound_ms": 1000 * a.Bound.Seconds(), "drift_ppm": a.DriftPPM},
		})
	}
	return reply(w, http.StatusOK, map[string]any{"join": s.JoinAddress(), "agents": agents})
}

func (s *Server) metrics() route {
	own := prometheus.NewRegistry()
	own.MustRegister(prometheus.CollectorFunc(s.collect), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	handler := promhttp.HandlerFor(prometheus.Gatherers{own, s.fleet.Metrics()}, promhttp.HandlerOpts{})
	return func(w http.ResponseWriter, r *http.Request) error {
		handler.ServeHTTP(w, r)
		return nil
	}
}

func (s *Server) collect(out chan<- prometheus.Metric) {
	gauge := func(name, help string, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("loadline_serve_"+name, help, nil, labels), prometheus.GaugeValue, value)
	}
	for _, state := range states {
		if n, err := s.index.count(context.Background(), filter{}.and("state = ?", string(state))); err == nil {
			gauge("runs", "Runs in each state.", float64(n), prometheus.Labels{"state": string(state)})
		}
	}
	var oldest time.Duration
	for _, j := range s.active() {
		if run := s.view(j); run.State != Running {
			oldest = max(oldest, time.Since(run.Submitted))
		}
	}
	gauge("oldest_wait_seconds", "How long the oldest run that is not running has been in the queue.", oldest.Seconds(), nil)
	gauge("live_views", "Open event streams.", float64(s.views.Load()), nil)
}
