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

// Flush empties the cache of every replica. The arm's state is that of its
// worst replica. The evidence is returned even with an error.
func (t *Target) Flush(ctx context.Context) (result.Cache, error) {
	cache := result.Cache{State: result.CacheUncontrolled, Advice: t.noFlushAdvice}
	if t.caches == nil {
		return cache, nil
	}
	parts := slices.Repeat([]result.Cache{cache}, len(t.Replicas))
	var group errgroup.Group
	for i := range parts {
		group.Go(func() error { return t.flushReplica(ctx, t.caches[i], &parts[i]) })
	}
	err := group.Wait()
	bestFirst := []result.CacheState{result.CacheCold, result.CacheFlushed, result.CacheUnconfirmed, result.CacheWarm, result.CacheUncontrolled}
	cache.State = result.CacheCold
	for _, part := range parts {
		cache.Replies = append(cache.Replies, part.Replies...)
		cache.Canaries = append(cache.Canaries, part.Canaries...)
		if slices.Index(bestFirst, part.State) > slices.Index(bestFirst, cache.State) {
			cache.State, cache.Advice = part.State, part.Advice
		}
	}
	return cache, err
}

// flushReplica calls a cache cold only if canaries were cached on every rank, and nothing suggests a cache that they did not reach.
func (t *Target) flushReplica(ctx context.Context, c *caches, cache *result.Cache) error {
	canaries, doubt, err := t.plant(ctx, c)
	if err != nil {
		return err
	}
	if err := t.retryFlush(ctx, c, cache); err != nil {
		return err
	}
	hits, misses, err := t.recheck(ctx, c, canaries, cache)
	switch {
	case err != nil:
		return err
	case hits > 0:
		cache.State, cache.Advice = result.CacheWarm, t.dialect.WarmAdvice
	case c.several != "":
		if cache.Advice = t.doubt(c); !c.allFlushed {
			cache.State = result.CacheUnconfirmed
		}
	case doubt != "" || misses < len(canaries):
		cache.Advice = cmp.Or(doubt, "a canary failed after the flush; see the engine's log")
	default:
		cache.State = result.CacheCold
		c.cold++
	}
	c.flushed++
	return nil
}

// retryFlush asks until the engine stops refusing, keeping the replies of the first and the last try.
func (t *Target) retryFlush(ctx context.Context, c *caches, cache *result.Cache) (err error) {
	e, patience := t.Replicas[c.replica], t.config.FlushTimeout
	var flush engine.Flush
	var first []result.Reply
	var workers int
	interrupted := retry(ctx, patience, func() bool {
		flush, err = t.config.Agents.Flush(ctx, e)
		flush, workers = flush.Routed()
		for i := range flush.Replies {
			flush.Replies[i].Endpoint = c.replica
		}
		if cache.Replies = slices.Concat(first, flush.Replies); first == nil {
			first = flush.Replies
		}
		return err == nil && !flush.Accepted()
	})
	switch {
	case interrupted != nil || err != nil:
		return cmp.Or(interrupted, err)
	case !flush.Accepted() && workers > 1:
		return fmt.Errorf("flush refused by some of the %d workers behind %s for %v: %s; stop other clients, name each worker with --flush-url, or pass --flush off",
			workers, e.Base, patience, lastReply(flush))
	case !flush.Accepted():
		return fmt.Errorf("flush refused by %s for %v: %s; stop other clients, raise --flush-timeout or pass --flush off", e.Base, patience, lastReply(flush))
	case flush.Verdict == engine.Confirmed:
		cache.State = result.CacheFlushed
	default:
		cache.State = result.CacheUnconfirmed
	}
	c.noteWorkers(workers)
	return nil
}

func lastReply(flush engine.Flush) string {
	if len(flush.Replies) == 0 {
		return "no route"
	}
	last := flush.Replies[len(flush.Replies)-1]
	return fmt.Sprintf("%s gave %d %s", last.Request, last.Status, last.Body)
}
