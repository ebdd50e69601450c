package engine

import (
	"strings"

	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/redact"
)

// maxExcerpt bounds how much of a server's text is kept.
const maxExcerpt = 400

// excerpt makes a server's free text fit to show and to store.
func (c Client) excerpt(text string) string { return shorten(redact.Of(c.Header).Whole(text)) }

// name does the same for a name or a setting.
func (c Client) name(text string) string { return shorten(redact.Of(c.Header).Name(text)) }

func shorten(text string) string {
	text = strings.TrimSpace(text)
	if len(text) > maxExcerpt {
		text = strings.ToValidUTF8(text[:maxExcerpt], "") + "..."
	}
	return plain.Line(text)
}
