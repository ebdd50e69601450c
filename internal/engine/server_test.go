package engine

import (
	"bufio"
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// routes maps "METHOD /path" to its handler. "*" takes the rest, which otherwise get 404.
type routes map[string]http.HandlerFunc

// fake is a scripted server that remembers what it was asked.
type fake struct {
	Client
	mu     sync.Mutex
	asked  []string
	bodies []string
}

func serve(t *testing.T, engine string, handlers routes) *fake {
	t.Helper()
	f := &fake{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		f.mu.Lock()
		f.asked, f.bodies = append(f.asked, r.Method+" "+r.URL.RequestURI()), append(f.bodies, string(body))
		f.mu.Unlock()
		for _, key := range []string{r.Method + " " + r.URL.Path, "*"} {
			if handler := handlers[key]; handler != nil {
				handler(w, r)
				return
			}
		}
		http.NotFound(w, r)
	}))
	t.Cleanup(server.Close)
	f.Client = Client{Base: server.URL, Engine: engine}
	return f
}

func (f *fake) requests() (lines, bodies []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.asked), slices.Clone(f.bodies)
}

// says answers with a status, a body and pairs of header names and values.
func says(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func hangsUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func lists(owner string) http.HandlerFunc {
	return says(200, `{"object":"list","data":[{"id":"m","owned_by":"`+owner+`","max_model_len":4096}]}`)
}

// captured answers as a real engine did.
func captured(t *testing.T, name string) http.HandlerFunc {
	t.Helper()
	raw, err := os.ReadFile(filepath.Join("testdata", name+".http"))
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(raw)), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	status, header := response.StatusCode, response.Header
	return func(w http.ResponseWriter, _ *http.Request) {
		maps.Copy(w.Header(), header)
		w.WriteHeader(status)
		_, _ = w.Write(body)
	}
}
