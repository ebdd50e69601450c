package workload

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/api"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/workload/internal/dataset"
	"github.com/loadline/loadline/loadcore"
)

// MaxTurns bounds the turns of all the sessions of one trial.
const MaxTurns = 2_000_000

// These follow the streams of dice.go, with room for more of those.
const (
	forTurns uint64 = iota + 100
	forThink
	forSession
)

// session is the plan of one. Session i of a batch follows plan i modulo their number.
type session struct {
	file *dataset.Session // nil if it is made up
	// prefix numbers its made-up system prompt.
	prefix int
	turns  []turn
}

type turn struct {
	dataset.Turn
	// row has the tokens that it adds, or in a trace with blocks those of the whole prompt.
	row dataset.Row
	// prompt is all its tokens, of which repeated have begun an earlier prompt or reply. They are estimates for a file's text.
	prompt, repeated int
	history          int
	// In a trace with blocks, its first common blocks are those of turn base.
	base, common int
}

// adoptSessions checks what only sessions cannot do.
func (s *Source) adoptSessions() (err error) {
	spec := &s.spec
	if s.file != nil && s.file.OwnBlocks { // each file is one session, with no time of arrival
		if spec.Untimed = true; spec.Turns == "" {
			spec.Turns = allTurns
		}
	}
	if s.pacing, err = parsePacing(*spec); err != nil || spec.Turns == "" {
		return err
	}
	switch route := API(*spec); {
	case s.file != nil && len(s.file.Sessions) == 0:
		return fmt.Errorf("%s holds single requests and no conversations, so --turns does not apply; drop it", spec.Path)
	case route != api.Completions && !route.TakesMessages():
		return fmt.Errorf("--backend %s has no conversations; drop --turns", route.Names[0])
	case s.composed():
		return errors.New("a session's turns hold text alone, so --turns cannot go with images or audio")
	case !s.madeUp() && route != api.Chat:
		return errors.New("a file's conversations are sent as chat messages; pass --backend openai-chat")
	case spec.TokenIDs && !s.replaysBlocks():
		return errors.New("a session's history holds the engine's replies as text, so --turns cannot go with --token-ids")
	}
	return nil
}

// replaysBlocks reports whether a turn's whole prompt is the trace's, and not built on the engine's replies.
func (s *Source) replaysBlocks() bool { return s.file != nil && s.file.BlockSize > 0 }

// drawSessions plans each session. The batch's items are then their first turns, each as a request of its own.
func (b *Batch) drawSessions() (err error) {
	s := b.source
	if s.madeUp() {
		if b.filler, err = newFiller(b.fit, s.spec.TokenIDs); err != nil {
			return err
		}
	}
	if s.file == nil {
		err = b.makeUpSessions()
	} else {
		err = b.chooseSessions()
	}
	if err != nil {
		return err
	}
	if s.replaysBlocks() {
		err = b.planBlocks()
	} else {
		err = b.planHistories()
	}
	var turns, repeated, all int
	for i := 0; i < b.draw.Count && turns <= MaxTurns && err == nil; i++ {
		for _, t := range b.session(i).turns {
			turns, repeated, all = turns+1, repeated+t.repeated, all+t.prompt
		}
	}
	if turns > MaxTurns {
		return errTooManyTurns
	}
	b.cachedShare = float64(repeated) / float64(max(all, 1))
	b.lengths = func(i int) (input, output int) { return b.session(i).turns[0].prompt, b.session(i).turns[0].row.Output }
	b.appendItem = func(buf []byte, i int) (Item, error) {
		item, err := b.appendTurn(buf, i, 0)
		item.Turn = nil
		return item, err
	}
	return err
}

var errTooManyTurns = fmt.Errorf("the sessions of one trial have more than the limit of %d turns; lower --num-prompts or --turns", MaxTurns)

func (b *Batch) session(i int) *session { return &b.sessions[i%len(b.sessions)] }

// firstRows are what a session's first request holds.
func (s *Source) firstRows(of *dataset.Session) (system, first dataset.Row, err error) {
	if of.HasSystem {
		if system, err = s.file.Row(of.System); err != nil {
			return system, first, err
		}
	}
	first, err = s.file.Row(of.Turns[0].Row)
	return system, first, err
}

// sessionsWithin leaves out those whose first turn is too long, unless it can be cut or is to be sent all the same.
func (s *Source) sessionsWithin(limit int) (within []*dataset.Session, err error) {
	for i := range s.file.Sessions {
		system, first, err := s.firstRows(&s.file.Sessions[i])
		if err != nil {
			return nil, err
		}
		if limit == 0 || system.Input+first.Input+s.outputOf(first) <= limit || s.spec.Overlong == clip && s.replaysBlocks() {
			within = append(within, &s.file.Sessions[i])
		}
	}
	return within, nil
}

// chooseSessions takes a file's sessions as chooseRows takes its rows.
func (b *Batch) chooseSessions() error {
	s, limit := b.source, b.source.contextLimit(b.fit)
	within, err := s.sessionsWithin(limit)
	b.warnings = append(b.warnings, s.file.Notes...)
	has := plain.Count(len(within), "session")
	switch {
	case err != nil:
		return err
	case len(within) == 0:
		return fmt.Errorf("%s: the first turn of every session exceeds the context of %d tokens; lower --output-len, or see --overlong", s.spec.Path, limit)
	case b.draw.Count > len(within) && s.spec.NoReuse:
		return fmt.Errorf("%d sessions are needed but %s has %s to use; ask for fewer, or drop --no-oversample", b.draw.Count, s.spec.Path, has)
	case b.draw.Count > len(within):
		b.warn("the file has only %s to use, so it is reused; a new salt keeps each pass out of the cache", has)
	}
	if skipped := len(s.file.Sessions) - len(within); skipped > 0 {
		b.warn("%s skipped: the first turn is longer than the context of %d tokens", plain.Count(skipped, "session"), limit)
	}
	b.sessions = make([]session, min(b.draw.Count, len(within)))
	arrivals, order := make([]dataset.Row, len(b.sessions)), newDice(s.spec.Seed, "").fork(forOrder, 0)
	for i := range b.sessions {
		at := (b.draw.Skip + i) % len(within)
		if s.Timed() {
			at = b.draw.Skip%(len(within)-len(b.sessions)+1) + i
		} else if !s.spec.InOrder {
			at = order.shuffled(at, len(within))
		}
		from := within[at]
		b.sessions[i].file, arrivals[i].At = from, from.At
		for _, t := range from.Turns[:min(len(from.Turns), s.pacing.turns.draw(b.dice.fork(forTurns, uint64(i))))] {
			row, err := s.file.Row(t.Row)
			if err != nil {
				return err
			}
			row.Output = s.outputOf(row)
			b.sessions[i].turns = append(b.sessions[i].turns, turn{Turn: t, row: row})
		}
	}
	if s.Timed() {
		b.times, err = replayTimes(arrivals, b.draw.Count)
	}
	return err
}

// endEarly drops the turns of each session from the first that does not fit.
func (b *Batch) endEarly(fits func(*turn) bool) {
	sessions, turns := 0, 0
	for i := range b.sessions {
		s := &b.sessions[i]
		if at := 1 + slices.IndexFunc(s.turns[1:], func(t turn) bool { return !fits(&t) }); at > 0 {
			sessions, turns, s.turns = sessions+1, turns+len(s.turns)-at, s.turns[:at]
		}
	}
	if sessions > 0 {
		b.warn("%s of %d ended early, which leaves out %s: they would outgrow the context of %d tokens; see --overlong",
			plain.Count(sessions, "session"), len(b.sessions), plain.Count(turns, "turn"), b.source.contextLimit(b.fit))
	}
}

// Repeated has, for each turn of session i, the share of its prompt that a cache without a limit would hit. It is nil without sessions.
func (b *Batch) Repeated(i int) (shares []float64) {
	if b == nil || b.sessions == nil {
		return nil
	}
	for _, t := range b.session(i).turns {
		shares = append(shares, math.Round(1e4*float64(t.repeated)/float64(max(t.prompt, 1)))/1e4)
	}
	return shares
}

// Turn returns a turn of session i, counted from 1, as Item returns a request.
func (b *Batch) Turn(i, number int, buf []byte) (Item, error) {
	of := *b
	of.appendItem = func(buf []byte, i int) (Item, error) { return b.appendTurn(buf, i, number-1) }
	item, err := of.Item(i, buf)
	if err == nil {
		item.Turn.From, item.Turn.To = item.Turn.From-len(buf), item.Turn.To-len(buf)
	}
	return item, err
}

func (b *Batch) appendTurn(buf []byte, i, k int) (item Item, err error) {
	t := &b.session(i).turns[k]
	item = Item{AskedPrompt: loadcore.NoCount, AskedOutput: t.row.Output, Turn: &loadcore.Turn{After: t.After, Think: b.think(i, k)}}
	if b.source.replaysBlocks() {
		err = b.appendBlocks(buf, i, k, &item)
	} else {
		err = b.appendSaid(buf, i, k, &item)
	}
	return item, err
}

func (b *Batch) think(i, k int) time.Duration {
	if k == 0 {
		return 0
	}
	return b.source.pacing.think(b.dice.fork(forThink, uint64(i)).fork(forThink, uint64(k)), b.session(i).turns[k].Think)
}

// Lasts is how long session i takes if each reply takes that long.
func (b *Batch) Lasts(i int, reply time.Duration) time.Duration {
	turns := b.session(i).turns
	ends := make([]time.Duration, len(turns))
	for k, t := range turns {
		for _, before := range t.After {
			ends[k] = max(ends[k], ends[before-1])
		}
		ends[k] = min(ends[k]+b.think(i, k)+reply, 365*longestThink)
	}
	return slices.Max(ends)
}

// Largest is the most tokens that a request of session i holds.
func (b *Batch) Largest(i int) (tokens int) {
	for _, t := range b.session(i).turns {
		tokens = max(tokens, t.prompt)
	}
	return tokens
}

// sessionLengths is Lengths for a batch of sessions.
func (b *Batch) sessionLengths() string {
	counts, prompts, outputs := lengths{low: math.MaxInt}, lengths{low: math.MaxInt}, lengths{low: math.MaxInt}
	widen := func(l *lengths, n int) { *l = lengths{min(l.low, n), max(l.high, n)} }
	for _, s := range b.sessions {
		widen(&counts, len(s.turns))
		for _, t := range s.turns {
			widen(&prompts, t.prompt)
			widen(&outputs, t.row.Output)
		}
	}
	return fmt.Sprintf("sessions of %v turns, with prompts of about %v tokens and outputs of %v; a cache could hit %.1f%% of prompt tokens",
		counts, prompts, outputs, 100*b.cachedShare)
}
