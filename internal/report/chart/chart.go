// Package chart draws line charts with intervals and marks as static SVG. It
// knows nothing of what the lines mean.
package chart

import (
	"bytes"
	_ "embed"
	"fmt"
	"html"
	"math"
	"strings"

	"github.com/go-analyze/charts/chartdraw"
)

// CSS styles every chart. A page that holds charts includes it once.
//
//go:embed chart.css
var CSS string

// Colors is the number of colours in CSS. Further lines take them again, with other shapes.
const Colors = 8

// Chart is one pair of axes and what is drawn on them.
type Chart struct {
	Title string
	X, Y  Axis
	Lines []Line
	Rules []Rule
	Marks []Mark
	// Shade is a stretch of the X axis to set off, such as a trial's window.
	Shade *Span
	// Keys explain the lines. A page shows them itself; a file has them drawn.
	Keys []Key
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

// Line joins points. A point whose Y is NaN breaks it.
type Line struct {
	Color  int
	Stroke Stroke
	Dots   bool
	Points []Point
}

// At is the height at which the line is drawn at x, or NaN where it is not.
func (l Line) At(x float64) float64 {
	for i, b := range l.Points {
		if math.Abs(x-b.X) < 1e-9 {
			return b.Y
		}
		if i > 0 && x > l.Points[i-1].X && x < b.X {
			a := l.Points[i-1]
			return a.Y + (b.Y-a.Y)*(x-a.X)/(b.X-a.X)
		}
	}
	return math.NaN()
}

// Point is a value, with an interval if High is above Low.
type Point struct {
	X, Y, Low, High float64
	// Hollow marks a value that needs a caveat.
	Hollow bool
}

// Rule is a labelled level across the chart, such as an objective.
type Rule struct {
	Y     float64
	Label string
}

// Mark rings a point and labels it. With Drop it is a line down to the X axis instead.
type Mark struct {
	Color int
	X, Y  float64
	Label string
	Drop  bool
}

// Span is a stretch of an axis.
type Span struct{ From, To float64 }

// Key is one entry of a legend.
type Key struct {
	Color  int
	Stroke Stroke
	Dot    bool
	Label  string
}

// Size is in CSS pixels.
type Size struct{ Width, Height int }

// The library draws on whole units, so a pixel is several of them.
const (
	unit     = 2
	fontSize = 12 * unit
	// gutter is the room left of the plot. It is fixed so that stacked charts line up.
	gutter = 46 * unit
)

// Empty reports whether there is no value to draw.
func (c *Chart) Empty() bool {
	for _, line := range c.Lines {
		for _, p := range line.Points {
			if line.Stroke != Guide && c.shows(p.X, p.Y) {
				return false
			}
		}
	}
	return true
}

func (c *Chart) shows(x, y float64) bool { return c.X.shows(x) && c.Y.shows(y) }

// Inline returns an svg element for a page that includes CSS and shows the title and keys.
func (c *Chart) Inline(size Size) (string, error) {
	return c.render(size, chartdraw.SVG, 0, nil)
}

// File returns a document that stands alone: styled, titled and with its legend.
func (c *Chart) File(size Size, subtitle string) (string, error) {
	head := heading{title: c.Title, subtitle: subtitle, keys: c.Keys, width: size.Width * unit}
	height := head.draw(chartdraw.SVG(1, 1))
	draw := func(r chartdraw.Renderer, _ chartdraw.Box, _ chartdraw.Style) { head.draw(r) }
	svg, err := c.render(size, chartdraw.SVGWithCSS(CSS, ""), height, []chartdraw.Renderable{draw})
	return svg + "\n", err
}

func (c *Chart) render(size Size, svg chartdraw.RendererProvider, top int, extra []chartdraw.Renderable) (string, error) {
	xs, ys := c.values()
	xTicks := c.X.ticks(xs, max(4, size.Width/85))
	yTicks := c.Y.ticks(ys, max(3, size.Height/58))
	labels, ruler := textStyle("tick"), chartdraw.SVG(1, 1)
	labelWidth := 0
	for _, tick := range yTicks {
		labelWidth = max(labelWidth, measure(ruler, tick.Label))
	}
	margin := 0
	if top > 0 {
		margin = 16 * unit
	}
	plot := chartdraw.Chart{
		Width: size.Width * unit, Height: size.Height*unit + top, DPI: 72,
		Background: chartdraw.Style{ClassName: "paper", Padding: chartdraw.Box{
			Top: top + 22*unit, Left: margin + max(1, gutter-labelWidth), Right: margin + 4*unit, Bottom: margin + 4*unit, IsSet: true,
		}},
		Canvas: chartdraw.Style{ClassName: "none"},
		XAxis: chartdraw.XAxis{
			Name: c.X.Name, NameStyle: textStyle("name"), Style: labels, Ticks: xTicks,
			GridMajorStyle: chartdraw.Hidden(), GridMinorStyle: chartdraw.Hidden(),
		},
		// The library's primary axis is on the right.
		YAxis: chartdraw.YAxis{Style: chartdraw.Hidden(), Ticks: yTicks},
		YAxisSecondary: chartdraw.YAxis{
			Style: textStyle("tick y"), Ticks: yTicks, Zero: chartdraw.GridLine{Style: chartdraw.Hidden()},
			GridMajorStyle: chartdraw.Hidden(), GridMinorStyle: chartdraw.Hidden(),
		},
		Series:   []chartdraw.Series{&plotter{chart: c, grid: yTicks}},
		Elements: extra,
	}
	var out bytes.Buffer
	if err := plot.Render(svg, &out); err != nil {
		return "", fmt.Errorf("drawing %q: %w", c.Title, err)
	}
	return finish(out.String(), fmt.Sprintf(`role="img" aria-label="%s" width="%d" height="%d"`,
		html.EscapeString(printable(c.Title)), size.Width, size.Height+top/unit)), nil
}

// finish gives the root element its class and attributes, which the library has no setting for.
func finish(svg, attributes string) string {
	svg = strings.Replace(svg, ` xmlns:xlink="http://www.w3.org/1999/xlink"`, ` class="chart" `+attributes, 1)
	return strings.ReplaceAll(svg, "\nL ", " ") // after a move, further pairs are lines
}

// values lists what the axes must span. Intervals stretch the Y axis only a
// little: one wide interval from two runs would flatten every curve.
func (c *Chart) values() (xs, ys []float64) {
	top, reach := 0.0, 0.0
	for _, line := range c.Lines {
		for _, p := range line.Points {
			if line.Stroke == Guide {
				continue
			}
			if c.X.shows(p.X) {
				xs = append(xs, p.X)
			}
			if c.shows(p.X, p.Y) {
				ys = append(ys, p.Y)
				top, reach = max(top, p.Y), max(reach, p.High)
			}
		}
	}
	for _, mark := range c.Marks {
		if mark.Label != "" && !mark.Drop {
			reach = max(reach, mark.Y*1.1)
		}
	}
	if reach > top && !math.IsNaN(reach) {
		ys = append(ys, min(reach, top*1.15))
	}
	for _, rule := range c.Rules {
		// A rule far above the lines would flatten them, so it is only named.
		if c.Y.shows(rule.Y) && (c.Y.Scale != Linear || rule.Y <= 8*top) {
			ys = append(ys, rule.Y)
		}
	}
	return xs, ys
}
