// Package plain makes text fit for people to read. It keeps text from users and
// servers from acting on a terminal, and words counts and lists. It knows no figure by name.
package plain

import (
	"strings"
	"unicode"
)

// Line returns text on one line, with control and direction characters made harmless.
func Line(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\r' || r == '\t':
			return ' '
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// Lines is Line for text whose line breaks are loadline's own.
func Lines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Line(line)
	}
	return strings.Join(lines, "\n")
}
