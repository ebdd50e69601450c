//go:build linux

package main

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	requestIDPrefix = "fleet-"
	outputTokens    = 32
)

// server answers at once, and notes when each request of the schedule reached its handler.
type server struct {
	reply []byte
	// edge is called when the first request arrives, and again when the last does.
	edge func()

	mu       sync.Mutex
	arrivals []time.Time // by index
	count    int
}

func newServer(requests int, edge func()) *server {
	reply := strings.Repeat(`data: {"choices":[{"text":" a"}]}`+"\n\n", outputTokens) +
		`data: {"choices":[{"text":"","finish_reason":"length"}],"usage":{"prompt_tokens":16,"completion_tokens":` + strconv.Itoa(outputTokens) + "}}\n\ndata: [DONE]\n\n"
	return &server{reply: []byte(reply), edge: edge, arrivals: make([]time.Time, requests)}
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	now := time.Now()
	if r.URL.Path != "/v1/completions" {
		http.NotFound(w, r)
		return
	}
	if index, err := strconv.Atoi(strings.TrimPrefix(r.Header.Get("X-Request-Id"), requestIDPrefix)); err == nil && index >= 0 && index < len(s.arrivals) {
		s.mu.Lock()
		s.arrivals[index] = now
		if s.count++; s.count == 1 || s.count == len(s.arrivals) {
			s.edge()
		}
		s.mu.Unlock()
	}
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Content-Length", strconv.Itoa(len(s.reply)))
	_, _ = w.Write(s.reply)
}
