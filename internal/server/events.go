package server

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/loadline/loadline/internal/jsonio"
)

const (
	mostViews = 500
	// keepAlive keeps proxies from closing a quiet stream, and lets a client tell it from a dead one.
	keepAlive = 15 * time.Second
)

// getEvents streams a run until it is done.
func (s *Server) getEvents(w http.ResponseWriter, r *http.Request) error {
	j := s.job(r.PathValue("id"))
	if j == nil {
		run, err := s.lookUp(r.Context(), r.PathValue("id"))
		if err != nil {
			return err
		}
		j = s.newJob(run, ticket{})
	}
	defer s.views.Add(-1)
	if s.views.Add(1) > mostViews {
		return failf(http.StatusServiceUnavailable, "%d live views are already open; close some", mostViews)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // nginx would hold the events back
	var v viewer
	v.lines, _ = strconv.Atoi(r.Header.Get("Last-Event-ID"))
	for control := http.NewResponseController(w); ; {
		s.mu.Lock()
		run, now := j.run, j.live
		s.mu.Unlock()
		// A viewer that stops reading is dropped, and holds nothing up meanwhile.
		_ = control.SetWriteDeadline(time.Now().Add(2 * keepAlive))
		if _, err := w.Write(v.news(run, now)); errors.Join(err, control.Flush()) != nil || run.Done {
			return nil
		}
		select {
		case <-now.changed:
		case <-time.After(keepAlive):
		case <-r.Context().Done():
			return nil
		}
	}
}

// viewer remembers what one stream has been sent.
type viewer struct {
	lines    int
	run      []byte
	progress *Progress
	figures  *figures
}

// news are the events that bring a viewer up to date, or a comment.
func (v *viewer) news(run Run, now live) []byte {
	var out bytes.Buffer
	event := func(head string, value any) {
		data, _ := jsonio.Marshal(value) // a report's figures were stored as JSON too
		fmt.Fprintf(&out, "event: %s\ndata: %s\n\n", head, data)
	}
	for v.lines = min(max(v.lines, 0), len(now.lines)); v.lines < len(now.lines); v.lines++ {
		event("line\nid: "+strconv.Itoa(v.lines+1), map[string]string{"text": now.lines[v.lines]})
	}
	if now.figures != v.figures {
		v.figures = now.figures
		event("figures", v.figures)
	}
	bare := run
	bare.Progress = nil
	if data, _ := jsonio.Marshal(bare); !bytes.Equal(data, v.run) {
		v.run = data
		event("run", run)
	}
	if run.Progress != nil && run.Progress != v.progress {
		v.progress = run.Progress
		event("progress", v.progress)
	}
	if out.Len() == 0 {
		return []byte(":\n\n")
	}
	return out.Bytes()
}
