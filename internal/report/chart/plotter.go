package chart

import (
	"image"
	"math"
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
	inked  []image.Point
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
	}
	for _, tick := range p.grid[1:] {
		y := box.Bottom - yr.Translate(tick.Value)
		stroke(r, "grid", image.Pt(box.Left, y), image.Pt(box.Right, y))
	}
	write(r, "name", c.Y.Name, box.Left, box.Top-9*unit)
	colors := 1
	for _, line := range c.Lines {
		colors = max(colors, line.Color+1)
	}
	for _, line := range c.Lines {
		p.intervals(line, colors)
	}
	for _, rule := range c.Rules {
		if c.Y.shows(rule.Y) && !p.offScale(rule) {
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

// intervals are bars for solid lines and hairlines for the rest. Those of each colour stand a little apart.
func (p *plotter) intervals(line Line, colors int) {
	class, aside := "interval ", image.Pt((2*line.Color-colors+1)*min(2*unit, 10*unit/colors), 0)
	if line.Stroke != Solid {
		class = "whisker "
	}
	for _, point := range line.Points {
		if point.High > point.Low && p.chart.shows(point.X, point.Y) {
			stroke(p.r, class+colorClass(line.Color), p.at(point.X, point.Low).Add(aside), p.at(point.X, point.High).Add(aside))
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
		p.ink(run...)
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
	for _, mark := range p.chart.Marks {
		if !p.chart.shows(mark.X, mark.Y) {
			continue
		}
		if at := p.at(mark.X, mark.Y); mark.Drop {
			p.ink(at, image.Pt(at.X, p.box.Bottom))
			stroke(p.r, "drop "+colorClass(mark.Color), at, image.Pt(at.X, p.box.Bottom))
		} else {
			p.r.SetClassName("ring " + colorClass(mark.Color))
			p.r.Circle(8*unit, at.X, at.Y)
			p.r.Stroke()
		}
	}
	for _, mark := range p.chart.Marks {
		if !p.chart.shows(mark.X, mark.Y) {
			continue
		}
		at, width := p.at(mark.X, mark.Y), measureBold(p.r, mark.Label)
		var places []image.Point
		for row := range 5 {
			if rise := row * 15 * unit; mark.Drop {
				y := p.box.Bottom - 9*unit - rise
				places = append(places, image.Pt(at.X-width-5*unit, y), image.Pt(at.X+5*unit, y))
			} else if y := at.Y - 13*unit - rise/2; row < 3 {
				places = append(places, image.Pt(at.X-width/2, y), image.Pt(at.X-width-4*unit, y), image.Pt(at.X+4*unit, y))
			}
		}
		p.label("note "+colorClass(mark.Color), mark.Label, places)
	}
	for _, rule := range p.chart.Rules {
		if p.offScale(rule) {
			text := rule.Label + ", far above"
			write(p.r, "name", text, p.box.Right-measure(p.r, text), p.box.Top-9*unit)
		} else if p.chart.Y.shows(rule.Y) {
			left, right := p.box.Left+4*unit, p.box.Right-measureBold(p.r, rule.Label)
			above, below := p.y(rule.Y)-5*unit, p.y(rule.Y)+14*unit
			p.label("note", rule.Label, []image.Point{{left, above}, {left, below}, {right, above}, {right, below}})
		}
	}
}

func (p *plotter) offScale(rule Rule) bool { return p.chart.Y.position(rule.Y) > p.yr.GetMax()+1e-9 }

// ink remembers where a line runs, so that labels can keep clear of it.
func (p *plotter) ink(points ...image.Point) {
	for i := 1; i < len(points); i++ {
		from, way := points[i-1], points[i].Sub(points[i-1])
		steps := 1 + max(way.X, -way.X, way.Y, -way.Y)/(3*unit)
		for step := range steps {
			p.inked = append(p.inked, from.Add(way.Mul(step).Div(steps)))
		}
	}
}

// label starts text at the place where it hides the least, preferring earlier
// places. Rather than cover another label it is left out: the tables have the figure.
func (p *plotter) label(class, text string, places []image.Point) {
	width, inside := measureBold(p.r, text), image.Rect(p.box.Left, p.box.Top-4*unit, p.box.Right+4*unit, p.box.Bottom)
	var best image.Rectangle
	least := math.MaxInt
	for rank, at := range places {
		room := image.Rect(at.X, at.Y-fontSize+2*unit, at.X+width, at.Y).Inset(-2 * unit)
		if !room.In(inside) || slices.ContainsFunc(p.taken, room.Overlaps) {
			continue
		}
		cost := rank
		for _, point := range p.inked {
			if point.In(room) {
				cost += 2
			}
		}
		if cost < least {
			best, least = room, cost
		}
	}
	if !best.Empty() {
		p.taken = append(p.taken, best)
		write(p.r, class, text, best.Min.X+2*unit, best.Max.Y-2*unit)
	}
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
