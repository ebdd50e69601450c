package page

import (
	"strings"

	"github.com/loadline/loadline/internal/plain"
)

// Code is lines that are shown as they are and never broken, so that they can be copied.
type Code struct {
	Caption Cell
	Lines   []string
}

func (c Code) indented(indent string) string {
	return strings.Join(each(c.Lines, func(line string) string { return indent + plain.Line(line) + "\n" }), "")
}

// markdown has a fence that is longer than any run of backticks inside it.
func (c Code) markdown() string {
	body, fence := c.indented(""), "```"
	if body == "" {
		return markdownBlock(c.Caption)
	}
	for strings.Contains(body, fence) {
		fence += "`"
	}
	return markdownBlock(c.Caption) + "\n" + fence + "text\n" + body + fence + "\n"
}
