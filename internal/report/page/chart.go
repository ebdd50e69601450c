package page

import (
	"math"
	"slices"
)

// Chart is one pair of axes and what is drawn on them.
type Chart struct {
	Title string
	X, Y  Axis
	Lines []Line
	Spans []Span
	Rule  *Rule
	// Bars, if there are any, are all that is drawn.
	Bars []Bar
	// Diagonal draws a guide where Y equals X.
	Diagonal bool
}

// Stroke is the way that a line is drawn.
type Stroke string

// A Solid line carries the figure that a chart is about.
const (
	Solid  Stroke = "solid"
	Dashed Stroke = "dashed"
	Thin   Stroke = "thin"
	Guide  Stroke = "guide" // grey, whatever the line's colour
)

// Line joins points. A point whose Y is NaN breaks it. With a label it is in the legend, even if it has no points.
type Line struct {
	Label  string
	Color  int
	Stroke Stroke
	Dots   bool
	Points []Point
}

// Point is a value, with an interval if High is above Low.
type Point struct {
	X, Y, Low, High float64
	// Left and Right are an interval along X, likewise. Label is a word or a number to stand beside it.
	Left, Right float64
	Label       string
	// Hollow marks a value that needs a caveat, and Ring one to look at.
	Hollow, Ring bool
}

// Span is a stretch of the X axis. With a label it is the interval around At, and otherwise it is shaded.
type Span struct {
	Label        string
	Color        int
	From, To, At float64
}

// Rule is a level across the chart, such as an objective.
type Rule struct {
	Label string
	Y     float64
}

// Keys lists the lines of the legend.
func (c *Chart) Keys() []Line {
	return slices.DeleteFunc(slices.Clone(c.Lines), func(l Line) bool { return l.Label == "" })
}

// Empty reports whether there is no value to draw.
func (c *Chart) Empty() bool {
	return len(c.Bars) == 0 && !slices.ContainsFunc(c.Lines, func(l Line) bool { return slices.ContainsFunc(l.Points, c.shows) })
}

func (c *Chart) shows(p Point) bool { return c.X.shows(p.X) && c.Y.shows(p.Y) }

// values lists what the axes must span. Intervals stretch the Y axis only a
// little: one wide interval from two runs would flatten every curve.
func (c *Chart) values() (xs, ys []float64) {
	top, reach := 0.0, 0.0
	for _, line := range c.Lines {
		for _, p := range line.Points {
			if c.X.shows(p.X) {
				xs = append(xs, p.X)
			}
			if c.shows(p) {
				ys = append(ys, p.Y)
				top, reach = max(top, p.Y), max(reach, p.High)
			}
		}
	}
	for _, span := range c.Spans {
		if xs = append(xs, span.At); c.X.shows(span.To) {
			xs = append(xs, min(span.To, 1.5*span.At))
		}
	}
	if reach > top && !math.IsNaN(reach) {
		ys = append(ys, min(reach, top*1.15))
	}
	// A rule far above the lines would flatten them too, so it is only named.
	if r := c.Rule; r != nil && c.Y.shows(r.Y) && (c.Y.Scale != Linear || r.Y <= 8*top) {
		ys = append(ys, r.Y)
	}
	return xs, ys
}
