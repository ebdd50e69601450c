package server

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/result"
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

// List is a page of runs. Total counts all that match.
type List struct {
	Runs  []Run `json:"runs"`
	Total int   `json:"total"`
}

func (s *Server) getRuns(w http.ResponseWriter, r *http.Request) error {
	f, err := parseFilter(r.URL.Query())
	if err != nil {
		return err
	}
	runs, err1 := s.index.find(r.Context(), f)
	total, err2 := s.index.count(r.Context(), f)
	if err := errors.Join(err1, err2); err != nil {
		return failure{http.StatusInternalServerError, err}
	}
	for i, run := range runs {
		if run.Done {
			continue
		}
		if j := s.job(run.ID); j != nil {
			runs[i] = s.view(j)
		}
	}
	return reply(w, http.StatusOK, List{runs, total})
}

func parseFilter(query url.Values) (f filter, err error) {
	f.oldestFirst = query.Get("order") == "oldest"
	need := func(ok bool, problem string) {
		if !ok {
			err = errors.Join(err, errors.New(problem))
		}
	}
	words := strings.Fields(strings.ToLower(query.Get("q")))
	need(len(words) <= 20, "a search may have at most 20 words")
	for _, word := range words[:min(len(words), 20)] {
		f = f.and("instr(words, ?) > 0", word)
	}
	for name, condition := range map[string]string{"kind": "kind = ?", "endpoint": atEndpoint} {
		if query.Get(name) != "" {
			f = f.and(condition, query.Get(name))
		}
	}
	need(slices.Contains([]string{"", "newest", "oldest"}, query.Get("order")), "order must be newest or oldest")
	var wanted []result.State
	for _, name := range query["state"] {
		named := map[string][]result.State{"": {}, "ACTIVE": states[:3], "DONE": states[3:]}[strings.ToUpper(name)]
		if named == nil {
			named = []result.State{result.State(strings.ToUpper(name))}
			need(slices.Contains(states, named[0]), fmt.Sprintf("state must be active, done or one of %v", states))
		}
		wanted = append(wanted, named...)
	}
	if len(wanted) > 0 {
		f = f.and("state IN (SELECT value FROM json_each(?))", list(wanted))
	}
	number := func(name string, usual, least, most int) int {
		if query.Get(name) == "" {
			return usual
		}
		n, bad := strconv.Atoi(query.Get(name))
		need(bad == nil && n >= least && n <= most, fmt.Sprintf("%s must be from %d to %d", name, least, most))
		return n
	}
	bound := func(name, condition string, days int) {
		t, bad := time.Parse(time.RFC3339, query.Get(name))
		if day, notDay := time.Parse(time.DateOnly, query.Get(name)); notDay == nil {
			t, bad = day.AddDate(0, 0, days), nil
		}
		if query.Get(name) != "" {
			need(bad == nil, name+" must be a date such as 2026-03-01, or a time such as 2026-03-01T14:00:00Z")
			f = f.and(condition, t.UnixMicro())
		}
	}
	f.limit, f.offset = number("limit", 50, 1, 1000), number("offset", 0, 0, 1<<30)
	bound("since", "submitted >= ?", 0)
	bound("until", "submitted < ?", 1)
	return f, err
}

func (s *Server) getRun(w http.ResponseWriter, r *http.Request) error {
	run, err := s.lookUp(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, run)
}
