package chart

import (
	"image"
	"slices"
	"strconv"

	"github.com/go-analyze/charts/chartdraw"
)

// plotter is the library's series for everything inside the axes.
type plotter struct {
	chart *Chart
	grid  []chartdraw.Tick

	// These are set while it renders.
	r      chartdraw.Renderer
	box    chartdraw.Box
	xr, yr chartdraw.Range
	taken  []image.Rectangle // by labels
}

func (*plotter) GetName() string               { return "" }
func (*plotter) GetYAxis() chartdraw.YAxisType { return chartdraw.YAxisSecondary }
func (*plotter) GetStyle() chartdraw.Style     { return chartdraw.Style{} }
func (*plotter) Validate() error               { return nil }

func (p *plotter) Render(r chartdraw.Renderer, box chartdraw.Box, xr, yr chartdraw.Range, _ chartdraw.Style) {
	p.r, p.box, p.xr, p.yr = r, box, xr, yr
	c := p.chart
	if c.Shade != nil {
		left, right := p.x(c.Shade.From), p.x(c.Shade.To)
		chartdraw.Draw.Box(r, chartdraw.Box{Left: left, Right: right, Top: box.Top, Bottom: box.Bottom}, chartdraw.Style{ClassName: "shade"})
		write(r, "name end", c.Shade.Label, right, box.Top-9*unit)
	}
	for _, tick := range p.grid[1:] {
		y := box.Bottom - yr.Translate(tick.Value)
		stroke(r, "grid", image.Pt(box.Left, y), image.Pt(box.Right, y))
	}
	write(r, "name", c.Y.Name, box.Left, box.Top-9*unit)
	for _, line := range c.Lines {
		p.intervals(line)
	}
	for _, rule := range c.Rules {
		if c.Y.shows(rule.Y) {
			stroke(r, "rule", image.Pt(box.Left, p.y(rule.Y)), image.Pt(box.Right, p.y(rule.Y)))
		}
	}
	for _, line := range c.Lines {
		p.line(line)
	}
	p.annotate()
}

// x and y keep what lies past an axis at its edge.
func (p *plotter) x(value float64) int {
	return p.box.Left + p.xr.Translate(min(max(p.chart.X.position(value), p.xr.GetMin()), p.xr.GetMax()))
}

func (p *plotter) y(value float64) int {
	return p.box.Bottom - p.yr.Translate(min(max(p.chart.Y.position(value), p.yr.GetMin()), p.yr.GetMax()))
}

func (p *plotter) at(x, y float64) image.Point { return image.Pt(p.x(x), p.y(y)) }

func (p *plotter) intervals(line Line) {
	for _, point := range line.Points {
		if point.High > point.Low && p.chart.shows(point.X, point.Y) {
			stroke(p.r, "interval "+colorClass(line.Color), p.at(point.X, point.Low), p.at(point.X, point.High))
		}
	}
}

func (p *plotter) line(line Line) {
	class := string(line.Stroke) + " " + colorClass(line.Color)
	var run []image.Point
	flush := func() {
		if len(run) == 1 && !line.Dots {
			run = append(run, run[0].Add(image.Pt(1, 0))) // a lone value still shows
		}
		stroke(p.r, class, run...)
		run = nil
	}
	for _, point := range line.Points {
		if !p.chart.shows(point.X, point.Y) {
			flush()
			continue
		}
		if line.Stroke == Guide { // a diagonal: cut it where it leaves the axes
			point.X = min(point.X, p.xr.GetMax(), p.yr.GetMax())
			point.Y = point.X
		}
		run = append(run, p.at(point.X, point.Y))
	}
	flush()
	for _, point := range line.Points {
		if line.Dots && p.chart.shows(point.X, point.Y) {
			dot(p.r, line.Color, p.at(point.X, point.Y), point.Hollow)
		}
	}
}

func (p *plotter) annotate() {
	for _, rule := range p.chart.Rules {
		if p.chart.Y.shows(rule.Y) {
			p.label("note", rule.Label, image.Pt(p.box.Left, p.y(rule.Y)+15*unit), 14*unit)
		}
	}
	for _, mark := range p.chart.Marks {
		if !p.chart.shows(mark.X, mark.Y) {
			continue
		}
		color, at := colorClass(mark.Color), p.at(mark.X, mark.Y)
		if mark.Drop {
			stroke(p.r, "drop "+color, at, image.Pt(at.X, p.box.Bottom))
			p.label("note "+color, mark.Label, image.Pt(at.X, p.box.Bottom-7*unit), -15*unit)
			continue
		}
		p.r.SetClassName("ring " + color)
		p.r.Circle(8*unit, at.X, at.Y)
		p.r.Stroke()
		p.label("note "+color, mark.Label, at.Sub(image.Pt(0, 14*unit)), -15*unit)
	}
}

// label centres text on a point, inside the plot, and moves it by step until it covers no other label.
func (p *plotter) label(class, text string, at image.Point, step int) {
	if text == "" {
		return
	}
	width := measure(p.r, text)
	left := max(p.box.Left+4*unit, min(at.X-width/2, p.box.Right-width))
	room := image.Rect(left-2*unit, at.Y-fontSize, left+width+2*unit, at.Y)
	for room.Max.Y > p.box.Bottom-2*unit || slices.ContainsFunc(p.taken, room.Overlaps) {
		if room.Max.Y > p.box.Bottom-2*unit {
			step = -max(step, -step)
		}
		room = room.Add(image.Pt(0, step))
	}
	if room.Max.Y < p.box.Top { // no room: the tables have the figure
		return
	}
	p.taken = append(p.taken, room)
	write(p.r, class, text, left, room.Max.Y)
}

func colorClass(color int) string { return "c" + strconv.Itoa(color%Colors) }

func stroke(r chartdraw.Renderer, class string, points ...image.Point) {
	if len(points) < 2 {
		return
	}
	trace(r, class, points)
	r.Stroke()
}

func trace(r chartdraw.Renderer, class string, points []image.Point) {
	r.ResetStyle()
	r.SetClassName(class)
	r.MoveTo(points[0].X, points[0].Y)
	for _, point := range points[1:] {
		r.LineTo(point.X, point.Y)
	}
}

// dot gives neighbouring colours different shapes, for print and for readers who cannot tell the colours apart.
func dot(r chartdraw.Renderer, color int, at image.Point, hollow bool) {
	class := "dot " + colorClass(color)
	if hollow {
		class += " hollow"
	}
	shapes := [][]image.Point{
		nil,
		{{-6, -6}, {6, -6}, {6, 6}, {-6, 6}},
		{{0, -8}, {8, 6}, {-8, 6}},
		{{0, -8}, {8, 0}, {0, 8}, {-8, 0}},
		{{0, 8}, {8, -6}, {-8, -6}},
	}
	shape := shapes[color%len(shapes)]
	if shape == nil {
		r.SetClassName(class)
		r.Circle(3.5*unit, at.X, at.Y)
	} else {
		for i := range shape {
			shape[i] = shape[i].Add(at)
		}
		trace(r, class, shape)
		r.Close()
	}
	r.Stroke()
}
