package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/loadline/loadline/internal/dialect"
	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
)

// Fit makes the workload one that every arm takes, going by their dialects,
// and learns from the first arm what words cost.
func (c *Checker) Fit(ctx context.Context, arms []*Arm) error {
	for _, arm := range arms {
		if err := c.fitDialect(arm); err != nil {
			return err
		}
		if !c.Frozen {
			for _, server := range arm.Servers {
				c.Plan.Fit.ContextLimit = leastKnown(c.Plan.Fit.ContextLimit, server.ContextLimit)
				c.Plan.Fit.VocabSize = leastKnown(c.Plan.Fit.VocabSize, server.VocabSize)
			}
		}
	}
	if c.Frozen {
		return nil
	}
	c.Plan.Fit.Lexicon = workload.DefaultLexicon()
	if !c.Prompts.NeedsLexicon() {
		return nil
	}
	lexicon, err := workload.Calibrate(ctx, c.counter(arms[0]))
	switch {
	case err == nil:
		c.Plan.Fit.Lexicon = lexicon
	case !errors.Is(err, errNoCount):
		return err
	}
	if c.Plan.Fit.Lexicon.Guessed {
		c.warn("%s gave no usable token counts, so prompt lengths assume one token a word", arms[0].Name)
	}
	return nil
}

func leastKnown(a, b int) int {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}

func (c *Checker) fitDialect(arm *Arm) error {
	d := arm.Dialect()
	if c.Plan.Workload.TokenIDs && !d.TokenIDs {
		return fmt.Errorf("%s (%s) does not take prompts as token ids; leave --token-ids out", arm.Name, d.Title)
	}
	for _, field := range c.sentFields() {
		switch d.Field(field) {
		case dialect.FieldRefused:
			if err := c.omit(arm, field); err != nil {
				return err
			}
		case dialect.FieldIgnored:
			advice := ""
			if spelling := d.Spelling(field); spelling != "" {
				advice = fmt.Sprintf("; it knows that setting as %s, which --extra-body can send", spelling)
			}
			c.warn("%s (%s) ignores the field %s%s", arm.Name, d.Title, field, advice)
		}
	}
	return nil
}

func (c *Checker) sentFields() []string {
	return slices.DeleteFunc(slices.Clone(c.Prompts.BodyFields()), func(field string) bool {
		return slices.Contains(c.Plan.Fit.Omit, field)
	})
}

// omit leaves a field out for all arms, so that they still get the same bytes.
func (c *Checker) omit(arm *Arm, field string) error {
	if c.Frozen {
		return fmt.Errorf("%s refuses the field %s, which the stored arms were sent; sweep all arms in a new folder, where it is left out for all", arm.Name, field)
	}
	c.Plan.Fit.Omit = append(c.Plan.Fit.Omit, field)
	c.warn("%s refuses the field %s, so it is left out for all arms", arm.Name, field)
	return nil
}

var errNoCount = errors.New("the server gave no token count")

// counter counts by the tokenize route where there is one, and else by the usage of a one-token request.
func (c *Checker) counter(arm *Arm) workload.Counter {
	var noRoute atomic.Bool
	endpoint := arm.Endpoints[0]
	return func(ctx context.Context, text string) (int, error) {
		if !noRoute.Load() {
			count, err := c.Fleet.CountTokens(ctx, endpoint, arm.Model, text)
			if !errors.Is(err, dialect.ErrUnsupported) {
				return count, err
			}
			noRoute.Store(true)
		}
		record, err := c.send(ctx, arm, endpoint, func(int) ([]byte, error) {
			return workload.Plain(c.Plan.Workload, c.Plan.Fit, text, 1), nil
		})
		if err == nil && (record.Outcome != loadcore.Completed || record.PromptTokens == loadcore.NoCount) {
			// The preflight request that follows explains a failure better.
			err = errNoCount
		}
		return record.PromptTokens, err
	}
}
