package sim

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// job is one request as the scheduler sees it.
type job struct {
	arrived time.Duration
	prompt  int
	output  int
	blocks  []blockHash // the prompt's whole blocks; nil bypasses the cache
	final   []blockHash // those of the prompt and the whole reply
	alone   bool        // shares no step with another request

	// onToken is called at the end of each step that gives the job a token.
	onToken func(j *job, at time.Duration)

	cached    int // prompt tokens found in the cache on admission
	read      int // prompt tokens done, those in the current step included
	generated int
	yields    bool // the current step ends with a token for it
	dropped   bool // its client hung up
}

// counters only grow.
type counters struct {
	promptTokens, cachedTokens, generatedTokens int
}

// scheduler batches jobs into steps. It reads no clock: its caller decides
// whether a step's end is waited for or jumped to.
type scheduler struct {
	model   Model
	cache   *prefixCache
	waiting []*job // in order of arrival
	running []*job
	held    int           // KV tokens reserved by running jobs
	now     time.Duration // the end of the latest step begun
	totals  counters
}

func newScheduler(m Model) *scheduler {
	return &scheduler{model: m, cache: newPrefixCache(m.CacheTokens), now: math.MinInt64}
}

func (s *scheduler) add(j *job) { s.waiting = append(s.waiting, j) }

func (s *scheduler) idle() bool { return len(s.running)+len(s.waiting) == 0 }

// drop frees whatever j holds.
func (s *scheduler) drop(j *job) {
	j.dropped = true
	if i := slices.Index(s.waiting, j); i >= 0 {
		s.waiting = slices.Delete(s.waiting, i, i+1)
	}
	s.retire()
}

// beginStep plans the next step and returns when it ends. The scheduler must not be idle.
func (s *scheduler) beginStep() time.Duration {
	if len(s.running) == 0 {
		s.now = max(s.now, s.waiting[0].arrived)
	}
	budget := orUnlimited(s.model.BatchTokens)
	cost := s.model.StepCost
	// Admission is lazy so that a job which this step cannot serve still counts as waiting.
	for i := 0; i < len(s.running) || (budget > 0 && s.admit()); i++ {
		j := s.running[i]
		if j.generated > 0 {
			cost += s.model.DecodeCost
			continue
		}
		tokens := min(j.prompt-j.read, budget)
		budget -= tokens
		j.read += tokens
		j.yields = j.read == j.prompt
		cost += time.Duration(tokens) * s.model.PrefillCost
	}
	s.now += cost
	return s.now
}

// admit starts the job at the head of the queue, if it has arrived and fits.
func (s *scheduler) admit() bool {
	if len(s.waiting) == 0 {
		return false
	}
	j := s.waiting[0]
	if j.arrived > s.now || !s.fits(j) {
		return false
	}
	s.waiting[0] = nil
	s.waiting = s.waiting[1:]
	s.running = append(s.running, j)
	s.held += j.prompt + j.output
	// The last prompt token is always computed, since the first output token comes from it.
	j.cached = min(s.cache.match(j.blocks), max(j.prompt-1, 0)/blockTokens) * blockTokens
	j.read = j.cached
	return true
}

func (s *scheduler) fits(j *job) bool {
	if len(s.running) == 0 {
		return true
	}
	return !j.alone && !s.running[0].alone &&
		len(s.running) < orUnlimited(s.model.MaxBatch) &&
		s.held+j.prompt+j.output <= orUnlimited(s.model.KVTokens)
}

// endStep hands out the tokens of the step last begun.
func (s *scheduler) endStep() {
	for _, j := range s.running {
		if !j.yields {
			continue
		}
		if j.generated == 0 {
			s.cache.insert(j.blocks)
			s.totals.promptTokens += j.prompt
			s.totals.cachedTokens += j.cached
		}
		if j.generated++; j.generated == j.output {
			s.cache.insert(j.final)
		}
		s.totals.generatedTokens++
		j.onToken(j, s.now)
	}
	s.retire()
}

func (s *scheduler) retire() {
	s.running = slices.DeleteFunc(s.running, func(j *job) bool {
		over := j.dropped || j.generated >= j.output
		if over {
			s.held -= j.prompt + j.output
		}
		return over
	})
}

func orUnlimited(limit int) int { return cmp.Or(limit, math.MaxInt) }
