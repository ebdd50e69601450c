package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// wekaEntry is a request of a WEKA trace, or a sub-agent with entries of its own. Times are in seconds.
type wekaEntry struct {
	Type      string         `json:"type"`
	At        *float64       `json:"t"`
	In        int            `json:"in"`
	Out       int            `json:"out"`
	Blocks    jsontext.Value `json:"hash_ids"`
	APITime   float64        `json:"api_time"`
	ThinkTime *float64       `json:"think_time"`
	Millis    *float64       `json:"duration_ms"`
	Requests  []wekaEntry    `json:"requests"`
}

func (e wekaEntry) untimed() bool {
	return e.At == nil || slices.ContainsFunc(e.Requests, wekaEntry.untimed)
}

// played is a turn, with when it began and ended in the recording.
type played struct {
	turn       int
	began, end float64
}

// wekaSlack allows for times that are rounded to seconds.
const wekaSlack = 1.0

func isWEKA(h *header) bool {
	return !h.isTable() && slices.Contains(h.names, "requests") && slices.Contains(h.names, "block_size")
}

// addWEKA takes one recorded session of a coding agent.
func (r *reader) addWEKA(row record) error {
	f := r.file
	if err := r.setLayout(Trace); err != nil {
		return err
	}
	size, err := parseCount(row.named("block_size"), false)
	switch size = cmp.Or(r.asked.BlockSize, size); {
	case err != nil || size == 0:
		return errors.New("block_size must be a number of tokens")
	case f.Rows > 0 && (!f.OwnBlocks || size != f.BlockSize):
		return errors.New("this session's layout or block_size differs from those before it; replay them apart")
	case r.asked.TraceModel != "":
		return errors.New("a session's turns wait for each other, so --trace-model cannot leave some out; drop it")
	}
	f.BlockSize, f.OwnBlocks = size, true
	var entries []wekaEntry
	if err := json.Unmarshal([]byte(cmp.Or(row.named("requests"), "[]")), &entries, lenient()); err != nil {
		return fmt.Errorf("requests is not a list of requests with t, in, out and hash_ids: %w", err)
	}
	if slices.ContainsFunc(entries, wekaEntry.untimed) {
		return errors.New("a request has no time t, from which the pauses are worked out; fill it in or delete the request")
	}
	var s Session
	if _, err := r.addAgent(&s, entries, 0, nil); err != nil {
		return err
	}
	if len(s.Turns) == 0 {
		return r.skip("it holds no request")
	}
	return r.keep(s)
}

// addAgent adds an agent's requests and its sub-agents'. Its own times count from origin, and
// it begins after the turn in past, if that holds one. It returns its last turn, or what past holds.
func (r *reader) addAgent(s *Session, entries []wekaEntry, origin float64, past []played) (played, error) {
	var running []played // the last turns of sub-agents that nothing has waited for yet
	started := false
	for _, e := range entries {
		at := origin + *e.At
		if e.Type == "subagent" {
			last, awaited, err := r.addSubagent(s, e, at, past)
			if err != nil {
				return last, err
			} else if awaited {
				running = append(running, last)
			}
			continue
		}
		turn, waits := Turn{Row: r.file.Rows}, slices.Clone(past[max(len(past)-1, 0):])
		if len(waits) == 0 && len(s.Turns) > 0 && len(running) == 0 {
			waits = []played{{1, at, at}}
		}
		running = slices.DeleteFunc(running, func(p played) bool {
			joins := p.end <= at+wekaSlack || len(past) == 0
			if joins {
				waits = append(waits, p)
			}
			return joins
		})
		// think_time counts sub-agents' runs, and piles up after a missing api_time, so the times bound it.
		pause := math.Inf(1)
		for _, p := range waits {
			turn.After, pause = append(turn.After, p.turn), min(pause, at-p.end)
		}
		if e.ThinkTime != nil && started {
			pause = min(pause, *e.ThinkTime)
		}
		if len(waits) > 0 {
			turn.Think = time.Duration(min(max(pause, 0), longestPause.Seconds()) * float64(time.Second)).Round(time.Millisecond)
		}
		if err := r.addWEKARequest(e); err != nil {
			return played{}, fmt.Errorf("request %d: %w", len(s.Turns)+1, err)
		}
		s.Turns, started = append(s.Turns, turn), true
		past = append(past, played{len(s.Turns), at, at + e.APITime})
	}
	if len(past) == 0 {
		return played{}, nil
	}
	return past[len(past)-1], nil
}

// addSubagent returns the sub-agent's last turn, and whether its parent waits for that.
// The marker's time is when it finished, unless it has no duration or its requests keep the session's clock.
func (r *reader) addSubagent(s *Session, e wekaEntry, marker float64, parent []played) (last played, awaited bool, err error) {
	if len(e.Requests) == 0 {
		return last, false, nil
	}
	origin, sessionClock := marker, *e.At > 0 && *e.Requests[0].At >= *e.At
	if sessionClock {
		origin = marker - *e.At
	} else if e.Millis != nil {
		origin -= *e.Millis / 1000
	}
	spawner := len(parent) - 1
	for spawner > 0 && parent[spawner].began > origin+*e.Requests[0].At {
		spawner--
	}
	before := len(s.Turns)
	last, err = r.addAgent(s, e.Requests, origin, slices.Clone(parent[max(spawner, 0):spawner+1]))
	if !sessionClock {
		last.end = marker
	}
	return last, e.Millis != nil && last.turn > before, err
}

func (r *reader) addWEKARequest(e wekaEntry) error {
	if e.In < 1 || e.Out < 0 || max(e.In, e.Out) > MaxTokens {
		return fmt.Errorf("in is %d and out is %d; they must be from 1 to %d tokens", e.In, e.Out, MaxTokens)
	}
	if e.Out == 0 {
		r.count("changed", "a request without output asks for one token")
	}
	var blocks []byte
	var err error
	if e.Blocks.Kind() != 'n' {
		if blocks, err = parseBlocks(string(e.Blocks)); err != nil {
			return fmt.Errorf("hash_ids is %s, %w", excerpt(string(e.Blocks)), err)
		}
	}
	if err := new(blockSizes).add(e.In, len(blocks)/8, r.file.BlockSize); err != nil {
		return err
	}
	return r.addLengths(e.In, max(e.Out, 1), stamp{}, blocks)
}
