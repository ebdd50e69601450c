package server

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"mime"
	"net/http"
	"slices"
	"strconv"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/report/page"
)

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
