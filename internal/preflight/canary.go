package preflight

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/loadline/loadline/internal/api"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
)

const (
	// canaryWords spans several cache blocks of any engine.
	canaryWords  = 300
	mostCanaries = 66
	// spread is how many requests it takes to expect that a balancer sends some to another replica.
	spread = 8
	// rankHeader chooses a data-parallel rank of vLLM or SGLang.
	rankHeader = "X-Data-Parallel-Rank"
)

// canary is a prompt that was seen to hit the cache before the flush.
type canary struct {
	result.Canary
	body []byte
}

// hit allows for the BOS and template tokens that unrelated prompts share.
func hit(r *loadcore.Record) bool {
	return r.Outcome == loadcore.Completed && r.CachedTokens > 0 && r.CachedTokens*2 >= r.PromptTokens
}

// sendCanary sends a body to one rank of a replica.
func (t *Target) sendCanary(ctx context.Context, c *caches, rank int, body []byte) (loadcore.Record, error) {
	e := t.Replicas[c.replica]
	if c.ranks > 1 {
		e = e.With(http.Header{rankHeader: {strconv.Itoa(rank)}})
	}
	return t.config.Agents.Send(ctx, e, body, t.config.Spec.Load.RequestTimeout)
}

// missesCopies sends a prompt, and then copies of it on several connections at once. One cache
// hits them all. Lone requests would not do: a balancer may hand each to the same replica.
func (t *Target) missesCopies(ctx context.Context, c *caches) (bool, error) {
	body := t.canaryBody()
	if first, err := t.sendCanary(ctx, c, 0, body); err != nil || first.Outcome != loadcore.Completed {
		return false, err
	}
	var hits, misses atomic.Int32
	var group errgroup.Group
	for range spread {
		group.Go(func() error {
			record, err := t.sendCanary(ctx, c, 0, body)
			if hit(&record) {
				hits.Add(1)
			} else if record.Outcome == loadcore.Completed {
				misses.Add(1)
			}
			return err
		})
	}
	err := group.Wait()
	return hits.Load() > 0 && misses.Load() > 0, err
}

// plant sends each canary twice to each rank. It stops, saying why, where the
// second is no hit, because a miss after the flush would then prove nothing.
func (t *Target) plant(ctx context.Context, c *caches) (planted []canary, doubt string, _ error) {
	for range c.canaries() {
		body := t.canaryBody()
		for rank := range c.ranks {
			first, err := t.sendCanary(ctx, c, rank, body)
			second := first
			if err == nil && first.Outcome == loadcore.Completed {
				second, err = t.sendCanary(ctx, c, rank, body)
			}
			switch {
			case err != nil:
				return nil, "", err
			case rank > 0 && (hit(&first) || !hit(&second)):
				return planted, fmt.Sprintf("of %d data-parallel ranks, canaries reached only the first %d; let the header %s through to a release that honours it",
					c.ranks, rank, rankHeader), nil
			case second.Outcome != loadcore.Completed:
				return planted, fmt.Sprintf("a canary failed (%s): %s", second.FailureKind(), second.Error), nil
			case second.Whole && !hit(&second):
				return planted, "this API's replies show no cached tokens, so no canary can check the flush", nil
			case second.CachedTokens == loadcore.NoCount && len(planted) == 0:
				return planted, t.dialect.CachedTokensAdvice, nil
			case !hit(&second):
				return planted, "a repeated prompt missed the cache, so either there is none, or there are several behind the URL; name each replica as an endpoint of its own", nil
			}
			planted = append(planted, canary{result.Canary{Endpoint: c.replica, Rank: rank, PromptTokens: second.PromptTokens, CachedBefore: second.CachedTokens}, body})
		}
	}
	return planted, "", nil
}

// recheck sends the canaries again after the flush, and counts those that hit and those that miss.
func (t *Target) recheck(ctx context.Context, c *caches, canaries []canary, cache *result.Cache) (hits, misses int, _ error) {
	// Newest first: in the order of planting, each could evict the next from a small cache that was never flushed.
	for _, planted := range slices.Backward(canaries) {
		record, err := t.sendCanary(ctx, c, planted.Rank, planted.body)
		if err != nil {
			return 0, 0, err
		}
		if record.Outcome != loadcore.Completed {
			continue
		}
		// vLLM leaves the count out when it is 0.
		planted.CachedAfter = max(record.CachedTokens, 0)
		cache.Canaries = append(cache.Canaries, planted.Canary)
		if hit(&record) {
			hits++
		} else {
			misses++
		}
	}
	return hits, misses, nil
}

func (t *Target) canaryBody() []byte { return api.WithModel(t.config.oneToken(canaryWords), t.Model) }

// oneToken is a body that asks for one token. Its words owe nothing to the seed:
// a replica that no flush reaches would still hold those of an earlier run.
func (c *Config) oneToken(count int) []byte {
	fit := c.Spec.Fit
	if fit.ContextLimit > 0 {
		count = min(count, fit.ContextLimit/4)
	}
	var text strings.Builder
	for range count {
		text.WriteString(" " + fit.Lexicon.Words[rand.IntN(len(fit.Lexicon.Words))])
	}
	return workload.Plain(c.Spec.Workload, fit, text.String(), 1)
}
