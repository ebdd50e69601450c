package spec

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// ParseBaseURL checks a server's address and drops a trailing "/" or "/v1".
// Its errors never quote the address, which may hold a key.
func ParseBaseURL(raw string) (string, error) {
	const example = "such as http://127.0.0.1:8000"
	switch {
	case strings.ContainsAny(raw, "?#"):
		return "", errors.New("the base URL has a query or a fragment; remove it, and pass any key in OPENAI_API_KEY or with --header")
	case strings.ContainsFunc(raw, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }):
		return "", fmt.Errorf("the base URL has a space or a control character; give one address, %s", example)
	}
	u, err := url.Parse(raw)
	switch {
	case strings.Contains(raw, "@") && (err != nil || u.User != nil || u.Host == ""):
		return "", errors.New("the base URL has credentials in it; remove them, and pass the key in OPENAI_API_KEY or with --header")
	case !hasScheme(raw, "http://") && !hasScheme(raw, "https://"):
		return "", fmt.Errorf("the base URL must begin with http:// or https://, %s", example)
	case err != nil:
		return "", fmt.Errorf("the base URL has a malformed host, port or path; give one %s", example)
	case u.Hostname() == "":
		return "", fmt.Errorf("the base URL has no host; give one %s", example)
	case strings.Contains(u.Hostname(), ":") && !strings.HasPrefix(u.Host, "["):
		return "", errors.New("the base URL has an IPv6 address without brackets; write it like http://[::1]:8000")
	}
	if u.Port() != "" || strings.HasSuffix(u.Host, ":") {
		if port, err := strconv.ParseUint(u.Port(), 10, 16); err != nil || port == 0 {
			return "", errors.New("the base URL's port must be from 1 to 65535")
		}
	}
	base := strings.TrimRight(u.EscapedPath(), "/")
	for _, route := range []string{"/v1/completions", "/v1/chat/completions"} {
		if strings.HasSuffix(base, route) {
			return "", fmt.Errorf("the base URL ends with the route %s; remove that, and choose the route with --endpoint", route)
		}
	}
	origin := url.URL{Scheme: u.Scheme, Host: u.Host}
	return origin.String() + strings.TrimRight(strings.TrimSuffix(base, "/v1"), "/"), nil
}

func hasScheme(raw, scheme string) bool { return strings.HasPrefix(strings.ToLower(raw), scheme) }

// ParseURL is ParseBaseURL for an address that may have a query, which it keeps.
func ParseURL(raw string) (string, error) {
	address, query, _ := strings.Cut(raw, "?")
	if strings.ContainsFunc(query, func(r rune) bool { return r == '#' || unicode.IsSpace(r) || unicode.IsControl(r) }) {
		return "", errors.New(`the URL's query has a space, a control character or a "#"; write it with percent signs, as in %20`)
	}
	base, err := ParseBaseURL(address)
	if err != nil {
		return "", err
	}
	return WithQuery(base, query), nil
}

// ParseURLs reads addresses with commas between them. An empty list has none.
func ParseURLs(list string) (addresses []string, err error) {
	for raw := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		address, err := ParseURL(strings.TrimSpace(raw))
		if err != nil {
			return nil, err
		}
		if !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses, nil
}

// WithQuery adds a query, which may be empty, to an address or a route that may have one already.
func WithQuery(address, query string) string {
	switch {
	case query == "":
		return address
	case strings.Contains(address, "?"):
		return address + "&" + query
	}
	return address + "?" + query
}

// SplitOrigin cuts an address from ParseBaseURL before its path.
func SplitOrigin(base string) (origin, path string) {
	_, rest, _ := strings.Cut(base, "://")
	if i := strings.IndexByte(rest, '/'); i >= 0 {
		path = rest[i:]
	}
	return strings.TrimSuffix(base, path), path
}
