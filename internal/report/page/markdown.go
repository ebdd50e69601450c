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
	parts := each(pages, func(p Page) string {
		return "# " + escape(p.Title) + "\n\n" + markdownBlocks(slices.Concat(p.Lead, []Block{p}, p.Blocks))
	})
	_, err := io.WriteString(w, strings.Join(parts, "\n"))
	return err
}

func markdownBlocks(blocks []Block) string { return strings.Join(each(blocks, markdownBlock), "\n") }

func markdownBlock(block Block) string {
	switch b := block.(type) {
	case Page:
		return strings.Join(each(append(slices.Clone(b.Badges), Cell{Text: b.Subtitle}), marked), " · ") + "\n"
	case Section:
		return markdownSection(b)
	case Cell:
		if b.Text != "" {
			return escape(b.Text) + "\n"
		}
	case Code:
		return markdownCode(b)
	case Notes:
		return strings.Join(each(b, markdownNote), "")
	case Answers:
		return strings.Join(each(b, markdownAnswer), "\n")
	case Facts:
		return strings.Join(each(b, func(topic Topic) string { return "### " + escape(topic.Title) + "\n\n" + markdownBlock(topic.Notes) }), "\n")
	case *Table:
		return markdownTable(b)
	}
	return ""
}

func markdownSection(s Section) string {
	body := markdownBlocks(s.Blocks)
	switch {
	case body == "":
		return ""
	case s.Folded:
		return "<details><summary>" + html.EscapeString(plain.Line(s.Title)) + "</summary>\n\n" + body + "\n</details>\n"
	case s.Help != "":
		body = escape(s.Help) + "\n\n" + body
	}
	return "## " + escape(s.Title) + "\n\n" + body
}

// markdownCode has a fence that is longer than any run of backticks inside it.
func markdownCode(c Code) string {
	body, fence := c.indented(""), "```"
	if body == "" {
		return markdownBlock(c.Caption)
	}
	for strings.Contains(body, fence) {
		fence += "`"
	}
	return markdownBlock(c.Caption) + "\n" + fence + "text\n" + body + fence + "\n"
}

func markdownNote(note Note) string {
	return "- " + strings.Join(each([]Cell{{note.About.Text, Strong}, {Text: note.Text}}, marked), ": ") + "\n"
}

func markdownAnswer(a Answer) string {
	sentence := each([]Cell{{a.Arm, Strong}, {Text: a.Verb}, {a.Figure, Strong}, {Text: a.Rest}}, marked)
	lines := append([]string{strings.Join(sentence, " ")}, each(a.Lines, marked)...)
	return strings.Join(lines, "\\\n") + "\n" + markdownBlock(a.Doubts)
}

func markdownTable(table *Table) string {
	if len(table.Bands) == 0 {
		return ""
	}
	first := 0 // the bands' titles make a column, if there are any
	if table.Bands[0].Title.Text == "" {
		first = 1
	}
	var out strings.Builder
	row := func(cells []string) { out.WriteString("| " + strings.Join(cells[first:], " | ") + " |\n") }
	names, rules := []string{"arm"}, []string{"---"}
	for _, column := range table.Columns {
		rule := "---:"
		if column.Words {
			rule = "---"
		}
		names, rules = append(names, escape(column.Group+" "+column.Name)), append(rules, rule)
	}
	row(names)
	row(rules)
	for _, band := range table.Bands {
		for _, cells := range band.Rows {
			texts := []string{escape(band.Title.Text)}
			for _, cell := range cells {
				texts = append(texts, marked(cell))
			}
			row(texts)
		}
	}
	return out.String()
}

func marked(c Cell) string {
	text := escape(c.Text)
	if text != "" && (c.Tone == Strong || c.Tone == Bad) {
		return "**" + text + "**"
	}
	return text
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
