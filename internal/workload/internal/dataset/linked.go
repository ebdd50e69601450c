package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"
)

// longestPause is past any pause in a real session, and keeps sums of them from overflowing.
const longestPause = 7 * day

// link ties a trace's row to its session: by the session's id, as Mooncake's extension does, or by its parent, as Qwen Bailian's does.
type link struct {
	row                 int
	session, id, parent string
	// delay is the pause before it, or negative if the row gives none.
	delay time.Duration
}

func isLinked(h *header) bool {
	return slices.Contains(h.names, "session_id") || slices.Contains(h.names, "parent_chat_id")
}

func (r *reader) addLinked(row record) error {
	if !row.isTable() && !row.has(timeColumn) && isLinked(row.header) { // a later turn need have no time
		timed := record{r.columns.header(append(slices.Clone(row.names), "timestamp"), 0), append(slices.Clone(row.values), cmp.Or(r.lastTime, "0"))}
		defer copy(row.used, timed.used)
		row = timed
	}
	if err := row.check(Trace, false); err != nil {
		return err
	}
	text := func(key string) string { return trim(unquote(row.named(key))) }
	l := link{row: r.file.Rows, session: text("session_id"), id: text("chat_id"), parent: text("parent_chat_id"), delay: -1}
	if delay := text("delay"); delay != "" {
		ms, err := strconv.ParseFloat(delay, 64)
		if err != nil || !(ms >= 0 && ms <= float64(longestPause.Milliseconds())) {
			return fmt.Errorf("delay is %s; it must be milliseconds, from 0 to a week", excerpt(delay))
		}
		l.delay = time.Duration(ms * float64(time.Millisecond))
	}
	r.lastTime = row.raw(timeColumn)
	if err := r.addTrace(row); err != nil || r.file.Rows == l.row {
		return err
	}
	if l.parent != "" {
		r.file.clock.usualUnit = time.Second
	}
	r.links = append(r.links, l)
	return nil
}

// joinLinks makes sessions of the rows, once their times are known. A row whose parent is missing opens a session.
func (r *reader) joinLinks() error {
	f := r.file
	if !slices.ContainsFunc(r.links, func(l link) bool { return l.session != "" || l.parent != "" }) {
		return errors.New("the trace has neither session_id nor parent_chat_id, so --turns does not apply; drop it")
	}
	times := make([]time.Duration, 0, f.Rows)
	for row, err := range f.All() {
		if err != nil {
			return err
		}
		times = append(times, row.At)
	}
	if r.links[0].session == "" {
		slices.SortStableFunc(r.links, func(a, b link) int { return cmp.Compare(times[a.row], times[b.row]) })
	}
	type place struct{ session, turn, row int }
	var sessions []Session
	known, fromTimes := map[string]place{}, false
	for _, l := range r.links {
		turn := Turn{Row: l.row, Think: l.delay}
		before, follows := known[cmp.Or(l.session, l.parent)]
		if !follows {
			before.session, sessions, turn.Think = len(sessions), append(sessions, Session{At: times[l.row]}), 0
		} else if turn.After = []int{before.turn}; l.delay < 0 {
			turn.Think = min(max(times[l.row]-times[before.row], 0), longestPause)
			fromTimes = fromTimes || turn.Think > 0
		}
		s := &sessions[before.session]
		if s.Turns = append(s.Turns, turn); l.session != "" || l.id != "" {
			known[cmp.Or(l.session, l.id)] = place{before.session, len(s.Turns), l.row}
		}
	}
	if fromTimes {
		f.Notes = append(f.Notes, "the trace does not say how long replies took, so each pause is the whole time between two requests; --max-think-time caps it")
	}
	slices.SortStableFunc(sessions, func(a, b Session) int { return cmp.Compare(a.At, b.At) })
	for _, s := range sessions {
		if err := r.keep(s); err != nil {
			return err
		}
	}
	return nil
}
