package page

import (
	"bytes"
	_ "embed"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/report/chart"
)

var (
	//go:embed page.html
	layout string
	//go:embed page.css
	styles string
)

// WriteHTML writes the pages as one file that has no script and fetches nothing.
func WriteHTML(w io.Writer, pages []Page) error {
	t := template.New("page")
	_, err := t.Funcs(template.FuncMap{
		"text":  plain.Line,
		"color": func(color int) int { return color % chart.Colors },
		"show": func(block Block) (template.HTML, error) {
			var out strings.Builder
			err := t.ExecuteTemplate(&out, block.kind(), block)
			return template.HTML(out.String()), err
		},
		// The chart package escapes the text that it draws.
		"swatch": func(key chart.Key) template.HTML { return template.HTML(key.Swatch()) },
		"draw": func(c *chart.Chart, width, height int) (template.HTML, error) {
			svg, err := c.Inline(chart.Size{Width: width, Height: height})
			return template.HTML(svg), err
		},
		"class": cellClass,
	}).Parse(layout)
	if err != nil {
		return err
	}
	pages = slices.Clone(pages)
	for i := range pages {
		pages[i].Blocks = prune(pages[i].Blocks, func(Block) bool { return true })
	}
	var out bytes.Buffer // so that a failure writes nothing
	if err := t.Execute(&out, map[string]any{"Pages": pages, "CSS": template.CSS(styles + chart.CSS)}); err != nil {
		return err
	}
	_, err = out.WriteTo(w)
	return err
}

func cellClass(table Table, column int, tone Tone) string {
	class := string(tone)
	if table.Columns[column].Words {
		class += " words"
	}
	return strings.TrimSpace(class)
}
