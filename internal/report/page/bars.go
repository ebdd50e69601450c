package page

import "math"

// Bar is a named value along the X axis, with an interval if High is above Low.
type Bar struct {
	Name, Label      string
	Color            int
	Value, Low, High float64
}

const barPitch, barMargins = 26, 50

// height is the usual one, unless the chart needs a row for each of its bars.
func (c *Chart) height(usual float64) float64 {
	if len(c.Bars) == 0 {
		return usual
	}
	return float64(len(c.Bars))*barPitch + barMargins
}

// drawBars gives each bar a row, with its name on the left and its label on the right.
func (c *Chart) drawBars(out *canvas, left, top, right, bottom float64) {
	var values []float64
	var names, labels float64
	most := int((right - left) * 0.4 / textWidth("m"))
	for _, bar := range c.Bars {
		if values = append(values, bar.Value); bar.High > 0 && !math.IsInf(bar.High, 1) {
			values = append(values, min(bar.High, 1.3*bar.Value))
		}
		names, labels = max(names, textWidth(Shorten(bar.Name, most))), max(labels, textWidth(bar.Label))
	}
	from, to := left+names+10, right-labels-16
	x, bottom := ruler{c.X, c.X.ticks(values, max(2, int(to-from)/85)), from, to}, bottom-barMargins+8
	for _, tick := range x.ticks {
		out.path("grid", "M%.1f %.1fV%.1f", x.at(tick.value), top+4, bottom)
		out.text("middle", x.at(tick.value), bottom+16, tick.label)
	}
	out.text("middle", (from+to)/2, bottom+34, c.X.Name)
	for i, bar := range c.Bars {
		y := top + 6 + (float64(i)+0.5)*barPitch
		out.text("end", from-8, y+4, Shorten(bar.Name, most))
		out.text(classOf("note", bar.Color), to+12, y+4, bar.Label)
		out.path(classOf("bar", bar.Color), "M%.1f %.1fH%.1fv16H%.1[1]fz", from, y-8, x.at(bar.Value))
		if bar.High > bar.Low {
			out.path(classOf("range", bar.Color), "M%.1f %.1fv8m0-4H%.1fm0-4v8", x.at(bar.Low), y-4, x.at(bar.High))
		}
	}
}
