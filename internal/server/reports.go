package server

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/report/page"
)

// lookUp is the only way from a client's id to a folder.
func (s *Server) lookUp(ctx context.Context, id string) (Run, error) {
	if j := s.job(id); j != nil {
		return s.view(j), nil
	}
	found, err := s.index.find(ctx, filter{}.and("id = ?", id))
	if err != nil {
		return Run{}, failure{http.StatusInternalServerError, err}
	}
	if len(found) == 0 {
		return Run{}, failf(http.StatusNotFound, "there is no run %.60q; `loadline runs list` shows those there are", id)
	}
	return found[0], nil
}

// source is a run's report: that of its folder, or that of its trials so far. It is named after the run.
func (s *Server) source(ctx context.Context, id string) (run Run, source report.Source, err error) {
	if j := s.job(id); j != nil {
		s.mu.Lock()
		run, source.Report = j.run, j.report
		s.mu.Unlock()
	} else if run, err = s.lookUp(ctx, id); err != nil {
		return run, source, err
	}
	if !run.HasReport {
		return run, source, failf(http.StatusConflict, "run %s is %s, and has no figures", run.ID, run.State)
	}
	if run.Done {
		if source, err = s.shelf.open(s.path(run.ID, resultDir)); err != nil {
			return run, source, failure{http.StatusInternalServerError, err}
		}
	}
	source.Path = run.title()
	return run, source, nil
}

var formats = map[string]struct{ mediaType, extension string }{
	"json": {"application/json", "json"}, "html": {"text/html; charset=utf-8", "html"}, "svg": {"image/svg+xml", "svg"},
	"text": {"text/plain; charset=utf-8", "txt"}, "markdown": {"text/markdown; charset=utf-8", "md"},
	"csv": {"text/csv; charset=utf-8", "csv"}, "hlog": {"text/plain; charset=utf-8", "hlog"},
}

func formatOf(r *http.Request) string { return cmp.Or(r.URL.Query().Get("format"), "json") }

// render answers with all that write gives, or with its error.
func render(w http.ResponseWriter, r *http.Request, name string, write func(io.Writer, report.Options) error) (err error) {
	format, known := formats[formatOf(r)]
	if !known {
		return errors.New("format must be json, html, svg, text, markdown, csv or hlog")
	}
	query := r.URL.Query()
	o := report.Options{Chart: query.Get("chart"), Full: query.Has("full")}
	if o.Rate, err = strconv.ParseFloat(cmp.Or(query.Get("rate"), "0"), 64); err != nil {
		return errors.New("rate must be a number")
	}
	o.Width, _ = strconv.Atoi(query.Get("width")) // 0 is the usual width
	var out bytes.Buffer
	if err := write(&out, o); err != nil {
		return err
	}
	w.Header().Set("Content-Type", format.mediaType)
	if query.Has("download") {
		attach(w, name+"."+format.extension)
	}
	_, _ = out.WriteTo(w) // the client has gone
	return nil
}

func attach(w http.ResponseWriter, name string) {
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}

func (s *Server) getReport(w http.ResponseWriter, r *http.Request) error {
	run, source, err := s.source(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	return render(w, r, run.ID, func(out io.Writer, o report.Options) error {
		switch format := formatOf(r); {
		case format == "svg" && o.Chart == "interval":
			return report.WriteTrend(out, "The capacity as it forms", page.Axis{Name: "trial"}, s.forming(run), o)
		case format == "hlog":
			source.Path = s.path(run.ID, resultDir)
		}
		return report.WriteAll(out, formatOf(r), []report.Source{source}, o)
	})
}

// forming is each arm's estimate after each trial of a running study.
func (s *Server) forming(run Run) (trends []report.Trend) {
	j := s.job(run.ID)
	if j == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, arm := range cmp.Or(j.figures, &figures{}).Arms {
		trend := report.Trend{Label: arm.Name, Unit: run.Unit}
		for _, e := range arm.Estimates {
			trend.Steps = append(trend.Steps, step(e.Estimate, float64(e.Trial), false))
		}
		trends = append(trends, trend)
	}
	return trends
}

func step(c analysis.Estimate, at float64, doubted bool) report.Step {
	return report.Step{At: at, Rate: c.Rate, Low: c.Low, High: *cmp.Or(c.High, new(math.Inf(1))), Doubted: doubted || c.AtLeast}
}

func (s *Server) getFolder(w http.ResponseWriter, r *http.Request) error {
	run, err := s.lookUp(r.Context(), r.PathValue("id"))
	switch {
	case err != nil:
		return err
	case !run.Done:
		return failf(http.StatusConflict, "run %s is %s; its folder can be pulled once it has ended", run.ID, run.State)
	case !run.HasReport:
		return failf(http.StatusConflict, "run %s ended as %s before it stored anything", run.ID, run.State)
	}
	w.Header().Set("Content-Type", "application/zip")
	attach(w, run.ID+".zip")
	if err := pack(w, s.path(run.ID, resultDir)); err != nil {
		s.log.Warn("a download was cut short", "run", run.ID, "error", err)
		panic(http.ErrAbortHandler) // so that half a folder cannot pass for a whole one
	}
	return nil
}

func (s *Server) getComparison(w http.ResponseWriter, r *http.Request) error {
	ids := r.URL.Query()["run"]
	if len(ids) < 2 || len(ids) > 8 {
		return errors.New("name 2 to 8 runs, as in run=ID&run=ID")
	}
	runs, sources := make([]Run, len(ids)), make([]report.Source, len(ids))
	for i, id := range ids {
		var err error
		if runs[i], sources[i], err = s.source(r.Context(), id); err != nil {
			return err
		}
	}
	for i, run := range runs {
		if slices.ContainsFunc(runs, func(other Run) bool { return other.ID != run.ID && other.title() == run.title() }) {
			sources[i].Path += " " + run.ID
		}
	}
	c := report.Compare(sources)
	if formatOf(r) == "json" {
		return reply(w, http.StatusOK, map[string]any{"runs": runs, "comparable": len(c.Differences) == 0, "differences": c.Differences, "cautions": c.Cautions})
	}
	return render(w, r, "comparison", func(out io.Writer, o report.Options) error { return c.Write(out, formatOf(r), o) })
}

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
