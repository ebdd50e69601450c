package sim

import (
	"cmp"
	"context"
	"hash/maphash"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
)

const (
	// DefaultSessionHeader is the one that the router hashes, unless the Config names another.
	DefaultSessionHeader = "X-Session-ID"
	// tokenHeader names the replica that answered. A request that brings it back goes there again.
	tokenHeader  = "X-Session-Token"
	mostReplicas = 1024
)

// replicas are engines behind one router, each with a batch and a cache of its own.
type replicas struct {
	engines []*engine
	header  string
}

func newReplicas(c Config) *replicas {
	all := &replicas{header: cmp.Or(c.SessionHeader, DefaultSessionHeader)}
	for range max(c.Replicas, 1) {
		all.engines = append(all.engines, newEngine(c.Model))
	}
	return all
}

func (all *replicas) run(ctx context.Context) {
	var running sync.WaitGroup
	for _, e := range all.engines {
		running.Go(func() { e.run(ctx) })
	}
	running.Wait()
}

// route chooses by the request's token, else by its session's id, else at random.
func (all *replicas) route(w http.ResponseWriter, r *http.Request) *engine {
	n := uint64(len(all.engines))
	if n == 1 {
		return all.engines[0]
	}
	at, err := strconv.ParseUint(r.Header.Get(tokenHeader), 10, 64)
	if id := r.Header.Get(all.header); err != nil && id != "" {
		at = maphash.String(all.engines[0].seed, id)
	} else if err != nil {
		at = rand.Uint64()
	}
	w.Header().Set(tokenHeader, strconv.FormatUint(at%n, 10))
	return all.engines[at%n]
}

// flush empties each idle replica's cache, and reports whether all were idle.
func (all *replicas) flush(keep bool) (tokens int, idle bool) {
	idle = true
	for _, e := range all.engines {
		n, was := e.flush(keep)
		tokens, idle = tokens+n, idle && was
	}
	return tokens, idle
}

// status adds the replicas up.
func (all *replicas) status() (sum status) {
	for _, e := range all.engines {
		s := e.status()
		sum.promptTokens, sum.cachedTokens = sum.promptTokens+s.promptTokens, sum.cachedTokens+s.cachedTokens
		sum.generatedTokens, sum.running, sum.waiting = sum.generatedTokens+s.generatedTokens, sum.running+s.running, sum.waiting+s.waiting
		sum.kvUse += s.kvUse / float64(len(all.engines))
	}
	return sum
}

// withReply is a prompt and the tokens of its reply, which an engine caches too.
func withReply(prompt []token, output int) []token {
	for i := range output {
		prompt = tokenize(prompt, replyWords[i%len(replyWords)])
	}
	return prompt
}

// any is for work that belongs to no session.
func (all *replicas) any() *engine { return all.engines[rand.IntN(len(all.engines))] }
