package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/report/page"
)

// armsAt lists a run's arms that have an endpoint.
func (r *Run) armsAt(endpoint string) []Arm {
	return slices.DeleteFunc(slices.Clone(r.Arms), func(arm Arm) bool { return !slices.Contains(arm.Endpoints, endpoint) })
}

func (s *Server) getEngines(w http.ResponseWriter, r *http.Request) error {
	all, err := s.index.endpoints(r.Context())
	if err != nil {
		return failure{http.StatusInternalServerError, err}
	}
	var engines []map[string]any
	for _, e := range all {
		arm := e.Latest.armsAt(e.Endpoint)[0]
		engines = append(engines, map[string]any{"endpoint": e.Endpoint, "arm": arm.Name, "model": arm.Model, "runs": e.Runs, "last": e.Latest.Submitted})
	}
	return reply(w, http.StatusOK, map[string]any{"engines": engines})
}

// series is the capacities of one engine that can be compared.
type series struct {
	Label  string    `json:"label"`
	Unit   string    `json:"unit"`
	Points []measure `json:"points"`
	key    string
}

type measure struct {
	Run     string    `json:"run"`
	Name    string    `json:"name"`
	Time    time.Time `json:"time"`
	Model   string    `json:"model"`
	Version string    `json:"version"`
	Doubted bool      `json:"doubted"`
	analysis.Estimate
}

// capacities are an endpoint's, oldest first.
func (s *Server) capacities(ctx context.Context, endpoint string) (all []series, err error) {
	if endpoint == "" {
		return nil, errors.New("name an engine, as in endpoint=http://gpu-1:8000")
	}
	runs, err := s.index.find(ctx, measuredAt(endpoint, 500))
	for _, run := range slices.Backward(runs) {
		for _, arm := range run.armsAt(endpoint) {
			if arm.Capacity == nil {
				continue
			}
			key := fmt.Sprint(run.Conditions, arm.Model, arm.Endpoints)
			at := slices.IndexFunc(all, func(one series) bool { return one.key == key })
			if at < 0 {
				label := arm.Model + "; " + run.Workload + "; " + run.Objectives
				if len(arm.Endpoints) > 1 {
					label += fmt.Sprintf("; %d replicas together", len(arm.Endpoints))
				}
				if slices.ContainsFunc(all, func(one series) bool { return one.Label == label }) {
					label += "; settings of " + run.ID
				}
				at, all = len(all), append(all, series{Label: label, Unit: run.Unit, key: key})
			}
			all[at].Points = append(all[at].Points, measure{run.ID, run.Name, run.Submitted, arm.Model, arm.Version, arm.Doubted, *arm.Capacity})
		}
	}
	return all, err
}

func (s *Server) getCapacities(w http.ResponseWriter, r *http.Request) error {
	endpoint := r.URL.Query().Get("endpoint")
	all, err := s.capacities(r.Context(), endpoint)
	switch {
	case err != nil:
		return err
	case formatOf(r) != "svg":
		return reply(w, http.StatusOK, map[string]any{"endpoint": endpoint, "series": all})
	case len(all) == 0:
		return failf(http.StatusNotFound, "no run has found a capacity of that engine")
	}
	trends := make([]report.Trend, len(all))
	for i, one := range all {
		trends[i].Label, trends[i].Unit = one.Label, one.Unit
		for _, p := range one.Points {
			trends[i].Steps = append(trends[i].Steps, step(p.Estimate, float64(p.Time.Unix()), p.Doubted))
		}
	}
	return render(w, r, "capacity", func(out io.Writer, o report.Options) error {
		return report.WriteTrend(out, "Capacity of "+endpoint, page.Axis{Name: "submitted (UTC)", Scale: page.Time}, trends, o)
	})
}
