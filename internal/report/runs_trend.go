package report

import (
	"errors"
	"io"

	"github.com/loadline/loadline/internal/report/page"
)

// Trend is one capacity as it changes.
type Trend struct {
	Label, Unit string
	Steps       []Step
}

// Step is an estimate at one place in a trend. High is infinite where it has no upper end.
type Step struct {
	At, Rate, Low, High float64
	Doubted             bool
}

// WriteTrend draws capacities along an axis, as an SVG file.
func WriteTrend(w io.Writer, title string, along page.Axis, trends []Trend, o Options) error {
	units := distinct(nil, collect(trends, func(t Trend) string { return t.Unit })...)
	c := &page.Chart{Title: title, X: along, Y: page.Axis{Name: "capacity (" + join(" or ", units...) + ")"}}
	for i, trend := range trends {
		c.Lines = append(c.Lines, page.Line{Label: trend.Label, Color: i, Stroke: page.Solid, Dots: true, Points: collect(trend.Steps, func(s Step) page.Point {
			return page.Point{X: s.At, Y: s.Rate, Low: s.Low, High: min(s.High, 100*s.Rate), Hollow: s.Doubted}
		})})
	}
	return writeChart(w, c, "Bars are 95% intervals. A hollow point is only \"at least\", or its report has doubts.", o)
}

func writeChart(w io.Writer, c *page.Chart, notes string, o Options) error {
	if c == nil || c.Empty() {
		return errors.New("there is no such chart, or it has nothing to draw yet")
	}
	_, err := io.WriteString(w, c.File(notes, o.Width))
	return err
}
