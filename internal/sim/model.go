// Package sim is a simulated LLM engine: a continuous-batching scheduler with
// a queue and a prefix cache, served over HTTP in real time ([New]) or run on a
// simulated clock ([Simulate]).
//
// It is what the client is checked against, so it must not know the client:
// it imports none of the client's stream, dialect or statistics code.
package sim

import (
	"errors"
	"time"
)

// Model is what an engine's work costs. The engine runs in steps. A step gives
// one token to every request that is decoding, reads up to BatchTokens of
// prompt, and lasts
//
//	StepCost + DecodeCost × requests decoding + PrefillCost × prompt tokens read.
//
// A request's first token comes at the end of the step that finishes its prompt.
type Model struct {
	StepCost    time.Duration `group:"Costs" default:"5ms" help:"Fixed cost of each step, which gives every running request one token."`
	DecodeCost  time.Duration `group:"Costs" default:"50us" help:"Added to a step by each request that is decoding."`
	PrefillCost time.Duration `group:"Costs" default:"15us" help:"Added to a step by each prompt token that is not cached."`

	MaxBatch    int `group:"Limits" default:"64" help:"Requests running at once, while the rest queue; 0 is no limit."`
	BatchTokens int `group:"Limits" default:"2048" help:"Prompt tokens read in one step; 0 is no limit."`
	KVTokens    int `group:"Limits" default:"524288" name:"kv-tokens" help:"Prompt and output tokens of all running requests; 0 is no limit."`
	CacheTokens int `group:"Limits" default:"1048576" help:"Size of the prefix cache; 0 is no cache."`
}

// DefaultModel carries about 30 requests/s of 1,024 tokens in and 128 out,
// each taking about a second.
func DefaultModel() Model {
	return Model{
		StepCost:    5 * time.Millisecond,
		DecodeCost:  50 * time.Microsecond,
		PrefillCost: 15 * time.Microsecond,
		MaxBatch:    64,
		BatchTokens: 2048,
		KVTokens:    1 << 19,
		CacheTokens: 1 << 20,
	}
}

// maxCost keeps the sum of a step's costs far from overflow.
const maxCost = time.Minute

func (m Model) validate() error {
	switch {
	case min(m.StepCost, m.DecodeCost, m.PrefillCost) < 0 || max(m.StepCost, m.DecodeCost, m.PrefillCost) > maxCost:
		return errors.New("the step, decode and prefill costs must be from 0 to 1m")
	case min(m.MaxBatch, m.BatchTokens, m.KVTokens, m.CacheTokens) < 0:
		return errors.New("the batch, KV and cache sizes must be 0 or more")
	}
	return nil
}
