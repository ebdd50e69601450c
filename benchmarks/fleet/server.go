//go:build linux

package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"time"
)

const requestIDPrefix = "fleet-"

// server answers at once, and notes when each request of the schedule arrived.
type server struct {
	reply []byte
	// arrived is called for each request of the schedule, one at a time.
	arrived func()

	mu       sync.Mutex
	arrivals []time.Time // by index
	count    int
}

func newServer(requests, outputTokens int, arrived func()) *server {
	reply := strings.Repeat(`data: {"choices":[{"text":" a"}]}`+"\n\n", outputTokens) +
		`data: {"choices":[{"text":"","finish_reason":"length"}],"usage":{"prompt_tokens":16,"completion_tokens":` + strconv.Itoa(outputTokens) + "}}\n\ndata: [DONE]\n\n"
	return &server{reply: []byte(reply), arrived: arrived, arrivals: make([]time.Time, requests)}
}

type connKey struct{}

func (s *server) start() (*httptest.Server, error) {
	engine := httptest.NewUnstartedServer(s)
	listener, err := newStampingListener(engine.Listener)
	if err != nil {
		return nil, err
	}
	engine.Listener = listener
	engine.Config.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, conn)
	}
	engine.Start()
	return engine, nil
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	arrived := time.Unix(0, r.Context().Value(connKey{}).(*stampingConn).arrived.Load())
	if r.URL.Path != "/v1/completions" {
		http.NotFound(w, r)
		return
	}
	if index, err := strconv.Atoi(strings.TrimPrefix(r.Header.Get("X-Request-Id"), requestIDPrefix)); err == nil && index >= 0 && index < len(s.arrivals) {
		s.mu.Lock()
		s.arrivals[index] = arrived
		s.count++
		s.arrived()
		s.mu.Unlock()
	}
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Content-Length", strconv.Itoa(len(s.reply)))
	_, _ = w.Write(s.reply)
}
