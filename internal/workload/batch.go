package workload

import (
	"cmp"
	"fmt"
	"time"

	"github.com/loadline/loadline/internal/api"
	"github.com/loadline/loadline/loadcore"
)

// What may become of a request that is longer than the context.
const (
	clip = "clip"
	skip = "skip"
	send = "send"
)

// Draw names one set of requests.
type Draw struct {
	// Salt keeps sets apart: no prompt, shared prefix or trace block of one salt occurs under another.
	Salt  string
	Count int
	// Skip starts that many rows into a file's order, and goes round its end. A trace
	// that keeps its order gives a later stretch that is whole. Made-up prompts ignore it.
	Skip int
	// Verbatim sends a file's prompts without a salt until the file must be reused.
	Verbatim bool
	// Headroom shortens made-up prompts that come near the context's end. It is for
	// the request that finds out what a chat template adds, which must fit with it.
	Headroom bool
}

// Item is one request.
type Item struct {
	// Body is a JSON object without the served model's name.
	Body []byte
	// AskedPrompt is the tokens that the server should count, or loadcore.NoCount for a file's text, whose count is unknown.
	AskedPrompt int
	AskedOutput int
	// Turn is set by Batch.Turn alone.
	Turn *loadcore.Turn
}

// Batch is the requests of one Draw. It makes a body only when asked for it.
type Batch struct {
	source *Source
	fit    Fit
	draw   Draw
	dice   dice
	form   api.Form
	// appendItem appends a body from its prompt onwards.
	appendItem func(buf []byte, i int) (Item, error)
	// lengths gives a request's tokens without making its body.
	lengths func(i int) (input, output int)

	sessions []session
	filler   *filler // of sessions whose text is made up

	times       []time.Duration
	cachedShare float64
	warnings    []string
}

// Draw returns the requests that a salt and a count name.
func (s *Source) Draw(fit Fit, d Draw) (*Batch, error) {
	if d.Count < 0 || d.Skip < 0 || d.Count > maxCount {
		return nil, fmt.Errorf("cannot draw %d requests; the limit is %d, so lower --num-prompts", d.Count, maxCount)
	}
	b := &Batch{
		source: s, fit: fit, draw: d,
		dice: newDice(s.spec.Seed, d.Salt),
		form: s.settings.form(nil, fit.Omit),
	}
	if !s.composed() && s.NeedsLexicon() && fit.Lexicon.BytesPerToken != 0 {
		b.warn("no words cost exactly one token on this server, so prompt lengths assume %.2f bytes a token", fit.Lexicon.BytesPerToken)
	}
	prepare := b.drawPrompts
	switch {
	case s.spec.Turns != "":
		prepare = b.drawSessions
	case s.composed():
		prepare = b.drawComposed
	case s.file == nil:
		prepare = b.drawMadeUp
	case s.spec.Dataset == Trace:
		prepare = b.drawTrace
	}
	if err := prepare(); err != nil {
		return nil, err
	}
	return b, b.checkLongest()
}

// checkLongest keeps a request that no agent would take from ending a trial halfway.
func (b *Batch) checkLongest() error {
	// A prompt of fewer tokens is far from the limit, however they are written.
	at, longest := -1, maxBody/(2*pieceSize)
	for i := range b.draw.Count {
		if input, _ := b.lengths(i); input*b.source.promptsEach() > longest {
			at, longest = i, input*b.source.promptsEach()
		}
	}
	if at < 0 {
		return nil
	}
	item, err := b.Item(at, nil)
	if len(item.Body) > maxBody {
		return fmt.Errorf("a prompt of %d tokens takes %d MiB, and the limit of a request is %d MiB; shorten it, or pass --context-limit",
			longest, len(item.Body)>>20, maxBody>>20)
	}
	return err
}

// Item returns request i, whose body is appended to buf. It is safe for concurrent use.
func (b *Batch) Item(i int, buf []byte) (Item, error) {
	if i < 0 || i >= b.draw.Count {
		return Item{}, fmt.Errorf("request %d is not among the %d drawn", i, b.draw.Count)
	}
	start := len(buf)
	var model []byte
	if models := b.source.settings.models; len(models) > 0 {
		model = models[b.modelOf(i)]
	}
	item, err := b.appendItem(b.form.Open(buf, model), i)
	if err != nil {
		return Item{}, err
	}
	item.Body = item.Body[start:]
	return item, nil
}

// Times returns a trace's own offsets, in order and from 0, or nil for any other workload.
func (b *Batch) Times() []time.Duration { return b.times }

// DesignedCachedShare is the share of prompt tokens that a cache without a limit
// would hit, starting cold, because the workload means prompts to begin alike.
// What the server adds to a made-up prompt counts too, since a chat template is cached like any prefix.
func (b *Batch) DesignedCachedShare() float64 { return b.cachedShare }

// Warnings counts every row that was skipped or changed, and names what was assumed.
func (b *Batch) Warnings() []string { return b.warnings }

func (b *Batch) warn(format string, args ...any) {
	b.warnings = append(b.warnings, fmt.Sprintf(format, args...))
}

// room returns the most tokens that this batch may put in a request, or 0 for any number.
func (b *Batch) room() int {
	limit := b.source.contextLimit(b.fit)
	if b.draw.Headroom {
		return limit - min(512, limit/4)
	}
	return limit
}

// contextLimit returns the most tokens that a request may hold, or 0 if any number may be sent.
func (s *Source) contextLimit(fit Fit) int {
	if s.spec.Overlong == send {
		return 0
	}
	return max(0, cmp.Or(s.spec.ContextLimit, fit.ContextLimit))
}
