package preflight

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/loadline/loadline/internal/engine"
	"github.com/loadline/loadline/internal/result"
)

// findFlush looks for the flush route by using it. Without one, an arm is BLOCKED if a flush is required.
func (t *Target) findFlush(ctx context.Context, _ bool) error {
	c := t.config
	t.flushes = c.Spec.Protocol.Flush != "off"
	for i := 0; t.flushes && i < len(t.Replicas); i++ {
		flush, err := c.Agents.Flush(ctx, t.Replicas[i])
		if err != nil {
			return err
		}
		if t.flushes = flush.Verdict != engine.Unsupported; !t.flushes && c.Spec.Protocol.Flush == "require" {
			return result.Errorf(result.Blocked, "a flush is required, and %s has no route for one: %s", t.Replicas[i].Base, t.dialect.FlushAdvice)
		}
	}
	if !t.flushes {
		t.warnOfSharedCache()
	}
	return nil
}

// warnOfSharedCache is for an arm that is never flushed. All arms get the same prompts,
// so one that shares its server and model with another finds them in the cache.
func (t *Target) warnOfSharedCache() {
	for _, other := range t.config.Spec.Arms {
		if other.Name == t.Name {
			return
		}
		shared := slices.ContainsFunc(other.Endpoints, func(base string) bool { return slices.Contains(t.Endpoints, base) })
		// An arm that is added later at the same address is a server that was started anew.
		if shared && other.Model == t.Model && other.Cohort == t.Cohort {
			t.config.warn("%s and %s send the same prompts to one server with no flush, so whichever runs second may find them cached; give each arm a server, or make the flush work",
				other.Name, t.Name)
		}
	}
}

// Flush empties the cache of every replica. The arm's state is that of its
// worst replica. The evidence is returned even with an error.
func (t *Target) Flush(ctx context.Context, salt string) (result.Cache, error) {
	cache := result.Cache{State: result.CacheUncontrolled}
	if !t.flushes {
		if t.config.Spec.Protocol.Flush != "off" {
			cache.Advice = t.dialect.FlushAdvice
		}
		return cache, nil
	}
	parts := slices.Repeat([]result.Cache{cache}, len(t.Replicas))
	var group errgroup.Group
	for i := range parts {
		group.Go(func() error { return t.flushReplica(ctx, i, salt, &parts[i]) })
	}
	err := group.Wait()
	bestFirst := []result.CacheState{result.CacheCold, result.CacheFlushed, result.CacheUnconfirmed, result.CacheWarm, result.CacheUncontrolled}
	cache.State = result.CacheCold
	for _, part := range parts {
		cache.Replies = append(cache.Replies, part.Replies...)
		cache.Canaries = append(cache.Canaries, part.Canaries...)
		if slices.Index(bestFirst, part.State) > slices.Index(bestFirst, cache.State) {
			cache.State = part.State
		}
	}
	switch cache.State {
	case result.CacheFlushed, result.CacheUnconfirmed:
		cache.Advice = t.dialect.CachedTokensAdvice
	case result.CacheWarm:
		cache.Advice = t.dialect.WarmAdvice
	}
	return cache, err
}

func (t *Target) flushReplica(ctx context.Context, index int, salt string, cache *result.Cache) error {
	canaries, err := t.plant(ctx, index, salt)
	if err != nil {
		return err
	}
	if err := t.retryFlush(ctx, index, cache); err != nil {
		return err
	}
	return t.check(ctx, index, canaries, cache)
}

// retryFlush asks until the engine stops refusing, keeping the replies of the first and the last try.
func (t *Target) retryFlush(ctx context.Context, index int, cache *result.Cache) (err error) {
	c := t.config
	var flush engine.Flush
	var first []result.Reply
	interrupted := retry(ctx, c.FlushTimeout, func() bool {
		flush, err = c.Agents.Flush(ctx, t.Replicas[index])
		for i := range flush.Replies {
			flush.Replies[i].Endpoint = index
		}
		if cache.Replies = slices.Concat(first, flush.Replies); first == nil {
			first = flush.Replies
		}
		return flush.Verdict == engine.Refused || flush.Verdict == engine.Unsupported
	})
	switch {
	case interrupted != nil || err != nil:
		return cmp.Or(interrupted, err)
	case flush.Verdict == engine.Confirmed:
		cache.State = result.CacheFlushed
	case flush.Verdict == engine.Unconfirmed:
		cache.State = result.CacheUnconfirmed
	default:
		answer := "no route"
		for _, last := range flush.Replies {
			answer = fmt.Sprintf("%s gave %d %s", last.Request, last.Status, last.Body)
		}
		return fmt.Errorf("flush refused by %s for %v: %s; stop other clients, raise --flush-timeout or pass --flush off",
			t.Replicas[index].Base, c.FlushTimeout, answer)
	}
	return nil
}
