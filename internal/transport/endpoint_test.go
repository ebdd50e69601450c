package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func post(ctx context.Context, config Config) (text string, err error) {
	e, err := NewEndpoint(config)
	if err != nil {
		return "", err
	}
	err = e.Post(ctx, []byte("ping"), func(r *Reply) error {
		if text, err = readAll(r.body); r.Arrived().Before(r.Sent) {
			return errors.New("the reply is stamped before its request")
		} else if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
	return text, err
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	w.WriteHeader(http.StatusEarlyHints)
	fmt.Fprintf(w, "%s %s %s", r.RequestURI, body, r.Header.Get("Proxy-Authorization"))
}

func TestProxy(t *testing.T) {
	secure := httptest.NewTLSServer(http.HandlerFunc(echo))
	defer secure.Close()
	tunnels := make(chan string, 1)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			echo(w, r)
			return
		}
		tunnels <- r.Header.Get("Proxy-Authorization") + r.Header.Get("Authorization")
		server, err := net.Dial("tcp", r.Host)
		if err != nil {
			return
		}
		defer server.Close()
		client, _, _ := http.NewResponseController(w).Hijack()
		defer client.Close()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go io.Copy(client, server) //nolint:errcheck // ends when either side closes
		_, _ = io.Copy(server, client)
	}))
	defer proxy.Close()
	via, _ := url.Parse(proxy.URL)
	via.User = url.UserPassword("u", "p")

	plain := "http://" + secure.Listener.Addr().String() + "/v1"
	for target, want := range map[string]string{plain: plain + " ping Basic dTpw", secure.URL + "/v1": "/v1 ping "} {
		config := Config{URL: target, Insecure: true, Proxy: http.ProxyURL(via), Header: http.Header{"Authorization": {"key"}}}
		if got, err := post(t.Context(), config); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", target, got, err, want)
		}
	}
	if got := <-tunnels; got != "Basic dTpw" {
		t.Errorf("the tunnel request must carry the proxy's credentials and not the server's: %q", got)
	}
}

func TestPostEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	idle := errors.New("idle")
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.ReadAll(r.Body)
		cancel(idle)
		<-r.Context().Done()
	}))
	defer server.Close()
	if _, err := post(ctx, Config{URL: server.URL}); !errors.Is(err, idle) {
		t.Errorf("got %v", err)
	}
}

func TestBadConfigIsRefusedWithoutRepeatingSecrets(t *testing.T) {
	for _, config := range []Config{
		{URL: "ftp://127.0.0.1"},
		{URL: "http://user:secret@127.0.0.1"},
		{URL: "http://"},
		{URL: "http://127.0.0.1", Header: http.Header{"Authorization": {"secret\r\nX: y"}}},
		{URL: "https://127.0.0.1", RootCAs: []byte("secret")},
	} {
		if _, err := NewEndpoint(config); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%+v: got %v", config, err)
		}
	}
}
