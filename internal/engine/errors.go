package engine

import (
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/redact"
	"github.com/loadline/loadline/internal/result"
)

// Kinds of failure that decide what is tried next.
var (
	errTimeout     = errors.New("no answer in time")
	errUnreachable = errors.New("no connection")
)

// endpointError has a kind that does not show in its text, and never wraps an error that may quote the server.
type endpointError struct {
	text string
	kind error
}

func (e endpointError) Error() string { return e.text }
func (e endpointError) Unwrap() error { return e.kind }

func (c Client) failure(kind error, text string) error {
	return &result.Error{State: result.Failed, Err: endpointError{c.Base + " " + text, kind}}
}

// explain turns a transport's error into a cause and a remedy.
func (c Client) explain(request string, err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	cause := c.excerpt(err.Error())
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return c.failure(errUnreachable, "has a certificate that is not trusted ("+cause+"); give its CA certificate, or pass --insecure")
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return c.failure(errUnreachable, "does not speak TLS; use http:// in place of https://")
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
		return c.failure(errUnreachable, "cannot be reached ("+cause+"); check that the engine is running and that the address is right")
	}
	if strings.HasPrefix(err.Error(), "net/http: invalid header") {
		return errors.New("a header or the API key holds a character that HTTP does not allow; look for a stray line break")
	}
	return c.failure(nil, "gave no HTTP answer to "+request+" ("+cause+"); check the port, and whether it needs https://")
}

// describe quotes a reply for an error.
func (c Client) describe(r reply) string {
	text := fmt.Sprintf("%s answered %d", r.request, r.status)
	if words := c.excerpt(string(r.body)); words != "" {
		text += ": " + words
	}
	return text
}

const needsKey, refusedKey = "needs an API key", "refused the API key"

// WantsKey reports whether an error is about the key, which no wait will mend. It goes by the words, which are all that an agent passes on.
func WantsKey(err error) bool {
	return err != nil && (strings.Contains(err.Error(), needsKey) || strings.Contains(err.Error(), refusedKey))
}

func (c Client) keyRefused(r reply) error {
	if !redact.Of(c.Header).HasKey() {
		return c.failure(nil, needsKey+" ("+c.describe(r)+"); set OPENAI_API_KEY, or pass --arm-key")
	}
	return c.failure(nil, refusedKey+" ("+c.describe(r)+"); check OPENAI_API_KEY, --arm-key and --header")
}

func (c Client) notReady(r reply) error {
	return c.failure(nil, "is not ready ("+c.describe(r)+"); wait until the model has loaded, or see the engine's log")
}

// maxExcerpt bounds how much of a server's text is kept.
const maxExcerpt = 400

// secrets are those of the headers and of the query.
func (c Client) secrets() redact.Secrets {
	values, _ := url.ParseQuery(c.Query) // a pair that is malformed is left out
	maps.Copy(values, url.Values(c.Header))
	return redact.Of(http.Header(values))
}

// excerpt makes a server's free text fit to show and to store.
func (c Client) excerpt(text string) string { return shorten(c.secrets().Whole(text)) }

// name does the same for a name or a setting.
func (c Client) name(text string) string { return shorten(c.secrets().Name(text)) }

func shorten(text string) string {
	text = strings.TrimSpace(text)
	if len(text) > maxExcerpt {
		text = strings.ToValidUTF8(text[:maxExcerpt], "") + "..."
	}
	return plain.Line(text)
}
