package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/result"
)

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

// lookUp is the only way from a client's id to a folder.
func (s *Server) lookUp(ctx context.Context, id string) (Run, error) {
	if j := s.job(id); j != nil {
		return s.view(j), nil
	}
	found, err := s.index.find(ctx, filter{}.and("id = ?", id))
	if err != nil {
		return Run{}, failure{http.StatusInternalServerError, err}
	}
	if len(found) == 0 {
		return Run{}, failf(http.StatusNotFound, "there is no run %.60q; `loadline runs list` shows those there are", id)
	}
	return found[0], nil
}
