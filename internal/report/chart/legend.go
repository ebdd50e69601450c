package chart

import (
	"bytes"
	"image"
	"strings"

	"github.com/go-analyze/charts/chartdraw"

	"github.com/loadline/loadline/internal/plain"
)

const swatchWidth = 26 * unit

// Swatch returns an svg element that shows the key's line, for a page's legend.
func (k Key) Swatch() string {
	r := chartdraw.SVG(swatchWidth, fontSize)
	k.draw(r, image.Pt(0, fontSize/2))
	var out bytes.Buffer
	_ = r.Save(&out) // a buffer takes every write
	return finish(out.String(), `aria-hidden="true" width="26" height="12"`)
}

func (k Key) draw(r chartdraw.Renderer, left image.Point) {
	stroke(r, string(k.Stroke)+" "+colorClass(k.Color), left.Add(image.Pt(unit, 0)), left.Add(image.Pt(swatchWidth-unit, 0)))
	if k.Dot {
		dot(r, k.Color, left.Add(image.Pt(swatchWidth/2, 0)), false)
	}
}

// heading is what a chart needs above it to stand alone.
type heading struct {
	title, subtitle string
	keys            []Key
	width           int
}

// draw returns the height that it took.
func (h heading) draw(r chartdraw.Renderer) int {
	const margin, row = 20 * unit, 20 * unit
	room := h.width - 2*margin
	y := 30 * unit
	write(r, "title", h.title, margin, y)
	for _, line := range chartdraw.Text.WrapFitWord(r, printable(h.subtitle), room, textStyle("")) {
		y += row
		write(r, "name", line, margin, y)
	}
	x := h.width // start a new row
	for _, key := range h.keys {
		width := swatchWidth + 6*unit + measure(r, key.Label)
		if x+width > h.width-margin {
			x, y = margin, y+row
		}
		key.draw(r, image.Pt(x, y))
		write(r, "key", key.Label, x+swatchWidth+6*unit, y+4*unit)
		x += width + 18*unit
	}
	return y + 14*unit
}

func textStyle(class string) chartdraw.Style {
	return chartdraw.Style{ClassName: class, FontStyle: chartdraw.FontStyle{Font: chartdraw.GetDefaultFont(), FontSize: fontSize}}
}

func measure(r chartdraw.Renderer, text string) int {
	r.SetDPI(72)
	return chartdraw.Draw.MeasureText(r, text, textStyle("")).Width()
}

// measureBold allows for the widest font that a browser is likely to put in Roboto's place.
func measureBold(r chartdraw.Renderer, text string) int { return measure(r, text) * 5 / 4 }

func write(r chartdraw.Renderer, class, text string, x, y int) {
	chartdraw.Draw.Text(r, printable(text), x, y, textStyle(class))
}

// printable leaves out what XML forbids, and what would turn the text round.
func printable(text string) string {
	return strings.NewReplacer("\ufffe", "", "\uffff", "").Replace(plain.Line(text))
}
