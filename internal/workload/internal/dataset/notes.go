package dataset

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/plain"
)

// maxUnused bounds the unused keys that are remembered.
const maxUnused = 64

// tally counts the rows to which one thing was done.
type tally struct {
	action, reason, first string
	// last tells the latest row that was counted from any other.
	rows, last int
}

// count notes what was done to the row in hand.
func (r *reader) count(action, reason string) {
	at := slices.IndexFunc(r.tallies, func(t *tally) bool { return t.reason == reason })
	if at < 0 {
		at = len(r.tallies)
		r.tallies = append(r.tallies, &tally{action: action, reason: reason, first: fmt.Sprintf("%s %d%s", r.unit, r.line, r.shard)})
	}
	if t, row := r.tallies[at], r.line+r.file.Rows+r.file.Skipped; t.last != row {
		t.rows, t.last = t.rows+1, row
	}
}

// skip leaves out the row in hand. It returns nil, for the caller to return in turn.
func (r *reader) skip(reason string) error {
	r.file.Skipped++
	r.count("skipped", reason)
	return nil
}

// corrects guards each place where release 1 took a file and read it otherwise. A workload
// that it stored keeps that reading, so that a resumed sweep and a new arm get the same bodies.
func (r *reader) corrects(fault string) bool {
	if r.asked.FileSHA256 != "" && r.asked.Reading < Reading {
		r.count("read as release 1 did", fmt.Sprintf(`%s; a new run corrects that, as does "reading": %d in a manifest's workload`, fault, Reading))
		return false
	}
	r.file.Corrected = true
	return true
}

// noteUnused remembers the keys of a row that hold something and were not read.
func (r *reader) noteUnused(row record) {
	for i, name := range row.names[:min(len(row.names), len(row.values))] {
		if !row.used[i] && !isEmpty(row.values[i]) && name != "" && len(r.unused) <= maxUnused && !slices.Contains(r.unused, name) {
			r.unused = append(r.unused, name)
		}
	}
}

func isEmpty(value string) bool { return slices.Contains([]string{"", `""`, "[]", "null"}, value) }

func (r *reader) notes() (notes []string) {
	for _, t := range r.tallies {
		notes = append(notes, fmt.Sprintf("%s %s: %s (first at %s)", plain.Count(t.rows, "row"), t.action, t.reason, t.first))
	}
	var names []string
	for _, name := range r.unused {
		names = append(names, excerpt(trim(name)))
	}
	if len(names) > maxUnused {
		names[maxUnused] = "and more"
	}
	if len(names) > 0 {
		notes = append(notes, "the file's rows hold keys that are not used: "+strings.Join(names, ", "))
	}
	return notes
}
