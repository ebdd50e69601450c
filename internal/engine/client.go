package engine

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/spec"
)

// ErrUnsupported says that the server has no route for what was asked.
var ErrUnsupported = errors.New("the server has no route for this")

// Limits on one exchange, so that no server can stall a run or fill its memory.
const (
	maxReplyBytes  = 16 << 20
	maxHeaderBytes = 1 << 20
	quickTimeout   = 10 * time.Second
	// slowTimeout is for work: erasing a busy slot, tokenizing a long prompt, listing an environment.
	slowTimeout = time.Minute
)

// Client talks to one endpoint about everything but generation. Nothing that it
// returns holds a key from Header. It keeps no connection open between calls.
type Client struct {
	// Base is an address from ParseBaseURL.
	Base string
	// Query goes with every request.
	Query string
	// Engine names the dialect. If it is "", each call that needs one detects it.
	Engine string
	Header http.Header
	// RootCAs holds PEM certificates to trust in place of the system's.
	RootCAs []byte
	// Insecure skips the check of the certificate. Proxy honours the proxy variables.
	Insecure, Proxy bool

	// MetricsURLs and FlushURLs, from ParseURL, name the engines behind a gateway at Base.
	MetricsURLs, FlushURLs []string

	// foreign says that Header was meant for another host, and so is sent only if this one demands a key.
	foreign bool
	// dial and resolver replace the network in tests.
	dial     func(ctx context.Context, network, address string) (net.Conn, error)
	resolver func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// behind returns a client for the host of one of the URLs behind a gateway, and that URL's path.
func (c Client) behind(address string) (_ Client, path string) {
	gateway, _ := spec.SplitOrigin(c.Base)
	address, c.Query, _ = strings.Cut(address, "?")
	c.Base, path = spec.SplitOrigin(address)
	c.Engine, c.MetricsURLs, c.FlushURLs, c.foreign = "", nil, nil, c.Base != gateway
	return c, path
}

// reply is a whole answer to one request.
type reply struct {
	request string // such as "GET /health"
	status  int
	header  http.Header
	body    []byte
}

func (r reply) ok() bool { return r.status == http.StatusOK }

// absent reports whether the reply means that there is no such route. A
// redirect counts, since none is followed.
func (r reply) absent() bool {
	return r.status == http.StatusNotFound || r.status == http.StatusMethodNotAllowed ||
		r.status == http.StatusNotImplemented || r.status/100 == 3
}

func (r reply) denied() bool {
	return r.status == http.StatusUnauthorized || r.status == http.StatusForbidden
}

// unavailable reports whether the engine, or a gateway on its behalf, says that it cannot serve.
func (r reply) unavailable() bool {
	return r.status == http.StatusBadGateway || r.status == http.StatusServiceUnavailable ||
		r.status == http.StatusGatewayTimeout
}

// decode reports whether the reply is a success whose JSON fits v.
func (r reply) decode(v any) bool { return r.ok() && jsonio.Unmarshal(r.body, v) == nil }

func (c Client) get(ctx context.Context, route string) (reply, error) {
	return c.exchange(ctx, http.MethodGet, route, nil, quickTimeout)
}

// exchange makes one request on a connection of its own, and repeats it only to add a key.
func (c Client) exchange(ctx context.Context, method, route string, body []byte, timeout time.Duration) (reply, error) {
	if c.foreign {
		keyless := c
		keyless.Header, keyless.foreign = nil, false
		if answer, err := keyless.exchange(ctx, method, route, body, timeout); !answer.denied() {
			return answer, err
		}
	}
	answer := reply{request: method + " " + route}
	transport, err := c.transport()
	if err != nil {
		return answer, err
	}
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(bounded, method, c.Base+spec.WithQuery(route, c.Query), bytes.NewReader(body))
	if err != nil {
		return answer, errors.New("the base URL is malformed; give one such as http://127.0.0.1:8000")
	}
	c.setHeaders(request, body != nil)

	response, err := transport.RoundTrip(request) // unlike http.Client, this follows no redirect
	if err == nil {
		defer response.Body.Close()
		answer.body, err = io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return answer, context.Cause(ctx)
	case err != nil && bounded.Err() != nil:
		return answer, c.failure(errTimeout, fmt.Sprintf("did not answer %s within %s; check that the engine is running and idle", answer.request, timeout))
	case err != nil:
		return answer, c.explain(answer.request, err)
	case len(answer.body) > maxReplyBytes:
		return reply{request: answer.request}, c.failure(nil, fmt.Sprintf("answered %s with more than %d MiB; check that it is an LLM server", answer.request, maxReplyBytes>>20))
	}
	answer.status, answer.header = response.StatusCode, response.Header
	return answer, nil
}

func (c Client) setHeaders(request *http.Request, hasBody bool) {
	request.Header.Set("User-Agent", "loadline")
	for name, values := range c.Header {
		request.Header[http.CanonicalHeaderKey(name)] = values
	}
	if hasBody {
		request.Header.Set("Content-Type", "application/json")
	}
	// These may have been meant for the load's streams, and would spoil the replies read here.
	request.Header.Del("Accept")
	request.Header.Del("Accept-Encoding")
	if host := request.Header.Get("Host"); host != "" && !c.foreign {
		request.Host = host
	}
}

func (c Client) transport() (*http.Transport, error) {
	transport := &http.Transport{
		DialContext:            c.dial,
		DisableKeepAlives:      true,
		DisableCompression:     true,
		MaxResponseHeaderBytes: maxHeaderBytes,
		TLSHandshakeTimeout:    quickTimeout,
		TLSClientConfig:        &tls.Config{InsecureSkipVerify: c.Insecure},
	}
	if c.Proxy {
		transport.Proxy = http.ProxyFromEnvironment
	}
	if len(c.RootCAs) > 0 {
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(c.RootCAs) {
			return nil, errors.New("the CA file holds no certificate; give one in PEM form")
		}
	}
	return transport, nil
}
