package page

import (
	"html"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/plain"
)

// WriteMarkdown writes the pages in the dialect of GitHub and GitLab, without charts.
func WriteMarkdown(w io.Writer, pages []Page) error {
	var parts []string
	for _, p := range pages {
		blocks := prune(p.Blocks, func(block Block) bool { return block.kind() != Charts{}.kind() })
		parts = append(parts, "# "+escape(p.Title)+"\n", marked(p.State)+" · "+escape(p.Subtitle)+"\n", markdownBlocks(blocks))
	}
	_, err := io.WriteString(w, strings.Join(parts, "\n"))
	return err
}

func markdownBlocks(blocks []Block) string {
	parts := make([]string, len(blocks))
	for i, block := range blocks {
		parts[i] = markdownBlock(block)
	}
	return strings.Join(parts, "\n")
}

func markdownBlock(block Block) string {
	var out strings.Builder
	switch b := block.(type) {
	case Section:
		out.WriteString("## " + escape(b.Title) + "\n\n")
		if b.Help != "" {
			out.WriteString(escape(b.Help) + "\n\n")
		}
		out.WriteString(markdownBlocks(b.Blocks))
	case Fold:
		return "<details><summary>" + html.EscapeString(plain.Line(b.Title)) + "</summary>\n\n" + markdownBlocks(b.Blocks) + "\n</details>\n"
	case Paragraph:
		return escape(b.Text) + "\n"
	case Notes:
		for _, note := range b {
			out.WriteString("- ")
			if note.About.Text != "" {
				out.WriteString(bold(note.About.Text) + ": ")
			}
			out.WriteString(escape(note.Text) + "\n")
		}
	case Cards:
		for _, card := range b {
			out.WriteString("### " + strings.TrimSpace(escape(card.Title)+" "+marked(card.State)) + "\n\n")
			for _, figure := range card.Figures {
				out.WriteString("- " + bold(figure.Name) + ": " + escape(figure.Sentence) + "\n")
			}
			out.WriteString("\n")
		}
		return strings.TrimSuffix(out.String(), "\n")
	case Facts:
		return markdownFacts(b)
	case Table:
		return markdownTable(b)
	}
	return out.String()
}

func markdownFacts(facts Facts) string {
	var out strings.Builder
	out.WriteString(markdownRow("Topic", "Fact", "Value") + markdownRow("---", "---", "---"))
	for _, group := range facts {
		topic := bold(group.Title)
		for _, fact := range group.Facts {
			value := escape(fact.Value)
			if fact.Value == "" {
				value = "*missing*"
			}
			out.WriteString(markdownRow(topic, escape(fact.Name), value))
			topic = ""
		}
	}
	return out.String()
}

func markdownTable(table Table) string {
	banded := slices.ContainsFunc(table.Bands, func(b Band) bool { return b.Title != "" })
	var names, rules []string
	if banded {
		names, rules = []string{"arm"}, []string{"---"}
	}
	for _, column := range table.Columns {
		rule := "---:"
		if column.Words {
			rule = "---"
		}
		names, rules = append(names, escape(column.Group+" "+column.Name)), append(rules, rule)
	}
	var out strings.Builder
	out.WriteString(markdownRow(names...) + markdownRow(rules...))
	for _, band := range table.Bands {
		for _, row := range band.Rows {
			var cells []string
			if banded {
				cells = append(cells, escape(band.Title))
			}
			for _, cell := range row {
				cells = append(cells, marked(cell))
			}
			out.WriteString(markdownRow(cells...))
		}
	}
	return out.String()
}

func markdownRow(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func marked(c Cell) string {
	if c.Tone == Strong || c.Tone == Bad {
		return bold(c.Text)
	}
	return escape(c.Text)
}

func bold(s string) string {
	if s = escape(s); s == "" {
		return ""
	}
	return "**" + s + "**"
}

// markup matches what could start formatting, a link or a mention. An underscore inside a word cannot.
var markup = regexp.MustCompile("[\\\\`*\\[\\]<>|~&#$@{]|\\b_+|_+\\b|:/|(?i:www)\\.|^[-+=]|^\\d+[.)](?: |$)")

func escape(s string) string {
	return markup.ReplaceAllStringFunc(strings.TrimSpace(plain.Line(s)), func(match string) string {
		if match[0] == '_' {
			return strings.Repeat(`\_`, len(match))
		}
		last := len(strings.TrimRight(match, " /")) - 1
		return match[:last] + `\` + match[last:]
	})
}
