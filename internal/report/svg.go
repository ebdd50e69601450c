package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/report/chart"
	"github.com/loadline/loadline/internal/result"
)

// writeSVG draws one chart that stands alone, so it carries the report's state and labels.
func writeSVG(w io.Writer, sources []Source, o Options) error {
	if len(sources) != 1 {
		return errors.New("a chart shows one folder, or one client's result files; name only one")
	}
	r := sources[0].Report
	rate := focusRate(r, o.Rate)
	charts := map[string]*chart.Chart{"goodput": goodputChart(r), "attainment": attainmentChart(r)}
	for _, l := range latencies {
		c := percentileChart(r, l, rate)
		c.Title += " at " + rateText(rate) + " req/s"
		charts[string(l.metric)], charts[string(l.metric)+"-percentiles"] = latencyChart(r, l), c
	}
	name := o.Chart
	if name == "" {
		name = cmp.Or(when(r.Kind.Verbatim(), "ttft-percentiles"), "goodput")
	}
	c := charts[name]
	if c == nil {
		return fmt.Errorf("unknown chart %q; use one of %s", name, strings.Join(slices.Sorted(maps.Keys(charts)), ", "))
	}
	if c.Empty() {
		return fmt.Errorf("these results have nothing to draw in the %s chart; the text report shows what they hold", name)
	}
	notes := []string{when(r.State != result.Measured, string(r.State)), subtitle(Source{Report: r})}
	for _, label := range r.Labels {
		notes = append(notes, label.Name)
	}
	svg, err := c.File(chart.Size{Width: 860, Height: 420}, join(" · ", notes...))
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, svg)
	return err
}
