// Package redact takes the secrets of a request's headers out of what a server
// says back. Servers do quote a key that they refuse. It knows nothing of where
// the text goes.
package redact

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	mark = "[redacted]"
	// distinctive is the length from which a value is unlikely to turn up in a text by chance.
	distinctive = 8
	// shortestKey spares placeholders such as "x", whose removal would mangle every word.
	shortestKey = 4
)

var (
	keyHeader = regexp.MustCompile(`(?i)auth|key|token|secret|password|cookie|credential`)
	// urlSecrets matches the credentials and the query of a URL, such as a signed one for a model.
	urlSecrets = regexp.MustCompile(`(://)(?:[^/\s]*@)?([^?\s]*)(?:\?\S*)?`)
)

// Secrets are the header values that a server might echo. The zero value has
// none. It is safe for concurrent use.
type Secrets struct {
	// sent holds each key as it was sent, and keys every spelling of it.
	sent, keys []string
	// all adds the values of headers whose names do not suggest a key. One may
	// be a model's name, so they are removed only from free text.
	all []string
}

// Of picks the secrets out of a request's headers.
func Of(header http.Header) Secrets {
	var s Secrets
	for name, values := range header {
		for _, value := range values {
			switch {
			case keyHeader.MatchString(name):
				s.sent, s.keys = append(s.sent, lessScheme(value)), append(s.keys, spellings(value)...)
			case len(value) >= distinctive && !strings.EqualFold(name, "Content-Type"):
				s.all = append(s.all, spellings(value)...)
			}
		}
	}
	s.all = append(s.all, s.keys...)
	longestFirst := func(a, b string) int { return cmp.Compare(len(b), len(a)) }
	slices.SortFunc(s.keys, longestFirst)
	slices.SortFunc(s.all, longestFirst)
	return s
}

// lessScheme drops a word such as Bearer.
func lessScheme(value string) string {
	if scheme, key, _ := strings.Cut(value, " "); !strings.Contains(scheme, "=") && len(strings.TrimSpace(key)) >= shortestKey {
		value = key
	}
	return strings.TrimSpace(value)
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

// HasKey reports whether a header holds a key that is more than a placeholder.
func (s Secrets) HasKey() bool { return len(s.keys) > 0 }

// Whole replaces each secret that stands whole in free text. Call it before
// the text is cut short, so that no head of one is left.
func (s Secrets) Whole(text string) string { return replace(text, s.all) }

// Parts is Whole, and also replaces any stretch of a key, for text that may already have been cut.
func (s Secrets) Parts(text string) string {
	var hidden []bool
	for _, key := range s.sent {
		width := min(distinctive, len(key))
		for i := 0; width > 0 && i+width <= len(text); i++ {
			if !strings.Contains(key, text[i:i+width]) {
				continue
			}
			if hidden == nil {
				hidden = make([]bool, len(text))
			}
			for j := range width {
				hidden[i+j] = true
			}
		}
	}
	if hidden == nil {
		return s.Whole(text)
	}
	var out strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			out.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			out.WriteString(mark)
		}
	}
	return s.Whole(out.String())
}

// Name is for a name or a setting, and also cuts the credentials and the query
// from a URL. A short key such as "test" is replaced only where it is the whole
// value: a model may be called "test-model".
func (s Secrets) Name(text string) string {
	if slices.Contains(s.keys, text) {
		return mark
	}
	long := slices.DeleteFunc(slices.Clone(s.keys), func(key string) bool { return len(key) < distinctive })
	return urlSecrets.ReplaceAllString(replace(text, long), "$1$2")
}

// replace allocates nothing for a text without secrets, since it runs for every request.
func replace(text string, secrets []string) string {
	var pairs []string
	for _, secret := range secrets {
		if strings.Contains(text, secret) {
			pairs = append(pairs, secret, mark)
		}
	}
	if pairs == nil {
		return text
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
