package dialect

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/plain"
)

const (
	redacted = "[redacted]"
	// maxExcerpt bounds how much of a server's text is kept.
	maxExcerpt = 400
	// distinctive is the length from which a value is unlikely to turn up in a name by chance.
	distinctive = 8
	// shortestKey spares placeholders such as "x", whose removal would mangle every word.
	shortestKey = 4
)

var (
	keyHeader = regexp.MustCompile(`(?i)auth|key|token|secret|password|cookie|credential`)
	// urlSecrets matches the credentials and the query of a URL, such as a signed one for a model.
	urlSecrets = regexp.MustCompile(`(://)(?:[^/\s]*@)?([^?\s]*)(?:\?\S*)?`)
)

// secrets are the header values that a server might echo, in every spelling.
type secrets struct {
	keys []string
	// others come from headers whose names do not suggest a key. One may be a
	// model's name, so they are removed only from free text.
	others []string
}

func (c Client) secrets() secrets {
	var s secrets
	for name, values := range c.Header {
		for _, value := range values {
			switch {
			case keyHeader.MatchString(name):
				s.keys = append(s.keys, spellings(value)...)
			case len(value) >= distinctive && !strings.EqualFold(name, "Content-Type"):
				s.others = append(s.others, spellings(value)...)
			}
		}
	}
	return s
}

// spellings lists the secret parts of a header value as a server might print them.
func spellings(value string) []string {
	parts := []string{strings.TrimSpace(value)}
	if scheme, key, found := strings.Cut(parts[0], " "); found {
		key = strings.TrimSpace(key)
		parts = append(parts, key)
		if pair, err := base64.StdEncoding.DecodeString(key); err == nil && strings.EqualFold(scheme, "Basic") {
			_, password, _ := strings.Cut(string(pair), ":")
			parts = append(parts, password)
		}
	}
	var all []string
	for _, part := range parts {
		if len(part) < shortestKey {
			continue
		}
		quoted := strconv.Quote(part)
		quoted = quoted[1 : len(quoted)-1]
		all = append(all, part, quoted, strings.ReplaceAll(quoted, "/", `\/`), url.QueryEscape(part))
	}
	return all
}

// Redactor returns a function that removes the keys in Header from a server's
// words. It is safe for concurrent use.
func (c Client) Redactor() func(text string) string {
	s := c.secrets()
	return remover(slices.Concat(s.keys, s.others))
}

// excerpt makes a server's free text fit to show and to store. Keys go before
// the text is cut short, so that no head of one is left.
func (s secrets) excerpt(text string) string {
	return shorten(remover(slices.Concat(s.keys, s.others))(text))
}

// value does the same for a name or a setting. A short key such as "test" is
// removed only where it is the whole value: a model may be called "test-model".
func (s secrets) value(text string) string {
	if slices.Contains(s.keys, text) {
		return redacted
	}
	long := slices.DeleteFunc(slices.Clone(s.keys), func(key string) bool { return len(key) < distinctive })
	return shorten(urlSecrets.ReplaceAllString(remover(long)(text), "$1$2"))
}

// remover replaces each secret, the longest first. It reorders secrets.
func remover(secrets []string) func(string) string {
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range secrets {
		pairs = append(pairs, secret, redacted)
	}
	return strings.NewReplacer(pairs...).Replace
}

func shorten(text string) string {
	text = strings.TrimSpace(text)
	if len(text) > maxExcerpt {
		text = strings.ToValidUTF8(text[:maxExcerpt], "") + "..."
	}
	return plain.Line(text)
}
