package page

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"strings"

	"github.com/loadline/loadline/internal/plain"
)

var (
	//go:embed page.html
	layout string
	//go:embed page.css
	pageCSS string
	//go:embed chart.css
	chartCSS string
)

// WriteHTML writes the pages as one file that has no script and fetches nothing.
func WriteHTML(w io.Writer, pages []Page) error {
	t := template.New("page")
	_, err := t.Funcs(template.FuncMap{
		"text":  plain.Line,
		"color": Color,
		// Each type of block has the template of its name.
		"show": func(blocks []Block) (template.HTML, error) {
			var out strings.Builder
			for _, block := range blocks {
				if err := t.ExecuteTemplate(&out, fmt.Sprintf("%T", block), block); err != nil {
					return "", err
				}
			}
			return template.HTML(out.String()), nil
		},
		// A canvas escapes the text that it draws.
		"swatch": func(key Line) template.HTML { return template.HTML(swatch(key)) },
		"draw":   func(c *Chart, width, height float64) template.HTML { return template.HTML(c.inline(width, height)) },
	}).Parse(layout)
	if err != nil {
		return err
	}
	var out bytes.Buffer // so that a failure writes nothing
	if err := t.Execute(&out, map[string]any{"Pages": pages, "CSS": template.CSS(pageCSS + chartCSS)}); err != nil {
		return err
	}
	_, err = out.WriteTo(w)
	return err
}
