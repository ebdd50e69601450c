package workload

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/workload/internal/dataset"
)

// makeUpSessions gives each turn the input and output lengths of a single request, and each session one of the prefixes.
func (b *Batch) makeUpSessions() error {
	s, spec := b.source, b.source.spec
	overhead := b.filler.overhead
	inputs, outputs := around(spec.InputLen-overhead, spec.InputRangeRatio, spec.RangeStyle), around(spec.OutputLen, spec.OutputRangeRatio, spec.RangeStyle)
	if b.draw.Count*(s.pacing.turns.low+s.pacing.turns.high)/2 > MaxTurns {
		return errTooManyTurns
	}
	before := make([][]int, s.pacing.turns.high)
	for k := 1; k < len(before); k++ {
		before[k] = []int{k}
	}
	b.sessions = make([]session, b.draw.Count)
	for i := range b.sessions {
		d := b.dice.fork(forSession, uint64(i))
		turns := make([]turn, s.pacing.turns.draw(b.dice.fork(forTurns, uint64(i))))
		for k := range turns {
			turns[k].After = before[k]
			turns[k].row.Input = overhead + inputs.draw(d.fork(forInputLen, uint64(k)))
			turns[k].row.Output = cmp.Or(s.settings.output, outputs.draw(d.fork(forOutputLen, uint64(k))))
		}
		b.sessions[i] = session{turns: turns, prefix: b.dice.fork(forOrder, 0).shuffled(i, b.draw.Count) % max(1, spec.NumPrefixes)}
	}
	return nil
}

// planHistories decides what each turn holds of those before it. That rests on the lengths
// that are asked for, and not on the replies, so that every arm is given the same work.
func (b *Batch) planHistories() error {
	s, limit := b.source, b.source.contextLimit(b.fit)
	// A reply may count as a few more tokens when it is read back.
	room := limit - limit/50
	seen, clipped := map[[32]byte]bool{}, 0
	for i := range b.sessions {
		turns := b.sessions[i].turns
		head, key, err := b.headOf(&b.sessions[i])
		if err != nil {
			return err
		}
		oldest, past := 0, 0
		for k := range turns {
			t := &turns[k]
			t.repeated = head + past
			// In a sweep the lead-in has warmed a made-up prefix.
			if k == 0 && !seen[key] && (b.draw.Verbatim || s.file != nil) {
				t.repeated = 0
			}
			// A history must open with a turn of the user, and never with a tool's result.
			for s.spec.Overlong == clip && limit > 0 && oldest < k &&
				(head+past+t.row.Input+t.row.Output > room || oldest > 0 && turns[oldest-1].Scripted) {
				oldest, past, t.repeated = oldest+1, past-turns[oldest].kept(), head
			}
			if t.prompt, t.history = head+past+t.row.Input, k-oldest; oldest > 0 {
				clipped++
			}
			if err := b.checkFits(t, k, limit); err != nil {
				return err
			}
			if oldest == k && k > 0 && turns[k-1].Scripted {
				t.prompt = limit // it cannot be sent alone
			}
			past += t.kept()
		}
		seen[key] = true
	}
	if clipped > 0 {
		b.warn("%s sent without their oldest turns, to fit the context of %d tokens; each cut makes the engine read the history afresh", plain.Count(clipped, "turn"), limit)
	}
	if limit > 0 && s.spec.Overlong != "" {
		b.endEarly(func(t *turn) bool { return t.prompt+t.row.Output <= room })
	}
	return nil
}

func (b *Batch) checkFits(t *turn, k, limit int) error {
	if t.prompt > maxTokens {
		return fmt.Errorf("a session's prompt reaches %d tokens at turn %d; the limit is %d", t.prompt, k+1, maxTokens)
	}
	if limit > 0 && t.prompt+t.row.Output > limit && (k == 0 || b.source.spec.Overlong == "") {
		return fmt.Errorf("turn %d of a session has a prompt of %d tokens and an output of %d, which do not fit the context of %d; shorten them, "+
			"or pass --overlong clip to drop the oldest turns, skip to end the session there, or send", k+1, t.prompt, t.row.Output, limit)
	}
	return nil
}

// kept is the tokens that a turn leaves in the history. A scripted reply counts with the next turn.
func (t *turn) kept() int {
	if t.Scripted {
		return t.row.Input
	}
	return t.row.Input + t.row.Output
}

// headOf gives the tokens of the system prompt and tools that open each turn, and a key that tells them from others.
func (b *Batch) headOf(of *session) (tokens int, key [32]byte, err error) {
	if !b.source.madeUp() {
		system, first, err := b.opening(of.file)
		text := slices.Concat(first.Fields["tools"], system.Before, system.After)
		return len(text) / dataset.BytesPerToken, sha256.Sum256(text), err
	}
	return b.source.spec.PrefixLen, sha256.Sum256(fmt.Append(nil, of.prefix)), nil
}

// opening fetches a conversation's system messages, which may be empty, and its first turn.
func (b *Batch) opening(of *dataset.Session) (system, first dataset.Prompt, err error) {
	systemRow, firstRow, err := b.source.firstRows(of)
	if err == nil && of.HasSystem {
		system, err = b.source.file.Prompt(systemRow)
	}
	if err == nil {
		first, err = b.source.file.Prompt(firstRow)
	}
	return system, first, err
}

// appendSaid makes the stored body of a turn whose history holds the engine's replies.
func (b *Batch) appendSaid(buf []byte, i, k int, item *Item) error {
	s, plan := b.session(i), item.Turn
	t := &s.turns[k]
	plan.History, plan.Quoted = t.history, k+1 < len(s.turns) && !t.Scripted
	if b.source.settings.api.TakesMessages() {
		if plan.BeforeReply = ","; !t.Scripted {
			plan.BeforeReply, plan.AfterReply = `,{"role":"assistant","content":"`, `"},`
		}
	}
	if !b.source.madeUp() {
		return b.appendMessages(buf, i, k, item)
	}
	if k == 0 {
		item.AskedPrompt = t.prompt
	}
	system := run{b.dice.fork(forPrefix, uint64(s.prefix)), b.source.spec.PrefixLen}
	own := run{b.dice.fork(forSession, uint64(i)).fork(forText, uint64(k)), max(1, t.row.Input-b.filler.overhead)}
	if !b.source.settings.api.TakesMessages() {
		buf = b.form.OpenPrompt(buf)
		plan.From = len(b.filler.appendPrompt(buf, system)) - len(`"`)
		buf = b.filler.appendPrompt(buf, system, own)
		plan.To, item.Body = len(buf)-len(`"`), b.form.Finish(b.form.ClosePrompt(buf), t.row.Output)
		return nil
	}
	var text []byte
	if system.tokens > 0 {
		text = b.filler.appendPrompt(nil, system)
	}
	buf = b.form.OpenConversation(buf, text)
	plan.From = len(buf)
	buf = append(b.filler.appendPrompt(append(buf, `{"role":"user","content":`...), own), '}')
	plan.To, item.Body = len(buf), b.form.Finish(append(buf, ']'), t.row.Output)
	return nil
}

// appendMessages takes a turn's messages from the file. The salt goes at the head of the conversation.
func (b *Batch) appendMessages(buf []byte, i, k int, item *Item) error {
	s, pass := b.session(i), i/len(b.sessions)
	system, first, err := b.opening(s.file)
	if err != nil {
		return err
	}
	own, err := b.source.file.Prompt(s.turns[k].row)
	if err != nil {
		return err
	}
	add := func(p dataset.Prompt, opens bool) {
		if buf = append(buf, p.Before...); opens && len(p.Before) > 0 && (pass > 0 || !b.draw.Verbatim) {
			buf = b.appendSalt(buf, strings.Fields(saltWords), dataset.MessagesPrompt, pass)
		}
		buf = append(buf, p.After...)
	}
	form := b.source.settings.form(first.Fields, b.fit.Omit)
	if buf = append(form.OpenMessages(buf), '['); s.file.HasSystem {
		add(system, true)
		buf = append(buf, ',')
	}
	item.Turn.From = len(buf)
	add(own, k == 0 && !s.file.HasSystem)
	item.Turn.To, item.Body = len(buf), form.Finish(append(buf, ']'), item.AskedOutput)
	return nil
}
