// Package report shows results: as text, Markdown, JSON, CSV, HTML, an SVG
// chart or an HdrHistogram log. It chooses what to show and in what words. It
// computes no figure, and knows nothing of how a run is made.
package report

import (
	"fmt"
	"io"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report/page"
)

var formats = []string{"text", "markdown", "summary", "json", "csv", "html", "svg", "hlog"}

// Options shape a report without changing any figure. The zero value is a plain one.
type Options struct {
	Terminal page.Terminal `kong:"-"`
	Full     bool          `group:"Output" help:"Print every table, note and attempt, and the provenance, and not only the answer."`
	Rate     float64       `group:"Output" placeholder:"RATE" help:"Show percentile curves, timelines and breakdowns at this rate. The default is the lowest capacity."`
	Chart    string        `group:"Output" placeholder:"NAME" help:"The chart of --format svg: goodput, attainment, cost, settings, ttft, tpot, itl, e2el, or ttft-percentiles and the like."`
	// Width is that chart's, in pixels; 0 suits a document.
	Width int `kong:"-"`
}

// Write renders a report as its result folder stores it.
func Write(w io.Writer, format string, r *analysis.Report, o Options) error {
	if format == "json" {
		return writeStoredJSON(w, r)
	}
	return WriteAll(w, format, []Source{{Report: r}}, o)
}

// WriteAll renders several sources, each apart from the others.
func WriteAll(w io.Writer, format string, sources []Source, o Options) error {
	o.Full = o.Full || format != "text" && format != "summary"
	pages := make([]page.Page, len(sources))
	for i, source := range sources {
		var err error
		if pages[i], err = pageOf(source, o); err != nil {
			return fmt.Errorf("%s: %w", source.Name(), err)
		}
	}
	switch format {
	case "text":
		return o.Terminal.Write(w, pages)
	case "markdown", "summary":
		return page.WriteMarkdown(w, pages)
	case "html":
		return page.WriteHTML(w, pages)
	case "json":
		return writeJSON(w, sources)
	case "csv":
		return writeCSV(w, sources)
	case "svg":
		return writeSVG(w, sources, o)
	case "hlog":
		return writeHlog(w, sources)
	}
	return fmt.Errorf("unknown format %q", format)
}
