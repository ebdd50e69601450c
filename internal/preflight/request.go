package preflight

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/api"
	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
)

const (
	// An engine that fails some requests is still worth measuring, so one quick failure decides nothing.
	mostTries  = 6
	retryWhile = 5 * time.Second
	// mostOverhead is more than any BOS and chat template add. A larger difference is not theirs.
	mostOverhead = 512
	// candidates is how many requests a typical one is chosen from.
	candidates = 32
)

// tryRoute sends each replica a one-token request. That shows soon whether it
// generates at all, and whether it takes the fields that every body has.
func (t *Target) tryRoute(ctx context.Context) error {
	c := t.config
	defer c.waiting("%s to answer a one-token request", t.Name)()
	t.takesControls = true
	timeout := min(c.patience(), c.Spec.Load.RequestTimeout)
	for _, e := range t.Replicas {
		var record loadcore.Record
		var err error
		interrupted := retry(ctx, c.ReadyTimeout, func() bool {
			record, err = t.adapt(ctx, e, timeout, "", t.small)
			return err == nil && down(&record)
		})
		switch {
		case interrupted != nil || err != nil:
			return cmp.Or(interrupted, err)
		case record.Outcome == loadcore.Timeout && timeout < c.Spec.Load.RequestTimeout:
			return result.Errorf(result.Failed, "%s took a one-token request, and did not answer it within %v; check that the engine is running and idle, "+
				"or give one that is loading its model longer with --ready-check-timeout-sec", e.Base, timeout)
		}
		// The workload's own request explains any other failure.
		t.takesControls = t.takesControls && record.Outcome == loadcore.Completed
		t.smallLatency = max(t.smallLatency, record.Ended-record.Start)
	}
	return nil
}

// bodies gives a new body for each try.
type bodies func(try int) ([]byte, error)

func (t *Target) small(int) ([]byte, error) { return t.config.oneToken(controlWords), nil }

// tryWorkload sends one request of each class to each replica, and keeps the longest that one took.
func (t *Target) tryWorkload(ctx context.Context) error {
	defer t.config.waiting("%s to answer one request of the workload", t.Name)()
	madeUp := slices.IndexFunc(t.config.Prompts, (*workload.Source).KnowsLengths)
	for i, k := range t.config.classes() {
		if err := t.tryClass(ctx, k, t.first && i == madeUp); err != nil && k.Name != "" {
			return fmt.Errorf("class %s: %w", k.Name, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// tryClass may learn, from the first replica's usage, what makes prompt lengths exact.
func (t *Target) tryClass(ctx context.Context, k class, learn bool) error {
	for i, e := range t.Replicas {
		record, err := t.sendTypical(ctx, e, k, fmt.Sprintf("preflight/%d", i))
		if err != nil {
			return err
		}
		t.Latency = max(t.Latency, record.Ended-record.Start)
		if record.Outcome != loadcore.Completed {
			if err := t.failed(ctx, e, k, &record); err != nil {
				return err
			}
			continue
		}
		if learn && i == 0 {
			if record, err = t.learnOverhead(ctx, k, record); err != nil {
				return err
			}
		}
		if err := t.checkUsage(k, &record); err != nil {
			return err
		}
	}
	return nil
}

// adapt sends a request, leaving out each field that the server says it does not know. own holds the fields that the user gave.
func (t *Target) adapt(ctx context.Context, e fleet.Endpoint, timeout time.Duration, own string, body bodies) (loadcore.Record, error) {
	for {
		record, err := t.send(ctx, e, timeout, body)
		field := unknownField(&record, t.config.sentFields(), own)
		if err != nil || field == "" {
			return record, err
		}
		if err := t.omit(field); err != nil {
			return record, err
		}
	}
}

func (t *Target) sendTypical(ctx context.Context, e fleet.Endpoint, k class, salt string) (loadcore.Record, error) {
	var item workload.Item
	record, err := t.adapt(ctx, e.With(t.config.ClassHeaders[k.Name]), t.config.Spec.Load.RequestTimeout, k.Workload.Fields, func(try int) (_ []byte, err error) {
		item, err = t.config.typical(k, fmt.Sprintf("%s/%d%s", salt, try, k.Name))
		return item.Body, err
	})
	record.AskedPrompt, record.AskedOutput = item.AskedPrompt, item.AskedOutput
	return record, err
}

// typical returns a request of the workload. A sweep's phases are sized from its
// latency, so there it is one with a longer reply than most, not whichever comes first.
func (c *Config) typical(k class, salt string) (workload.Item, error) {
	count := 1
	if c.Spec.Kind.Steady() {
		count = candidates
	}
	if k.Workload.NoReuse {
		// If no row fits, the draw says why.
		rows, _ := k.prompts.RowsWithin(c.Spec.Fit)
		count = max(min(count, rows), 1)
	}
	batch, err := k.prompts.Draw(c.Spec.Fit, workload.Draw{Salt: salt, Count: count, Headroom: true})
	if err != nil {
		return workload.Item{}, err
	}
	items := make([]workload.Item, count)
	for i := range items {
		if items[i], err = batch.Item(i, nil); err != nil {
			return workload.Item{}, err
		}
	}
	slices.SortStableFunc(items, func(a, b workload.Item) int { return a.AskedOutput - b.AskedOutput })
	return items[count*3/4], nil
}

// send tries again, with a new body, after a failure that may pass.
func (t *Target) send(ctx context.Context, e fleet.Endpoint, timeout time.Duration, body bodies) (loadcore.Record, error) {
	c := t.config
	began := time.Now()
	for try := 1; ; try++ {
		data, err := body(try)
		if err != nil {
			return loadcore.Record{}, err
		}
		record, err := c.Agents.Send(ctx, e, api.WithModel(data, t.Model), timeout)
		if err != nil || record.Outcome == loadcore.Completed || refused(&record) || overloaded(&record) && record.Status != http.StatusTooManyRequests ||
			try == mostTries || time.Since(began) > retryWhile {
			return record, err
		}
	}
}

// refused says that the server will give every such request the same answer.
func refused(r *loadcore.Record) bool {
	return r.Outcome == loadcore.HTTPError && r.Status < http.StatusInternalServerError && !overloaded(r)
}

// down says that nothing answers at the address, or that a gateway says so.
func down(r *loadcore.Record) bool {
	return r.Outcome == loadcore.ConnectError || r.Status >= http.StatusBadGateway && r.Status <= http.StatusGatewayTimeout
}

func overloaded(r *loadcore.Record) bool {
	return r.Outcome == loadcore.Timeout || r.Status == http.StatusTooManyRequests || r.Status == http.StatusRequestTimeout
}

// failed decides whether a failed preflight request ends the run. An overloaded
// engine is measured, and bench goes on to count any failure short of a refusal.
func (t *Target) failed(ctx context.Context, e fleet.Endpoint, k class, record *loadcore.Record) error {
	c, final := t.config, refused(record)
	message := fmt.Sprintf("%s failed the preflight request (%s): %s", e.Base, record.FailureKind(), strings.TrimSuffix(record.Error, "."))
	named := slices.DeleteFunc(k.prompts.BodyFields(), func(field string) bool { return mentions(record.Error, field) == nil })
	switch {
	case record.Outcome == loadcore.ClientError || record.Outcome == loadcore.Cancelled:
		return fmt.Errorf("an agent could not send the preflight request to %s: %s", e.Base, record.Error)
	case record.Status == http.StatusUnauthorized || record.Status == http.StatusForbidden:
		message += "; set OPENAI_API_KEY, or pass --api-key or --arm-key"
	case len(named) > 0:
		// Some engines refuse a value with status 500, or inside a stream.
		message, final = message+"; correct "+strings.Join(named, " or ")+", or leave it out", true
	case lacksRoute(record):
		message, final = message+"; "+t.adviseRoute(ctx, e), true
	}
	if overloaded(record) || c.Spec.Kind.Verbatim() && !final {
		c.warn("%s: %s", t.Name, message)
		return nil
	}
	return result.Errorf(result.Failed, "%s", message)
}

// learnOverhead corrects for what the server adds to a real request and a tokenize route does not
// show. A second request must bear the correction out: a server that truncates prompts, or that
// reports a constant, differs too. It returns the record that was made with the overhead now in force.
func (t *Target) learnOverhead(ctx context.Context, k class, record loadcore.Record) (loadcore.Record, error) {
	c := t.config
	// The server adds as much to each prompt of a batch.
	prompts := max(k.Workload.BatchSize, 1)
	lexicon, excess := &c.Spec.Fit.Lexicon, (record.PromptTokens-record.AskedPrompt)/prompts
	if c.Frozen || lexicon.Guessed || record.PromptTokens == loadcore.NoCount ||
		excess == 0 || abs(excess) > mostOverhead {
		return record, nil
	}
	lexicon.Overhead += excess
	again, err := t.sendTypical(ctx, t.Replicas[0], k, "preflight/overhead")
	if err != nil {
		return record, err
	}
	if again.Outcome == loadcore.Completed && 4*abs(again.PromptTokens-again.AskedPrompt) <= prompts*abs(excess) {
		return again, nil
	}
	lexicon.Overhead -= excess
	return record, nil
}

func abs(n int) int { return max(n, -n) }

func (t *Target) checkUsage(k class, record *loadcore.Record) error {
	c := t.config
	if record.OutputTokens == loadcore.NoCount && !record.Whole {
		if k.Objectives.TPOT != nil {
			return fmt.Errorf("%s reports no usage, so TPOT is UNAVAILABLE and the tpot objective cannot be judged; use ttft and e2el objectives instead", t.Name)
		}
		c.warn("%s reports no usage, so its token figures and TPOT are UNAVAILABLE", t.Name)
		return nil
	}
	if !record.Whole && (record.OutputTokens > record.AskedOutput || record.OutputTokens < record.AskedOutput && k.Workload.IgnoreEOS) {
		c.warn("%s does not honour the output length: the preflight request asked for %d tokens and got %d", t.Name, record.AskedOutput, record.OutputTokens)
	}
	if excess := record.PromptTokens - record.AskedPrompt; record.AskedPrompt > 0 && record.PromptTokens != loadcore.NoCount &&
		abs(excess)*50 > record.AskedPrompt {
		c.warn("%s counts %d tokens in a prompt made to have %d; it may truncate prompts, or its tokenizer or chat template may not be that of the first arm",
			t.Name, record.PromptTokens, record.AskedPrompt)
	}
	return nil
}
