package server

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"syscall"

	"github.com/loadline/loadline/internal/jsonio"
)

// route answers a request, or returns what to refuse it with.
type route func(http.ResponseWriter, *http.Request) error

func (s *Server) routes() map[string]route {
	return map[string]route{
		"GET /healthz":                  func(w http.ResponseWriter, _ *http.Request) error { _, err := fmt.Fprintln(w, "ok"); return err },
		"GET /metrics":                  s.metrics(),
		"POST /api/v1/session":          s.postSession,
		"GET /api/v1/session":           s.getSession,
		"DELETE /api/v1/session":        s.deleteSession,
		"GET /api/v1/runs":              s.getRuns,
		"POST /api/v1/runs":             s.postRun,
		"GET /api/v1/runs/{id}":         s.getRun,
		"GET /api/v1/runs/{id}/events":  s.getEvents,
		"POST /api/v1/runs/{id}/cancel": s.postCancel,
		"POST /api/v1/runs/{id}/keys":   s.postKeys,
		"GET /api/v1/runs/{id}/report":  s.getReport,
		"GET /api/v1/runs/{id}/folder":  s.getFolder,
		"POST /api/v1/folders":          s.postFolder,
		"GET /api/v1/form":              s.getForm,
		"POST /api/v1/form":             s.postForm,
		"POST /api/v1/form/check":       s.postCheck,
		"GET /api/v1/compare":           s.getComparison,
		"GET /api/v1/engines":           s.getEngines,
		"GET /api/v1/engines/capacity":  s.getCapacities,
		"GET /api/v1/agents":            s.getAgents,
	}
}

func isPage(r *http.Request) bool {
	return !strings.HasPrefix(r.URL.Path, "/api/") && r.URL.Path != "/metrics"
}

func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	for pattern, answer := range s.routes() {
		mux.Handle(pattern, answer)
	}
	mux.Handle("/", route(func(w http.ResponseWriter, r *http.Request) error {
		if !isPage(r) || r.Method != http.MethodGet && r.Method != http.MethodHead {
			return failf(http.StatusNotFound, "there is no route %s %.100q", r.Method, r.URL.Path)
		}
		servePage(w, r, s.role(r) != "")
		return nil
	}))
	return route(func(w http.ResponseWriter, r *http.Request) error {
		for name, value := range map[string]string{
			"Content-Security-Policy": reportPolicy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin",
			"Cache-Control": "no-store", "Cross-Origin-Resource-Policy": "same-origin",
		} {
			w.Header().Set(name, value)
		}
		if err := s.admit(w, r); err != nil {
			return err
		}
		r.Body = http.MaxBytesReader(w, r.Body, s.config.MaxUpload)
		mux.ServeHTTP(w, r)
		return nil
	})
}

func (answer route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := answer(w, r)
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		err = failf(http.StatusRequestEntityTooLarge, "the upload is past the limit of %d MiB; raise the service's --max-upload", tooLarge.Limit>>20)
	}
	if err != nil {
		_ = reply(w, statusOf(err), refusal{err.Error()})
	}
}

// refusal is the body of an error.
type refusal struct {
	Error string `json:"error"`
}

// failure is an error with its HTTP status.
type failure struct {
	status int
	error
}

func (f failure) Unwrap() error { return f.error }

func failf(status int, format string, args ...any) error {
	return failure{status, fmt.Errorf(format, args...)}
}

// statusOf takes an error for the client's fault unless it says otherwise.
func statusOf(err error) int {
	if f, ok := errors.AsType[failure](err); ok {
		return f.status
	}
	if errors.Is(err, syscall.ENOSPC) {
		return http.StatusInsufficientStorage
	}
	if errors.Is(err, fs.ErrPermission) {
		return http.StatusInternalServerError
	}
	return http.StatusBadRequest
}

func reply(w http.ResponseWriter, status int, v any) error {
	data, err := jsonio.Marshal(v)
	if err != nil {
		return failure{http.StatusInternalServerError, err}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(data, '\n')) // the client has gone
	return nil
}
