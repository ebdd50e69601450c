// Package report shows results: as text, Markdown, JSON, CSV, HTML, an SVG
// chart or an HdrHistogram log. It chooses what to show and in what words. It
// computes no figure, and knows nothing of how a run is made.
package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report/page"
)

var formats = []string{"text", "markdown", "json", "csv", "html", "svg", "hlog"}

// Options shape a report without changing any figure. The zero value is a plain one.
type Options struct {
	Terminal page.Terminal
	// Full adds to a text report the detail that the other formats fold away.
	Full bool
	// Rate is the offered rate whose percentile curves, timelines and breakdowns are shown. 0 chooses one near the capacity.
	Rate float64
	// Chart names the chart of the svg format; "" is the goodput curve.
	Chart string
}

// Write renders the report of one result folder.
func Write(w io.Writer, format string, r *analysis.Report, o Options) error {
	return WriteAll(w, format, []Source{{Report: r}}, o)
}

// WriteAll renders several sources, each apart from the others.
func WriteAll(w io.Writer, format string, sources []Source, o Options) error {
	if err := checkRate(sources, o.Rate); err != nil {
		return err
	}
	switch format {
	case "text":
		o.Terminal.Full = o.Full
		return o.Terminal.Write(w, pages(sources, o))
	case "markdown":
		return page.WriteMarkdown(w, pages(sources, o))
	case "html":
		return page.WriteHTML(w, pages(sources, o))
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

func pages(sources []Source, o Options) []page.Page {
	all := make([]page.Page, len(sources))
	for i, source := range sources {
		if source.Files != nil {
			all[i] = filesPage(source)
		} else {
			all[i] = folderPage(source, o)
		}
	}
	return all
}

func checkRate(sources []Source, rate float64) error {
	if rate == 0 {
		return nil
	}
	for _, source := range sources {
		var measured []string
		found := false
		for _, r := range measuredRates(source.Report) {
			measured, found = append(measured, rateText(r)), found || sameRate(float64(r), rate)
		}
		if !found {
			return fmt.Errorf("--rate %v was not measured in %s; its rates are: %s", rate, source.Name(), strings.Join(measured, " "))
		}
	}
	return nil
}
