package redact

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// shortestKey spares placeholders such as "x", whose removal would mangle every word.
const shortestKey = 4

var (
	keyHeader = regexp.MustCompile(`(?i)auth|key|token|secret|password|cookie|credential`)
	// placeholder is what people type for a server that needs no key. It is often an engine's name, too.
	placeholder = regexp.MustCompile(`^([A-Za-z]{1,7}|[0-9]{1,7}|lm-studio)$`)

	userinfo = regexp.MustCompile(`://([^/\s"'\\]+)@`)
	query    = regexp.MustCompile(`\?[^\s"'<>\\#]+`)
	keyParam = regexp.MustCompile(`(?i)^(code|sig|auth|.*(key|token|secret|password|signature|credential))$`)
	// keyField is narrower than keyParam, since bodies have fields such as stop_token. It passes over $VARIABLE and <words>.
	keyField = regexp.MustCompile(`(?i)(?:--api-key\s+|(?:api[-_]?key|(?:access|api|auth|hf)[-_]?token|secret(?:[-_]?key)?|password|authorization)` +
		`[\\"']*\s*[=:]\s*)[\\"']*(?:(?:Bearer|Basic) )?([^\s\\"'$<{[-][^\s\\"',&}]*)`)
	percentEscape = regexp.MustCompile(`%[0-9A-F]{2}`)
)

// Secrets are keys, in every spelling that they may be given back in. The zero
// value has none. It is safe for concurrent use.
type Secrets struct {
	// sent holds each key as it was given, keys every spelling, and real those that are no placeholder's, longest first.
	sent, keys, real []string
	// others are the values of headers whose names do not suggest a key. One may
	// be a model's name, so they are removed only from a server's words.
	others []string
}

// Of picks the secrets out of requests' headers.
func Of(headers ...http.Header) Secrets {
	var s Secrets
	for _, header := range headers {
		for name, values := range header {
			for _, value := range values {
				switch value = strings.TrimSpace(value); {
				case keyHeader.MatchString(name):
					s = s.withHeaderValue(value)
				case len(value) >= distinctive && !strings.EqualFold(name, "Content-Type"):
					s.others = append(s.others, spellings(value)...)
				}
			}
		}
	}
	return s
}

// withHeaderValue looks past a word such as Bearer, and into cookies and Basic credentials.
func (s Secrets) withHeaderValue(value string) Secrets {
	scheme, key, _ := strings.Cut(value, " ")
	if key = strings.TrimSpace(key); strings.Contains(scheme, "=") || len(key) < shortestKey {
		s = s.add(value)
		cookies, _ := http.ParseCookie(value)
		for _, cookie := range cookies {
			if len(cookie.Value) >= distinctive {
				s = s.add(cookie.Value)
			}
		}
		return s
	}
	if pair, err := base64.StdEncoding.DecodeString(key); err == nil && strings.EqualFold(scheme, "Basic") {
		_, password, _ := strings.Cut(string(pair), ":")
		s = s.add(password)
	}
	return s.add(key)
}

// With adds what is named as a key in the texts, which may be flags, JSON or YAML:
// a URL's password, a parameter such as ?api_key=, or a field such as "hf_token".
func (s Secrets) With(texts ...string) Secrets {
	for _, text := range texts {
		s = s.withURLs(text)
		for _, found := range keyField.FindAllStringSubmatch(text, -1) {
			s = s.add(found[1])
		}
	}
	return s
}

func (s Secrets) withURLs(text string) Secrets {
	add := func(value, inContext string) {
		if len(value) < shortestKey || placeholder.MatchString(value) {
			value = inContext
		}
		plain, _ := url.QueryUnescape(value)
		s = s.add(value).add(plain)
	}
	for _, found := range userinfo.FindAllStringSubmatch(text, -1) {
		add(found[1][strings.Index(found[1], ":")+1:], found[1]+"@")
	}
	for _, found := range query.FindAllString(strings.ReplaceAll(text, `\u0026`, "&"), -1) {
		for param := range strings.FieldsFuncSeq(found, func(r rune) bool { return strings.ContainsRune("?&,", r) }) {
			if name, value, _ := strings.Cut(param, "="); value != "" && keyParam.MatchString(name) {
				add(value, param)
			}
		}
	}
	return s
}

func (s Secrets) add(key string) Secrets {
	if len(key) < shortestKey || Masked(key) || strings.Contains(key, Mark) || slices.Contains(s.sent, key) {
		return s
	}
	all := spellings(key)
	s.sent, s.keys = append(slices.Clip(s.sent), key), slices.Concat(s.keys, all)
	if !placeholder.MatchString(key) {
		s.real = slices.Concat(s.real, all)
		slices.SortStableFunc(s.real, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	}
	return s
}

// HasKey reports whether there is a key of more than a few letters.
func (s Secrets) HasKey() bool { return len(s.keys) > 0 }

// spellings lists a key as it is, in base64, and escaped once or twice for JSON, a URL or a page.
func spellings(key string) []string {
	all := []string{key}
	for range 2 {
		for _, text := range all {
			quoted := strconv.Quote(text)
			quoted = quoted[1 : len(quoted)-1]
			forPage, _ := json.Marshal(text) // a string cannot fail
			inQuery := url.QueryEscape(text)
			all = append(all, quoted, strings.ReplaceAll(quoted, "/", `\/`), string(forPage[1:len(forPage)-1]), html.EscapeString(text),
				inQuery, percentEscape.ReplaceAllStringFunc(inQuery, strings.ToLower), url.PathEscape(text))
		}
		slices.Sort(all)
		all = slices.Compact(all)
	}
	return append(all, base64.RawStdEncoding.EncodeToString([]byte(key)))
}
