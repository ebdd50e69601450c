// Package launch starts and stops the engine of `loadline tune`: it fills a
// command's placeholders, runs it with no shell, and leaves nothing running.
// It knows nothing of studies or result folders, so nothing stored can reach it.
package launch

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/plain"
)

// command is a program with its arguments, and the variables that are set for it.
type command struct{ Env, Args []string }

var (
	assignment = regexp.MustCompile(`^[A-Za-z_]\w*=`)
	operator   = regexp.MustCompile(`^(\|[|&]?|&&?|;|[0-9&]?>>?(&[0-9])?|<)(\s|$)`)
)

// split cuts text into words as a shell does, and expands nothing.
// A backslash escapes only a space, a quote or itself, so Windows paths stay whole.
func split(text string) (c command, _ error) {
	text = strings.NewReplacer("\\\r\n", "", "\\\n", "").Replace(text)
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		if found := operator.FindStringSubmatch(text); found != nil {
			return c, fmt.Errorf("--launch runs no shell, so it cannot take %q; put such a command in a script, and launch that", found[1])
		}
		word, rest, err := firstWord(text)
		if err != nil {
			return c, err
		}
		if len(c.Args) == 0 && assignment.MatchString(text) {
			c.Env = append(c.Env, word)
		} else {
			c.Args = append(c.Args, word)
		}
		text = rest
	}
	if len(c.Args) == 0 {
		return c, errors.New("--launch names no program; give the command that starts the engine, such as 'vllm serve MODEL --port {port}'")
	}
	return c, nil
}

func firstWord(text string) (word, rest string, _ error) {
	var out strings.Builder
	var open byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && open != '\'' && i+1 < len(text) && (strings.IndexByte(`"\`, text[i+1]) >= 0 || open == 0 && strings.IndexByte(` '`, text[i+1]) >= 0):
			i++
			out.WriteByte(text[i])
		case open != 0 && c == open:
			open = 0
		case open == 0 && (c == '\'' || c == '"'):
			open = c
		case open == 0 && strings.IndexByte(" \t\r\n", c) >= 0:
			return out.String(), text[i:], nil
		default:
			out.WriteByte(c)
		}
	}
	if open != 0 {
		return "", "", fmt.Errorf("--launch has a %c that is never closed", open)
	}
	return out.String(), "", nil
}

func (c command) words() []string { return slices.Concat(c.Env, c.Args) }

// String is the command as a POSIX shell takes it.
func (c command) String() string {
	var words []string
	for _, variable := range c.Env {
		name, value, _ := strings.Cut(variable, "=")
		words = append(words, name+"="+plain.Quote(value))
	}
	for _, arg := range c.Args {
		words = append(words, plain.Quote(arg))
	}
	return strings.Join(words, " ")
}
