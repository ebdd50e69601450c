package transport

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/net/http/httpguts"
)

// Config says where requests go, and how.
type Config struct {
	URL      string
	Header   http.Header
	RootCAs  []byte // PEM, in place of the system's
	Insecure bool
	// Proxy chooses a proxy, as in http.Transport; nil for none.
	Proxy func(*http.Request) (*url.URL, error)
	// Sources are local addresses, used in turn.
	Sources []netip.Addr
}

// Endpoint is a checked Config. It is safe for concurrent use.
type Endpoint struct {
	head    []byte // the request line and the fixed headers
	ownID   bool   // the fixed headers hold a request id
	address string // what to dial: the server or its proxy
	tunnel  []byte // the CONNECT request, if one is needed
	tls     *tls.Config
	sources []netip.Addr
	dials   atomic.Uint64
	// resolved is the address that answered last, so that a dial does not wait for DNS.
	resolved atomic.Pointer[string]
}

// NewEndpoint checks config. It does not touch the network.
func NewEndpoint(config Config) (*Endpoint, error) {
	target, err := url.Parse(config.URL)
	if err != nil || target.Scheme != "http" && target.Scheme != "https" || target.Hostname() == "" || target.User != nil {
		// The URL may hold a password, so it is not repeated.
		return nil, errors.New("a target must be an http:// or https:// URL with a host and without credentials")
	}
	e := &Endpoint{address: hostPort(target), sources: config.Sources}
	if target.Scheme == "https" {
		if e.tls, err = tlsConfig(config, target.Hostname()); err != nil {
			return nil, err
		}
	}
	header, err := headers(config.Header, target.Host)
	if err != nil {
		return nil, err
	}
	e.ownID = header.Get("X-Request-Id") != ""
	path := target.RequestURI()
	if config.Proxy != nil {
		proxy, err := config.Proxy(&http.Request{URL: target})
		if err != nil || proxy != nil && proxy.Scheme != "http" {
			return nil, errors.New("the proxy variables must name an http:// proxy")
		}
		if proxy != nil {
			path = e.viaProxy(proxy, target, header)
		}
	}
	e.head = requestHead(http.MethodPost, path, header)
	return e, nil
}

// viaProxy routes the endpoint through proxy, and returns what its request line must name.
func (e *Endpoint) viaProxy(proxy, target *url.URL, header http.Header) (path string) {
	if e.tls != nil {
		header = http.Header{"Host": {e.address}}
	}
	if proxy.User != nil {
		password, _ := proxy.User.Password()
		header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(proxy.User.Username()+":"+password)))
	}
	server := e.address
	e.address = hostPort(proxy)
	if e.tls == nil {
		return "http://" + target.Host + target.RequestURI()
	}
	e.tunnel = append(requestHead(http.MethodConnect, server, header), "\r\n"...)
	return target.RequestURI()
}

func hostPort(u *url.URL) string {
	switch {
	case u.Port() != "":
		return u.Host
	case u.Scheme == "https":
		return net.JoinHostPort(u.Hostname(), "443")
	}
	return net.JoinHostPort(u.Hostname(), "80")
}

func tlsConfig(config Config, host string) (*tls.Config, error) {
	c := &tls.Config{
		ServerName:         host,
		InsecureSkipVerify: config.Insecure,
		NextProtos:         []string{"http/1.1"},
		ClientSessionCache: tls.NewLRUClientSessionCache(1),
		// One record for a request, not one for each packet.
		DynamicRecordSizingDisabled: true,
	}
	if len(config.RootCAs) > 0 {
		if c.RootCAs = x509.NewCertPool(); !c.RootCAs.AppendCertsFromPEM(config.RootCAs) {
			return nil, errors.New("the trusted certificates hold no PEM certificate")
		}
	}
	return c, nil
}

func headers(given http.Header, host string) (http.Header, error) {
	header := http.Header{}
	for name, values := range given {
		for _, value := range values {
			if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
				return nil, fmt.Errorf("header %q has a name or a value that HTTP does not allow", name)
			}
			header.Add(name, value)
		}
	}
	for name, value := range map[string]string{
		"Host": host, "User-Agent": "loadline", "Content-Type": "application/json", "Accept": "text/event-stream",
	} {
		if header.Get(name) == "" {
			header.Set(name, value)
		}
	}
	header.Del("Content-Length")
	header.Del("Transfer-Encoding")
	header.Set("Accept-Encoding", "identity")
	return header, nil
}

func requestHead(method, path string, header http.Header) []byte {
	var head bytes.Buffer
	fmt.Fprintf(&head, "%s %s HTTP/1.1\r\n", method, strings.ReplaceAll(path, " ", "%20"))
	_ = header.Write(&head) // a buffer cannot fail
	return head.Bytes()
}

// Encode writes a whole request over buffer, and returns it. id is its x-request-id, or "" for none, and must be a valid header value.
// Each of headers is a valid line, such as "X-Session-Id: 7".
func (e *Endpoint) Encode(buffer, body []byte, id string, headers ...string) []byte {
	request := append(slices.Grow(buffer[:0], len(e.head)+len(id)+len(body)+64+128*len(headers)), e.head...)
	for _, line := range headers {
		request = append(append(request, line...), "\r\n"...)
	}
	if id != "" && !e.ownID {
		request = append(append(append(request, "X-Request-Id: "...), id...), "\r\n"...)
	}
	request = strconv.AppendInt(append(request, "Content-Length: "...), int64(len(body)), 10)
	return append(append(request, "\r\n\r\n"...), body...)
}
