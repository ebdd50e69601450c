package sim

import (
	"hash/maphash"
	"math/rand/v2"
	"net/http"
	"strconv"
)

const (
	// DefaultSessionHeader is the one that the router hashes, unless the Config names another.
	DefaultSessionHeader = "X-Session-ID"
	// tokenHeader names the replica that answered. A request that brings it back goes there again.
	tokenHeader  = "X-Session-Token"
	mostReplicas = 1024
)

// route chooses by the request's token, else by its session's id, else at random.
func (s *Server) route(w http.ResponseWriter, r *http.Request) *engine {
	n := uint64(len(s.engines))
	if n == 1 {
		return s.engines[0]
	}
	at, err := strconv.ParseUint(r.Header.Get(tokenHeader), 10, 64)
	if id := r.Header.Get(s.config.SessionHeader); err != nil && id != "" {
		at = maphash.String(s.engines[0].seed, id)
	} else if err != nil {
		at = rand.Uint64()
	}
	w.Header().Set(tokenHeader, strconv.FormatUint(at%n, 10))
	return s.engines[at%n]
}

// flush empties each idle replica's cache, and reports whether all were idle.
func (s *Server) flush() (tokens int, idle bool) {
	idle = true
	for _, e := range s.engines {
		n, was := e.flush(s.config.FlushKeepsCache)
		tokens, idle = tokens+n, idle && was
	}
	return tokens, idle
}

// status is what the metrics route shows.
type status struct {
	counters
	running, waiting int
	kvUse            float64
}

// status adds the replicas up.
func (s *Server) status() (sum status) {
	for _, e := range s.engines {
		e.mu.Lock()
		one := e.scheduler
		sum.promptTokens, sum.cachedTokens = sum.promptTokens+one.totals.promptTokens, sum.cachedTokens+one.totals.cachedTokens
		sum.generatedTokens, sum.running, sum.waiting = sum.generatedTokens+one.totals.generatedTokens, sum.running+len(one.running), sum.waiting+len(one.waiting)
		if one.model.KVTokens > 0 {
			sum.kvUse += min(1, float64(one.held)/float64(one.model.KVTokens)) / float64(len(s.engines))
		}
		e.mu.Unlock()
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

// anyEngine is for work that belongs to no session.
func (s *Server) anyEngine() *engine { return s.engines[rand.IntN(len(s.engines))] }
