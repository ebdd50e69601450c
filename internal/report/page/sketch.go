package page

import (
	"math"
	"strconv"
	"strings"

	"github.com/guptarohit/asciigraph"

	"github.com/loadline/loadline/internal/report/chart"
)

// sketch draws a chart's solid lines in characters. It is "" where that would show nothing, or a tangle.
func (t Terminal) sketch(charts Charts) string {
	if len(charts.Charts) == 0 {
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
	columns := min(t.Columns()-14, 73)
	series := make([][]float64, len(lines))
	sets := make([]asciigraph.CharSet, len(lines))
	legend := t.Hang("", 0, Cell{"Goodput against offered load, in requests a second", Muted})
	for i, line := range lines {
		for column := range columns {
			series[i] = append(series[i], line.At(left+(right-left)*float64(column)/float64(columns-1)))
		}
		sets[i] = asciigraph.CreateCharSet(marks[i])
		sets[i].VerticalLine = " "
	}
	label := func(v float64) string { return Figure(v) }
	plot := asciigraph.PlotMany(series, asciigraph.Height(8), asciigraph.LowerBound(0), asciigraph.SeriesChars(sets...),
		asciigraph.YAxisValueFormatter(label), asciigraph.XAxisRange(left, right), asciigraph.XAxisValueFormatter(label))
	for i, line := range lines {
		mark := t.colored(marks[i], lineColor(line.Color))
		plot = strings.ReplaceAll(plot, marks[i], mark)
		for _, key := range c.Keys {
			if key.Stroke == chart.Solid && key.Color == line.Color && len(lines) > 1 {
				plot += "\n" + strings.TrimRight(t.Hang("       "+mark+" ", 9, Cell{Text: key.Label}), "\n")
			}
		}
	}
	return legend + plot + "\n"
}

// Figure writes a number to three digits, or as a whole number if it has more.
func Figure(value float64) string {
	decimals := 0
	for limit := 99.95; math.Abs(value) < limit && decimals < 3; limit /= 10 {
		decimals++
	}
	switch size := math.Abs(value); {
	case size == 0:
		return "0"
	case size < 0.0005:
		return strconv.FormatFloat(value, 'g', 1, 64)
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}
