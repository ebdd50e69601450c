package engine

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/loadline/loadline/internal/result"
)

func wantFailure(t *testing.T, err error, words string) {
	t.Helper()
	if result.StateOf(err) != result.Failed || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v (%s); want a FAILED error that says %q", err, result.StateOf(err), words)
	}
}

// everyCall makes each of the client's calls, and returns their results and errors.
func everyCall(ctx context.Context, c Client) (results []any, errs []error) {
	server, inspectErr := c.Inspect(ctx)
	flush, flushErr := c.Flush(ctx)
	_, countErr := c.CountTokens(ctx, "m", "text")
	values, scrapeErr := c.Scrape(ctx)
	return []any{server, flush, values}, []error{inspectErr, flushErr, countErr, scrapeErr, c.Ready(ctx)}
}

func TestAnEngineThatIsDownFailsEveryCall(t *testing.T) {
	refused := func(context.Context, string, string) (net.Conn, error) {
		return nil, &net.OpError{Op: "dial", Err: errors.New("connection refused")}
	}
	for _, engine := range []string{"", "vllm", "sglang", "llamacpp"} {
		_, errs := everyCall(t.Context(), Client{Base: "http://engine", Engine: engine, dial: refused})
		for _, err := range errs {
			wantFailure(t, err, "http://engine cannot be reached")
		}
	}
}

func TestARefusedKeyIsNamed(t *testing.T) {
	for _, status := range []int{401, 403} {
		f := serve(t, "", routes{"*": says(status, "Unauthorized")})
		_, err := f.Inspect(t.Context())
		wantFailure(t, err, "needs an API key")
		f.Header = http.Header{"Authorization": {"Bearer wrong"}}
		_, err = f.Inspect(t.Context())
		wantFailure(t, err, "refused the API key")
	}
}

func TestEveryRequestCarriesTheKeyAndNothingReturnedDoes(t *testing.T) {
	const key = `sk-pre/fix+"0123456789`
	echoes := map[string]func(w http.ResponseWriter, got string){
		"an error": func(w http.ResponseWriter, got string) { http.Error(w, "bad: "+got, http.StatusServiceUnavailable) },
		"a refusal": func(w http.ResponseWriter, got string) {
			http.Error(w, fmt.Sprintf("%q", strings.TrimPrefix(got, "Bearer ")), http.StatusUnauthorized)
		},
		"text that is cut inside the key": func(w http.ResponseWriter, got string) {
			http.Error(w, strings.Repeat("x", maxExcerpt-len("Bearer sk-pre/f"))+got, http.StatusBadRequest)
		},
		"allowed fields": func(w http.ResponseWriter, got string) {
			_, _ = fmt.Fprintf(w, `{"data":[{"id":%[1]q}],"version":%[1]q,"model_path":%[1]q,"total_slots":1}`, "a "+got)
		},
		"a metric": func(w http.ResponseWriter, got string) {
			_, _ = fmt.Fprintf(w, "vllm:num_requests_running %s\n", got[7:])
		},
		"a status line": func(w http.ResponseWriter, got string) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(conn, got+"\r\n\r\n")
			_ = conn.Close()
		},
	}
	for name, echo := range echoes {
		for _, engine := range []string{"", "vllm", "sglang", "llamacpp"} {
			f := serve(t, engine, routes{"*": func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("Authorization") != "Bearer "+key {
					t.Errorf("%s went without the key", r.URL)
				}
				echo(w, "Bearer "+key)
			}})
			f.Header = http.Header{"Authorization": {"Bearer " + key}}
			if all := fmt.Sprint(everyCall(t.Context(), f.Client)); strings.Contains(all, "sk-pre") {
				t.Errorf("%s from %q shows the key: %s", name, engine, all)
			}
		}
	}
}

func TestAModelKeepsANameThatResemblesAHeader(t *testing.T) {
	f := serve(t, "", routes{"GET /v1/models": says(200, `{"data":[{"id":"test-model"}]}`)})
	f.Header = http.Header{"Authorization": {"Bearer test"}, "X-Model": {"test-model"}}
	if server, err := f.Inspect(t.Context()); err != nil || server.Models[0] != "test-model" {
		t.Errorf("got %v, %v", server.Models, err)
	}
}

func TestNoRedirectIsFollowed(t *testing.T) {
	elsewhere := serve(t, "", routes{})
	f := serve(t, "vllm", routes{"*": says(307, "", "Location", elsewhere.Base)})
	everyCall(t.Context(), f.Client)
	if asked, _ := elsewhere.requests(); len(asked) > 0 {
		t.Errorf("followed a redirect to %v", asked)
	}
}

func TestAProxyIsUsedOnlyOnRequest(t *testing.T) {
	for _, asked := range []bool{false, true} {
		transport, err := Client{Proxy: asked}.transport()
		if err != nil || (transport.Proxy != nil) != asked {
			t.Errorf("Proxy %v: got a proxy %v, %v", asked, transport.Proxy != nil, err)
		}
	}
}

func TestAnEndlessReplyIsCutOff(t *testing.T) {
	f := serve(t, "vllm", routes{"*": func(w http.ResponseWriter, _ *http.Request) {
		block := make([]byte, 1<<20)
		for range 1024 {
			if _, err := w.Write(block); err != nil {
				return
			}
		}
	}})
	_, err := f.Scrape(t.Context())
	wantFailure(t, err, "more than 16 MiB")
}

func silence(context.Context, string, string) (net.Conn, error) {
	ours, theirs := net.Pipe()
	go func() { _, _ = io.Copy(io.Discard, theirs) }() // ends when the client closes its side
	return ours, nil
}

func TestASilentServerCostsABoundedWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := Client{Base: "http://engine", Engine: "vllm", dial: silence}
		start := time.Now()
		_, err := c.Inspect(t.Context())
		wantFailure(t, err, "did not answer GET /v1/models within 10s")
		if waited := time.Since(start); waited > 20*time.Second {
			t.Errorf("waited %s", waited)
		}
		if flush, err := c.Flush(t.Context()); err != nil || flush.Verdict != Refused {
			t.Errorf("a flush without an answer gave %+v, %v", flush, err)
		}

		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		if _, err := c.Inspect(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("an interrupt gave %v", err)
		}
	})
}

func TestTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(lists("vllm"))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})

	for _, c := range []Client{{Base: server.URL, RootCAs: ca}, {Base: server.URL, Insecure: true}} {
		if got, err := c.Inspect(t.Context()); err != nil || got.Engine != "vllm" {
			t.Errorf("got %+v, %v", got, err)
		}
	}
	wantFailure(t, Client{Base: server.URL}.Ready(t.Context()), "--insecure")
	plainText := strings.Replace(serve(t, "", routes{}).Base, "http:", "https:", 1)
	wantFailure(t, Client{Base: plainText}.Ready(t.Context()), "use http://")
	if err := (Client{Base: server.URL, RootCAs: []byte("junk")}).Ready(t.Context()); result.StateOf(err) != result.Invalid {
		t.Errorf("a CA file without a certificate gave %v", err)
	}
}
