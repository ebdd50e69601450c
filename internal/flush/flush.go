// Package flush empties an arm's prefix caches and gathers the evidence that
// they are empty. It knows nothing of trials.
package flush

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/loadline/loadline/internal/engine"
	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/preflight"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// Flusher flushes one arm.
type Flusher struct {
	Fleet *fleet.Fleet
	Plan  *spec.Spec
	Arm   *preflight.Arm
	// Patience is how long a refusal is retried.
	Patience time.Duration

	// routeless is set by Find where some endpoint has no flush route.
	routeless bool
}

// Find looks for the flush route by using it. Without one, an arm is BLOCKED if a flush is required.
func (f *Flusher) Find(ctx context.Context) error {
	if f.Plan.Protocol.Flush == "off" {
		return nil
	}
	for _, endpoint := range f.Arm.Endpoints {
		flush, err := f.Fleet.Flush(ctx, endpoint)
		if err != nil {
			return err
		}
		if flush.Verdict != engine.Unsupported {
			continue
		}
		if f.Plan.Protocol.Flush == "require" {
			return result.Errorf(result.Blocked, "a flush is required, and %s has no route for one: %s", endpoint.Base, f.Arm.Dialect().FlushAdvice)
		}
		f.routeless = true
	}
	return nil
}

// Flushes reports, after Find, whether Flush will do anything.
func (f *Flusher) Flushes() bool { return f.Plan.Protocol.Flush != "off" && !f.routeless }

// Flush empties the cache of every endpoint. The arm's state is that of its
// worst endpoint. The evidence is returned even with an error.
func (f *Flusher) Flush(ctx context.Context, salt string) (result.Cache, error) {
	cache := result.Cache{State: result.CacheUncontrolled}
	if f.Plan.Protocol.Flush == "off" {
		return cache, nil
	}
	if f.routeless {
		cache.Advice = f.Arm.Dialect().FlushAdvice
		return cache, nil
	}
	parts := make([]result.Cache, len(f.Arm.Endpoints))
	var group errgroup.Group
	for i := range parts {
		group.Go(func() error { return f.endpoint(ctx, i, salt, &parts[i]) })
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
		cache.Advice = f.Arm.Dialect().CachedTokensAdvice
	case result.CacheWarm:
		cache.Advice = f.Arm.Dialect().WarmAdvice
	}
	return cache, err
}

func (f *Flusher) endpoint(ctx context.Context, index int, salt string, cache *result.Cache) error {
	cache.State = result.CacheUncontrolled
	canaries, err := f.plant(ctx, index, salt)
	if err != nil {
		return err
	}
	verdict, err := f.insist(ctx, index, cache)
	if err != nil {
		return err
	}
	cache.State = result.CacheFlushed
	if verdict == engine.Unconfirmed {
		cache.State = result.CacheUnconfirmed
	}
	return f.check(ctx, index, canaries, cache)
}

// insist asks until the engine stops refusing, keeping the replies of the first and the last try.
func (f *Flusher) insist(ctx context.Context, index int, cache *result.Cache) (engine.Verdict, error) {
	deadline := time.Now().Add(f.Patience)
	var first []result.Reply
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		flush, err := f.Fleet.Flush(ctx, f.Arm.Endpoints[index])
		if err != nil {
			return "", err
		}
		for i := range flush.Replies {
			flush.Replies[i].Endpoint = index
		}
		if cache.Replies = slices.Concat(first, flush.Replies); first == nil {
			first = flush.Replies
		}
		if flush.Verdict == engine.Confirmed || flush.Verdict == engine.Unconfirmed {
			return flush.Verdict, nil
		}
		if time.Now().After(deadline) {
			return "", f.refusal(index, flush.Replies)
		}
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-time.After(pause):
		}
	}
}

func (f *Flusher) refusal(index int, replies []result.Reply) error {
	answer := "no route"
	if len(replies) > 0 {
		last := replies[len(replies)-1]
		answer = fmt.Sprintf("%s gave %d %s", last.Request, last.Status, last.Body)
	}
	return fmt.Errorf("flush refused by %s for %v: %s; stop other clients, raise --flush-timeout or pass --flush off",
		f.Arm.Endpoints[index].Base, f.Patience, answer)
}
