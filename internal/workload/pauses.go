package workload

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/workload/internal/dataset"
	"github.com/loadline/loadline/loadcore"
)

// allTurns is the loadcore.Workload.Turns that sends every turn of a file's sessions.
const allTurns = "all"

const longestThink = 24 * time.Hour

// SessionFlags turn each arrival into a session.
type SessionFlags struct {
	Turns        string `placeholder:"N|MIN-MAX|all" help:"Send sessions of so many turns, or all of a file's. Rates, counts and caps are then of sessions."`
	ThinkTime    string `placeholder:"TIME" help:"Pause after each reply of a session: 2s, a range such as 1s-5s, or exp:2s. By default none, or a trace's own."`
	MaxThinkTime string `placeholder:"TIME" help:"Cap on every pause of a session."`
}

func (f *SessionFlags) apply(w *loadcore.Workload) {
	w.Turns, w.ThinkTime, w.MaxThinkTime = cmp.Or(f.Turns, w.Turns), cmp.Or(f.ThinkTime, w.ThinkTime), cmp.Or(f.MaxThinkTime, w.MaxThinkTime)
}

// pacing is how many turns a session has, and how long it pauses between them.
type pacing struct {
	turns lengths
	// A pause lies from least to most, unless it is exponential with the mean least, or none was given.
	least, most, limit time.Duration
	given, exponential bool
}

func parsePacing(w loadcore.Workload) (p pacing, err error) {
	if w.Turns == "" {
		if w.ThinkTime != "" || w.MaxThinkTime != "" {
			err = errors.New("--think-time and --max-think-time are for sessions; add --turns")
		}
		return p, err
	}
	low, high := ends(w.Turns)
	p.turns.low, _ = strconv.Atoi(low)
	p.turns.high, _ = strconv.Atoi(high)
	switch {
	case w.Turns == allTurns && w.Path == "":
		return p, errors.New("--turns all is for a file's sessions; give made-up ones a number, such as 4 or 2-6")
	case w.Turns == allTurns:
		p.turns = lengths{dataset.MaxTurns, dataset.MaxTurns}
	case p.turns.low < 1 || p.turns.high < p.turns.low || p.turns.high > dataset.MaxTurns:
		return p, fmt.Errorf("--turns is %.40q; it must be a number from 1 to %d, a range such as 2-6, or all", w.Turns, dataset.MaxTurns)
	}
	think, exponential := strings.CutPrefix(cmp.Or(w.ThinkTime, "0"), "exp:")
	low, high = ends(think)
	p.least, p.most, p.given, p.exponential = pause(low), pause(high), w.ThinkTime != "", exponential
	if p.least < 0 || p.most < p.least || exponential && low != high {
		return p, fmt.Errorf("--think-time is %.40q; it must be a time of up to 24h with its unit, such as 300ms, a range such as 1s-5s, or exp:2s", w.ThinkTime)
	}
	if p.limit = pause(cmp.Or(w.MaxThinkTime, longestThink.String())); p.limit < 0 {
		return p, fmt.Errorf("--max-think-time is %.40q; it must be a time of up to 24h with its unit, such as 10s", w.MaxThinkTime)
	}
	return p, nil
}

// ends splits a range. A single value is both of its ends.
func ends(text string) (low, high string) {
	low, high, isRange := strings.Cut(text, "-")
	if !isRange {
		high = low
	}
	return strings.TrimSpace(low), strings.TrimSpace(high)
}

// pause is negative unless text is a time within the limit.
func pause(text string) time.Duration {
	if d, err := time.ParseDuration(text); err == nil && d <= longestThink {
		return d
	}
	return -1
}

// think is one pause, in place of a trace's own if any was given.
func (p pacing) think(d dice, own time.Duration) time.Duration {
	switch {
	case p.exponential: // whole milliseconds hide the last bits of a logarithm, which differ between CPUs
		own = time.Duration(-math.Log(float64(d.next()>>11+1)/(1<<53)) * float64(p.least)).Round(time.Millisecond)
	case p.given:
		own = p.least + time.Duration(d.below(int((p.most-p.least)/time.Millisecond)+1))*time.Millisecond
	}
	return min(own, p.limit)
}
