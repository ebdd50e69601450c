package page

import (
	"cmp"
	"fmt"
	"html"
	"strings"

	"github.com/loadline/loadline/internal/plain"
)

// canvas is the inside of an svg element. Its units are CSS pixels, and chart.css styles its classes.
type canvas struct{ strings.Builder }

func (c *canvas) path(class, format string, numbers ...any) {
	fmt.Fprintf(c, `<path class="%s" d="%s"/>`, class, fmt.Sprintf(format, numbers...))
}

// forbidden holds the characters that XML refuses and plain.Line lets by.
var forbidden = strings.NewReplacer("\ufffe", "", "\uffff", "")

func xmlText(text string) string { return html.EscapeString(forbidden.Replace(plain.Line(text))) }

func (c *canvas) text(class string, x, y float64, text string) {
	fmt.Fprintf(c, `<text class="%s" x="%.1f" y="%.1f">%s</text>`, class, x, y, xmlText(text))
}

// textWidth allows for the widest font that a browser is likely to choose.
func textWidth(text string) float64 { return 7 * float64(width(text)) }

// shapes tell neighbouring colours apart, for print and for readers who cannot see the difference.
var shapes = []string{
	"m-3.5 0a3.5 3.5 0 0 0 7 0a3.5 3.5 0 0 0-7 0z", "m-3-3h6v6h-6z", "m0-4l4 7h-8z", "m0-4l4 4l-4 4l-4-4z", "m0 4l4-7h-8z",
}

func (c *canvas) dot(class string, color int, x, y float64) {
	c.path(classOf(class, color), "M%.1f %.1f%s", x, y, shapes[color%len(shapes)])
}

const keyWidth = 26

func (c *canvas) key(key Line, x, y float64) {
	c.path(classOf(key.Stroke, key.Color), "M%.1f %.1fh%d", x+1, y, keyWidth-2)
	if key.Dots {
		c.dot("dot", key.Color, x+keyWidth/2, y)
	}
}

func classOf[T ~string](class T, color int) string { return string(class) + " " + string(Color(color)) }

func (c *canvas) svg(title string, width, height float64) string {
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" class="chart" role="img" aria-label="%s" width="%v" height="%v" viewBox="0 0 %[2]v %[3]v">%s</svg>`,
		xmlText(title), width, height, c)
}

func swatch(key Line) string {
	var c canvas
	c.key(key, 0, 6)
	return c.svg(string(key.Stroke)+" line", keyWidth, 12)
}

// inline is for a page that has the styles, and shows the title and the keys itself.
func (c *Chart) inline(width, height float64) string {
	var out canvas
	height = c.height(height)
	c.draw(&out, 0, 0, width, height)
	return out.svg(c.Title, width, height)
}

// File returns an SVG document that stands alone: styled, titled and with its legend.
// It is so many pixels wide, within reason; 0 suits a document.
func (c *Chart) File(subtitle string, pixels int) string {
	const margin, row = 20.0, 20.0
	width := float64(min(max(cmp.Or(pixels, 860), 320), 1200))
	height := c.height(min(max(width*0.6, 280), 420)-row) + row
	var out canvas
	out.WriteString("<style>" + chartCSS + "</style>")
	out.path("paper", "M0 0H9999V9999H0z")
	y := 30.0
	out.text("title", margin, y, c.Title)
	for line := range strings.Lines(Terminal{Width: int((width - 2*margin) / 7)}.flow("", 0, Cell{Text: subtitle})) {
		y += row
		out.text("", margin, y, line)
	}
	x := width // start a new row
	for _, key := range c.Keys() {
		key.Label = Shorten(key.Label, int((width-2*margin-keyWidth)/6))
		room := keyWidth + 6 + textWidth(key.Label)
		if x+room > width-margin {
			x, y = margin, y+row
		}
		out.key(key, x, y)
		out.text("", x+keyWidth+6, y+4, key.Label)
		x += room + 12
	}
	c.draw(&out, margin/2, y+row, width-margin, y+height)
	return out.svg(c.Title, width, y+height+margin/2) + "\n"
}

// plot is a chart with its axes laid on a canvas.
type plot struct {
	*canvas
	chart *Chart
	x, y  ruler
}

func (c *Chart) draw(out *canvas, left, top, right, bottom float64) {
	if len(c.Bars) > 0 {
		c.drawBars(out, left, top, right, bottom)
		return
	}
	xs, ys := c.values()
	// The room left of the axes is fixed, so that stacked charts line up.
	p := plot{out, c,
		ruler{c.X, c.X.ticks(xs, max(4, int(right-left)/85)), left + 46, right - 18},
		ruler{c.Y, c.Y.ticks(ys, max(3, int(bottom-top)/58)), bottom - 40, top + 24}}
	p.axes()
	for _, span := range c.Spans {
		if span.Label != "" {
			p.path(classOf("mark", span.Color), "M%.1f %.1fV%.1f", p.x.at(span.At), p.y.start, p.y.end)
		}
		if len(c.Spans) == 1 { // several would blur each other
			p.path(classOf("shade", span.Color), "M%.1f %.1fH%.1fV%.1fH%.1[1]fz", p.x.at(span.From), p.y.start, p.x.at(span.To), p.y.end)
		}
	}
	if c.Diagonal {
		end := min(p.x.last(), p.y.last())
		p.path(string(Guide), "M%.1f %.1f %.1f %.1f", p.x.start, p.y.start, p.x.at(end), p.y.at(end))
	}
	p.rule()
	colors := 1
	for _, line := range c.Lines {
		if len(line.Points) > 0 {
			colors = max(colors, line.Color+1)
		}
	}
	for _, line := range c.Lines { // the intervals of each colour stand a little apart
		p.line(line, float64(2*line.Color-colors+1)*min(2, 10/float64(colors)))
	}
	for lane, span := range c.Spans {
		p.mark(span, p.y.start-12-min(26, (p.y.start-p.y.end)/2/float64(len(c.Spans)))*float64(len(c.Spans)-1-lane))
	}
}

func (p plot) axes() {
	for _, tick := range p.y.ticks {
		p.path("grid", "M%.1f %.1fH%.1f", p.x.start, p.y.at(tick.value), p.x.end)
		p.text("end", p.x.start-7, p.y.at(tick.value)+4, tick.label)
	}
	for _, tick := range p.x.ticks {
		p.path("axis", "M%.1f %.1fv4", p.x.at(tick.value), p.y.start)
		p.text("middle", p.x.at(tick.value), p.y.start+18, tick.label)
	}
	p.path("axis", "M%.1f %.1fH%.1f", p.x.start, p.y.start, p.x.end)
	p.text("middle", (p.x.start+p.x.end)/2, p.y.start+36, p.x.Name)
	p.text("", p.x.start, p.y.end-10, p.y.Name)
}

// rule is named above the chart, where its name can hide no line.
func (p plot) rule() {
	switch rule := p.chart.Rule; {
	case rule == nil || !p.y.shows(rule.Y):
	case rule.Y > p.y.last()*(1+1e-9):
		p.text("end", p.x.end, p.y.end-10, rule.Label+", far above")
	default:
		p.path("rule", "M%.1f %.1fH%.1f", p.x.start, p.y.at(rule.Y), p.x.end)
		p.text("end", p.x.end-keyWidth, p.y.end-10, rule.Label)
		p.path("rule", "M%.1f %.1fh-20", p.x.end, p.y.end-14)
	}
}

func (p plot) line(line Line, aside float64) {
	var path strings.Builder
	joined := false
	for _, point := range line.Points {
		x, y := p.x.at(point.X), p.y.at(point.Y)
		switch shown := p.chart.shows(point); {
		case shown && joined:
			fmt.Fprintf(&path, " %.1f %.1f", x, y)
		case shown: // a line of no length shows a value that stands alone
			fmt.Fprintf(&path, "M%.1f %.1f %.1[1]f %.1f", x, y)
		}
		joined = p.chart.shows(point)
	}
	if path.Len() > 0 {
		p.path(classOf(line.Stroke, line.Color), "%s", &path)
	}
	for _, point := range line.Points {
		if p.chart.shows(point) {
			p.point(line, point, aside)
		}
	}
}

func (p plot) point(line Line, point Point, aside float64) {
	x, y := p.x.at(point.X), p.y.at(point.Y)
	bar, dot := "interval", "dot"
	if line.Stroke != Solid {
		bar = "whisker"
	}
	if point.Hollow {
		dot = "hollow"
	}
	if point.High > point.Low {
		p.path(classOf(bar, line.Color), "M%.1f %.1fV%.1f", x+aside, p.y.at(point.Low), p.y.at(point.High))
	}
	if point.Right > point.Left {
		p.path(classOf(bar, line.Color), "M%.1f %.1fH%.1f", p.x.at(point.Left), y, p.x.at(point.Right))
	}
	if point.Label != "" {
		p.text(classOf("note", line.Color), min(x+6, p.x.end-textWidth(point.Label)+16), y-7, point.Label)
	}
	if line.Dots {
		p.dot(dot, line.Color, x, y)
	}
	if point.Ring {
		p.path(classOf("ring", line.Color), "M%.1f %.1fa8 8 0 0 0 16 0a8 8 0 0 0-16 0z", x-8, y)
	}
}

// mark draws a span as a bar at a height of its own, and labels it where there is room.
func (p plot) mark(span Span, y float64) {
	if span.Label == "" {
		return
	}
	x := p.x.at(span.At)
	p.path(classOf("range", span.Color), "M%.1f %.1fv8m0-4H%.1fm0-4v8", p.x.at(span.From), y-4, p.x.at(span.To))
	if room := textWidth(span.Label) + 6; x-room > p.x.start {
		p.text(classOf("note end", span.Color), x-6, y-7, span.Label)
	} else {
		p.text(classOf("note", span.Color), min(x+6, p.x.end-room), y-7, span.Label)
	}
}
