package preflight

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/api"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
)

const (
	// canaryWords spans several cache blocks of any engine.
	canaryWords  = 300
	mostCanaries = 66
)

// canary is a prompt that was seen to hit the cache before the flush.
type canary struct {
	result.Canary
	body []byte
}

// hit allows for the BOS and template tokens that unrelated prompts share.
func hit(cached, prompt int) bool { return cached > 0 && cached*2 >= prompt }

// plant sends each canary twice. It returns none where the engine does not show
// the second as a hit, because a miss after the flush would then prove nothing.
func (t *Target) plant(ctx context.Context, index int, salt string) ([]canary, error) {
	// With more canaries than slots, some are pushed out to any second tier of the cache.
	slots, _ := strconv.Atoi(t.Servers[index].Settings["total_slots"])
	var planted []canary
	for n := range min(slots+2, mostCanaries) {
		body := t.canaryBody(fmt.Sprint(salt, "/", index, "/", n))
		var record loadcore.Record
		for range 2 {
			var err error
			record, err = t.config.Agents.Send(ctx, t.Replicas[index], body, t.config.Spec.Load.RequestTimeout)
			if err != nil || record.Outcome != loadcore.Completed {
				return nil, err
			}
		}
		if !hit(record.CachedTokens, record.PromptTokens) {
			return nil, nil
		}
		planted = append(planted, canary{result.Canary{Endpoint: index, PromptTokens: record.PromptTokens, CachedBefore: record.CachedTokens}, body})
	}
	return planted, nil
}

// check sends the canaries again. One hit shows a warm cache; only misses by all of them show a cold one.
func (t *Target) check(ctx context.Context, index int, canaries []canary, cache *result.Cache) error {
	misses := 0
	// Newest first: in the order of planting, each could evict the next from a small cache that was never flushed.
	for _, c := range slices.Backward(canaries) {
		record, err := t.config.Agents.Send(ctx, t.Replicas[index], c.body, t.config.Spec.Load.RequestTimeout)
		if err != nil {
			return err
		}
		if record.Outcome != loadcore.Completed {
			continue
		}
		// vLLM leaves the count out when it is 0.
		c.CachedAfter = max(record.CachedTokens, 0)
		cache.Canaries = append(cache.Canaries, c.Canary)
		if hit(c.CachedAfter, c.PromptTokens) {
			cache.State = result.CacheWarm
		} else if misses++; misses == len(canaries) {
			cache.State = result.CacheCold
		}
	}
	return nil
}

func (t *Target) canaryBody(salt string) []byte {
	seed := sha256.Sum256(fmt.Append(nil, t.config.Spec.Workload.Seed, salt))
	count := canaryWords
	if limit := t.config.Spec.Fit.ContextLimit; limit > 0 {
		count = min(count, limit/4)
	}
	words, random := t.config.Spec.Fit.Lexicon.Words, rand.New(rand.NewChaCha8(seed))
	var text strings.Builder
	for range count {
		text.WriteString(" " + words[random.IntN(len(words))])
	}
	return api.WithModel(workload.Plain(t.config.Spec.Workload, t.config.Spec.Fit, text.String(), 1), t.Model)
}
