package preflight

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/engine"
	"github.com/loadline/loadline/internal/result"
)

// caches is what is known of the prefix caches behind one replica's URL.
type caches struct {
	replica int
	// Each of ranks has a cache, which a header chooses. So has each of llama.cpp's slots.
	ranks, slots int
	// several, unless "", says how it is known that there are caches which no canary can be aimed at.
	several string
	// allFlushed says that a flush reaches them all the same.
	allFlushed bool
	// flushed counts the flushes that were checked, and cold those that were verified.
	flushed, cold int
}

// findFlush looks for the flush route by using it. Without one, an arm is BLOCKED if a flush was asked for.
func (t *Target) findFlush(ctx context.Context) error {
	c := t.config
	if c.Spec.Protocol.Flush == "off" {
		if t.FlushURL != "" {
			c.warn("%s has a --flush-url, but is not flushed; pass --flush auto", t.Name)
		}
		t.warnOfSharedCache()
		return nil
	}
	for i, e := range t.Replicas {
		done := c.waiting("%s to answer a flush", e.Base)
		flush, err := c.Agents.Flush(ctx, e)
		if done(); err != nil {
			return err
		}
		flush, workers := flush.Routed()
		if flush.Verdict != engine.Unsupported {
			t.caches = append(t.caches, t.describeCaches(i, flush, workers))
			continue
		}
		t.caches, t.noFlushAdvice = nil, t.dialect.FlushAdvice
		if workers > 0 {
			t.noFlushAdvice = "its router flushed none of its workers: name each with --flush-url"
		}
		if len(e.FlushURLs) > 0 {
			return result.Errorf(result.Blocked, "the --flush-url of %s does not flush (%s); give the engine's base URL or its flush route, and start the engine with that route on", t.Name, lastReply(flush))
		} else if c.Spec.Protocol.Flush == "require" {
			return result.Errorf(result.Blocked, "a flush is required, and %s has no route for one: %s", e.Base, t.noFlushAdvice)
		}
		t.warnOfSharedCache()
		break
	}
	return nil
}

// describeCaches gathers what a replica's identity and its replies to a flush say.
func (t *Target) describeCaches(replica int, flush engine.Flush, workers int) *caches {
	server, named := t.identities[replica], len(t.Replicas[replica].FlushURLs)
	c := &caches{replica: replica, ranks: max(server.Ranks, 1), allFlushed: named > 0}
	for _, setting := range []string{"data_parallel_size", "dp_size"} {
		ranks, _ := strconv.Atoi(server.Settings[setting])
		c.ranks = max(c.ranks, ranks)
	}
	c.slots, _ = strconv.Atoi(server.Settings["total_slots"])
	c.slots = max(c.slots, len(slices.DeleteFunc(slices.Clone(flush.Replies), func(r result.Reply) bool { return !strings.Contains(r.Request, "/slots/") })))
	switch {
	case named > 1:
		c.several = fmt.Sprintf("--flush-url names %d replicas", named)
	case server.Processes > 1:
		c.several = fmt.Sprintf("at least %d processes answer there", server.Processes)
	case len(server.Addresses) > 1 && named == 0:
		c.several = fmt.Sprintf("its name has %d addresses", len(server.Addresses))
	}
	c.noteWorkers(workers)
	return c
}

// noteWorkers takes a router's word for how many workers it flushes. It may gain some during a study.
func (c *caches) noteWorkers(workers int) {
	if workers > 1 {
		c.several, c.allFlushed = fmt.Sprintf("its router has %d workers", workers), true
	}
}

// canaries are more than the slots, so that some are pushed out to any second tier of the cache. A router that
// chooses by the prompt shows its other replicas only to other prompts, so there are more until flushes prove to work.
func (c *caches) canaries() int {
	if few := min(c.slots+2, mostCanaries); c.cold > 0 && c.cold == c.flushed || few*c.ranks >= spread {
		return few
	}
	return spread / c.ranks
}

// countCaches looks for a balancer, behind which a flush and its canaries might all reach one replica.
func (t *Target) countCaches(ctx context.Context) error {
	for _, c := range t.caches {
		if c.several == "" && c.slots == 0 && t.takesControls {
			done := t.config.waiting("%s to answer its canaries", t.Name)
			missed, err := t.missesCopies(ctx, c)
			if done(); err != nil {
				return err
			} else if missed {
				// An engine passes a flush on to its own ranks, even if it does not let a request choose one.
				c.several, c.allFlushed = "a prompt that it had cached missed on other connections", c.allFlushed || c.ranks > 1
			}
		}
		if c.several == "" {
			continue
		}
		if !c.allFlushed && t.config.Spec.Protocol.Flush == "require" {
			return result.Errorf(result.Blocked, "a flush is required, but %s", t.doubt(c))
		}
		t.config.warn("%s", t.doubt(c))
	}
	return nil
}

// doubt says what cannot be shown of several caches behind one URL.
func (t *Target) doubt(c *caches) string {
	text := fmt.Sprintf("%s has several caches (%s)", t.Replicas[c.replica].Base, c.several)
	if c.allFlushed {
		return text + ", and canaries cannot be sent to each, so no flush is verified; name each replica as an endpoint of its own to verify it"
	}
	return text + ", and a flush may reach only one; name each replica with --flush-url, or as an endpoint of its own"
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
