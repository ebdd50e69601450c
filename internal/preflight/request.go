package preflight

import (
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

// Request sends one request of the workload to each of an arm's endpoints, and
// returns the longest that one took. The first arm's usage makes prompt lengths exact.
func (c *Checker) Request(ctx context.Context, arm *Arm, first bool) (time.Duration, error) {
	var latency time.Duration
	for i, endpoint := range arm.Endpoints {
		record, err := c.accepted(ctx, arm, endpoint, fmt.Sprintf("preflight/%d", i))
		if err != nil {
			return 0, err
		}
		latency = max(latency, record.Ended-record.Start)
		if record.Outcome != loadcore.Completed {
			if err := c.failed(arm, endpoint.Base, &record); err != nil {
				return 0, err
			}
			continue
		}
		if first && i == 0 {
			if record, err = c.learnOverhead(ctx, arm, record); err != nil {
				return 0, err
			}
		}
		if err := c.checkUsage(arm, &record); err != nil {
			return 0, err
		}
	}
	return latency, nil
}

// accepted sends a request, leaving out each optional field that the server refuses by name.
func (c *Checker) accepted(ctx context.Context, arm *Arm, endpoint fleet.Endpoint, salt string) (loadcore.Record, error) {
	for {
		var item workload.Item
		record, err := c.send(ctx, arm, endpoint, func(try int) ([]byte, error) {
			var err error
			item, err = c.typical(fmt.Sprintf("%s/%d", salt, try))
			return item.Body, err
		})
		record.AskedPrompt, record.AskedOutput = item.AskedPrompt, item.AskedOutput
		if err != nil || record.Status != http.StatusBadRequest && record.Status != http.StatusUnprocessableEntity {
			return record, err
		}
		fields := c.sentFields()
		named := slices.IndexFunc(fields, func(field string) bool { return strings.Contains(record.Error, field) })
		if named < 0 {
			return record, nil
		}
		if err := c.omit(arm, fields[named]); err != nil {
			return record, err
		}
	}
}

// typical returns a request of the workload. A sweep's phases are sized from its
// latency, so there it is one with a longer reply than most, not whichever comes first.
func (c *Checker) typical(salt string) (workload.Item, error) {
	count := 1
	if c.Plan.Kind.Steady() {
		count = candidates
	}
	if c.Plan.Workload.NoReuse {
		// If no row fits, the draw says why.
		rows, _ := c.Prompts.RowsWithin(c.Plan.Fit)
		count = max(min(count, rows), 1)
	}
	batch, err := c.Prompts.Draw(c.Plan.Fit, workload.Draw{Salt: salt, Count: count, Headroom: true})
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
func (c *Checker) send(ctx context.Context, arm *Arm, endpoint fleet.Endpoint, body func(try int) ([]byte, error)) (loadcore.Record, error) {
	began := time.Now()
	for try := 1; ; try++ {
		data, err := body(try)
		if err != nil {
			return loadcore.Record{}, err
		}
		record, err := c.Fleet.Send(ctx, endpoint, api.WithModel(data, arm.Model), c.Plan.Load.RequestTimeout)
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

func overloaded(r *loadcore.Record) bool {
	return r.Outcome == loadcore.Timeout || r.Status == http.StatusTooManyRequests || r.Status == http.StatusRequestTimeout
}

// failed decides whether a failed preflight request ends the run. An overloaded
// engine is measured, and bench goes on to count any failure short of a refusal.
func (c *Checker) failed(arm *Arm, base string, record *loadcore.Record) error {
	message := fmt.Sprintf("%s failed the preflight request (%s): %s", base, record.FailureKind(), record.Error)
	switch {
	case record.Outcome == loadcore.ClientError || record.Outcome == loadcore.Cancelled:
		return fmt.Errorf("an agent could not send the preflight request to %s: %s", base, record.Error)
	case record.Status == http.StatusUnauthorized || record.Status == http.StatusForbidden:
		message += "; set OPENAI_API_KEY or pass --api-key"
	case record.Status == http.StatusNotFound:
		message += "; check the URL, --endpoint and --model"
	case record.Outcome == loadcore.Truncated && record.FinishReason != "":
		message += "; if its streams never end with [DONE], pass --engine transformers"
	}
	if overloaded(record) || c.Plan.Kind.Verbatim() && !refused(record) {
		c.warn("%s: %s", arm.Name, message)
		return nil
	}
	return result.Errorf(result.Failed, "%s", message)
}

// learnOverhead corrects for what the server adds to a real request and a tokenize route does not
// show. A second request must bear the correction out: a server that truncates prompts, or that
// reports a constant, differs too. It returns the record that was made with the overhead now in force.
func (c *Checker) learnOverhead(ctx context.Context, arm *Arm, record loadcore.Record) (loadcore.Record, error) {
	lexicon, excess := &c.Plan.Fit.Lexicon, record.PromptTokens-record.AskedPrompt
	if c.Frozen || !c.Prompts.NeedsLexicon() || lexicon.Guessed || record.PromptTokens == loadcore.NoCount ||
		excess == 0 || abs(excess) > mostOverhead {
		return record, nil
	}
	lexicon.Overhead += excess
	again, err := c.accepted(ctx, arm, arm.Endpoints[0], "preflight/overhead")
	if err != nil {
		return record, err
	}
	if again.Outcome == loadcore.Completed && 4*abs(again.PromptTokens-again.AskedPrompt) <= abs(excess) {
		return again, nil
	}
	lexicon.Overhead -= excess
	return record, nil
}

func abs(n int) int { return max(n, -n) }

func (c *Checker) checkUsage(arm *Arm, record *loadcore.Record) error {
	if record.OutputTokens == loadcore.NoCount {
		if c.Plan.Objectives.TPOT != nil {
			return fmt.Errorf("%s reports no usage, so TPOT is UNAVAILABLE and the tpot objective cannot be judged; use ttft and e2el objectives instead", arm.Name)
		}
		c.warn("%s reports no usage, so its token figures and TPOT are UNAVAILABLE", arm.Name)
		return nil
	}
	if record.OutputTokens > record.AskedOutput || record.OutputTokens < record.AskedOutput && c.Plan.Workload.IgnoreEOS {
		c.warn("%s does not honour the output length: the preflight request asked for %d tokens and got %d", arm.Name, record.AskedOutput, record.OutputTokens)
	}
	if excess := record.PromptTokens - record.AskedPrompt; record.AskedPrompt > 0 && record.PromptTokens != loadcore.NoCount &&
		abs(excess)*50 > record.AskedPrompt {
		c.warn("%s counts %d tokens in a prompt made to have %d; it may truncate prompts, or its tokenizer or chat template may not be that of the first arm",
			arm.Name, record.PromptTokens, record.AskedPrompt)
	}
	return nil
}
