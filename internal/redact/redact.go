// Package redact finds keys in what a user gives, and takes them out of text.
// It knows nothing of where the text goes.
package redact

import (
	"crypto/sha256"
	"fmt"
	"iter"
	"math"
	"regexp"
	"slices"
	"strings"
)

const (
	// Mark stands where a key was.
	Mark = "[redacted]"
	// maskPrefix starts a mark that is safe in a URL, in JSON and in YAML.
	maskPrefix = "REDACTED-"
	// distinctive is the length from which a value is unlikely to turn up in a text by chance.
	distinctive = 8
)

var (
	maskMark = regexp.MustCompile(maskPrefix + `[0-9a-f]{4}`)
	// urlSecrets matches the credentials and the query of a URL, such as a signed one for a model.
	urlSecrets = regexp.MustCompile(`(://)(?:[^/\s]*@)?([^?\s]*)(?:\?\S*)?`)
)

// Text is for anything that is stored or printed. It replaces each key, and any
// stretch of one that is too long to be chance. Placeholders such as "EMPTY" stay.
func (s Secrets) Text(text string) string { return hide(text, s.real, 2*distinctive) }

// Whole is for a server's words, which may quote any header. Call it before
// the text is cut short, so that no head of a key is left.
func (s Secrets) Whole(text string) string {
	return hide(hide(text, s.keys, math.MaxInt), s.others, math.MaxInt)
}

// Parts is Whole, and also replaces any stretch of a key, for text that may already have been cut.
func (s Secrets) Parts(text string) string { return s.Whole(hide(text, s.sent, distinctive)) }

// Name is for a name or a setting, and also cuts the credentials and the query
// from a URL. A placeholder such as "test" is replaced only where it is the whole
// value: a model may be called "test-model".
func (s Secrets) Name(text string) string {
	if slices.Contains(s.keys, text) {
		return Mark
	}
	return urlSecrets.ReplaceAllString(s.Text(text), "$1$2")
}

// Mask replaces each key with a mark that Unmask can undo, given the same key.
// The mark holds 16 bits of its digest: enough to tell a few keys apart, and too few to find one.
func (s Secrets) Mask(text string) string {
	for _, key := range s.real {
		var out strings.Builder
		from := 0
		for at := range occurrences(text, key) {
			if at >= from && !insideNumber(text, at, key) {
				out.WriteString(text[from:at] + maskOf(key))
				from = at + len(key)
			}
		}
		text = out.String() + text[from:]
	}
	return text
}

// Unmask puts back the keys that s has, and leaves the marks of others.
func (s Secrets) Unmask(text string) string {
	return maskMark.ReplaceAllStringFunc(text, func(found string) string {
		if i := slices.IndexFunc(s.real, func(key string) bool { return maskOf(key) == found }); i >= 0 {
			return s.real[i]
		}
		return found
	})
}

// Masked reports whether text holds a mark of Mask.
func Masked(text string) bool { return maskMark.MatchString(text) }

func maskOf(key string) string {
	sum := sha256.Sum256([]byte(key))
	return fmt.Sprintf("%s%x", maskPrefix, sum[:2])
}

// hide replaces every stretch of width bytes of a key, or all of a shorter one.
// It allocates nothing for a text without them, since it runs for every request.
func hide(text string, keys []string, width int) string {
	var hidden []bool
	for _, key := range keys {
		width := min(width, len(key))
		for i := 0; i+width <= len(key) && width <= len(text); i++ {
			for at := range occurrences(text, key[i:i+width]) {
				if insideNumber(text, at, key) {
					continue
				}
				if hidden == nil {
					hidden = make([]bool, len(text))
				}
				for j := range width {
					hidden[at+j] = true
				}
			}
		}
	}
	if hidden == nil {
		return text
	}
	var out strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			out.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			out.WriteString(Mark)
		}
	}
	return out.String()
}

// occurrences yields where part stands in text.
func occurrences(text, part string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := 0; ; at++ {
			next := strings.Index(text[at:], part)
			if at += next; next < 0 || !yield(at) {
				return
			}
		}
	}
}

// insideNumber keeps a short key of digits from changing a figure or a digest: 00000000 is not in 0.100000000.
func insideNumber(text string, at int, key string) bool {
	const digits = "0123456789abcdef"
	if len(key) >= 2*distinctive || strings.Trim(key, digits) != "" {
		return false
	}
	before, after := strings.TrimSuffix(text[:at], "."), strings.TrimPrefix(text[min(at+len(key), len(text)):], ".")
	return before != "" && strings.Contains(digits, before[len(before)-1:]) || after != "" && strings.Contains(digits, after[:1])
}
