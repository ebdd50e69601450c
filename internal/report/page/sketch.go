package page

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/guptarohit/asciigraph"

	"github.com/loadline/loadline/internal/report/chart"
)

// sketch draws a chart's solid lines in characters. It is "" where that would show nothing, or a tangle.
func (t Terminal) sketch(charts Charts) string {
	if len(charts.Charts) == 0 || charts.Sketch == "" {
		return ""
	}
	c := charts.Charts[0]
	marks := []string{"●", "○", "×", "+"}
	var lines []chart.Line
	left, right, top := math.Inf(1), math.Inf(-1), 0.0
	for _, line := range c.Lines {
		if line.Stroke != chart.Solid {
			continue
		}
		lines = append(lines, line)
		for _, p := range line.Points {
			if !math.IsNaN(p.Y) {
				left, right, top = min(left, p.X), max(right, p.X), max(top, p.Y)
			}
		}
	}
	if len(lines) > len(marks) || right <= left || top == 0 {
		return ""
	}
	xs, ys := chart.RoundSteps(right, 7), chart.RoundSteps(top, 7)
	if left > xs[1] {
		xs = xs[int(left/xs[1]):]
	}
	left, right = xs[0], xs[len(xs)-1]
	columns := (t.Columns()-16)/(len(xs)-1)*(len(xs)-1) + 1
	series := make([][]float64, len(lines))
	sets := make([]asciigraph.CharSet, len(lines))
	for i, line := range lines {
		for column := range columns {
			series[i] = append(series[i], line.At(left+(right-left)*float64(column)/float64(columns-1)))
		}
		sets[i] = asciigraph.CreateCharSet(marks[i])
		sets[i].VerticalLine = " "
	}
	rows := len(ys) - 1
	if rows <= 5 {
		rows *= 2
	}
	label := func(v float64) string { return strconv.FormatFloat(v, 'g', 5, 64) }
	plot := asciigraph.PlotMany(series, asciigraph.SeriesChars(sets...),
		asciigraph.Height(rows), asciigraph.LowerBound(0), asciigraph.UpperBound(ys[len(ys)-1]), asciigraph.YAxisValueFormatter(label),
		asciigraph.XAxisRange(left, right), asciigraph.XAxisTickCount(len(xs)), asciigraph.XAxisValueFormatter(label))
	legend := []string{charts.Sketch}
	for i, line := range lines {
		plot = strings.ReplaceAll(plot, marks[i], t.colored(marks[i], lineColor(line.Color)))
		if key := slices.IndexFunc(c.Keys, func(k chart.Key) bool { return k.Color == line.Color }); key >= 0 && len(lines) > 1 {
			legend = append(legend, marks[i], fit(c.Keys[key].Label))
		}
	}
	if len(lines) > 1 {
		legend = append(legend, "(where they meet, the last shows)")
	}
	return t.Hang("", 0, Cell{strings.Join(legend, " "), Muted}) + plot + "\n"
}
