package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/loadline/loadline/internal/engine"
	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
)

// fitDialect makes the workload one that the arm takes, going by the table of engines.
func (t *Target) fitDialect(context.Context) error {
	c, d := t.config, &t.dialect
	if !d.TokenIDs && slices.ContainsFunc(c.classes(), func(k class) bool { return k.Workload.TokenIDs }) {
		return fmt.Errorf("%s (%s) does not take prompts as token ids; leave --token-ids out", t.Name, d.Title)
	}
	for _, field := range c.sentFields() {
		if slices.Contains(d.Refuses, field) {
			if err := t.omit(field); err != nil {
				return err
			}
		} else if spelling := d.Spellings[field]; spelling != "" {
			c.warn("%s (%s) ignores the field %s; it knows that setting as %s, which --extra-body can send", t.Name, d.Title, field, spelling)
		} else if slices.Contains(d.Ignores, field) {
			c.warn("%s (%s) ignores the field %s", t.Name, d.Title, field)
		}
	}
	if fit := &c.Spec.Fit; !c.Frozen {
		fit.Lexicon = workload.DefaultLexicon()
		for _, server := range t.Servers {
			fit.ContextLimit, fit.VocabSize = leastKnown(fit.ContextLimit, server.ContextLimit), leastKnown(fit.VocabSize, server.VocabSize)
		}
	}
	return nil
}

func leastKnown(a, b int) int {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}

// sentFields are those of the bodies that can be left out or spelt another way.
func (c *Config) sentFields() []string {
	fields := slices.Clone(ownFields)
	for _, prompts := range c.Prompts {
		fields = append(fields, prompts.BodyFields()...)
	}
	fields = slices.Compact(slices.Sorted(slices.Values(fields)))
	if slices.Contains(c.Spec.Fit.Omit, "max_tokens") { // its successor has none
		fields = slices.DeleteFunc(fields, func(field string) bool { return field == "max_completion_tokens" })
	}
	return slices.DeleteFunc(fields, func(field string) bool { return slices.Contains(c.Spec.Fit.Omit, field) })
}

// omit leaves a field out for all arms, so that they still get the same bytes.
func (t *Target) omit(field string) error {
	c := t.config
	if c.Frozen && c.Spec.Kind.Launched() {
		return fmt.Errorf("it refuses the field %s, which the settings before it were sent; name it first in --vary, in a new folder, and the field is left out for all", field)
	} else if c.Frozen {
		return fmt.Errorf("%s refuses the field %s, which the stored arms were sent; sweep all arms in a new folder, where it is left out for all", t.Name, field)
	}
	c.Spec.Fit.Omit = append(c.Spec.Fit.Omit, field)
	if field == "max_tokens" {
		c.warn("%s refuses the field max_tokens, so all arms are sent max_completion_tokens in its place", t.Name)
	} else {
		c.warn("%s refuses the field %s, so it is left out for all arms", t.Name, field)
	}
	return nil
}

var errNoCount = errors.New("the server gave no token count")

// calibrate learns from the first arm what words cost.
func (t *Target) calibrate(ctx context.Context) error {
	c := t.config
	if !t.first || c.Frozen || !slices.ContainsFunc(c.Prompts, (*workload.Source).NeedsLexicon) {
		return nil
	}
	defer c.waiting("%s to count tokens", t.Name)()
	switch lexicon, err := workload.Calibrate(ctx, t.counter()); {
	case err == nil:
		c.Spec.Fit.Lexicon = lexicon
	case !errors.Is(err, errNoCount):
		return err
	}
	if c.Spec.Fit.Lexicon.Guessed {
		c.warn("%s gave no usable token counts, so prompt lengths assume one token a word", t.Name)
	}
	return nil
}

// counter counts by the tokenize route where there is one, and else by the usage of a one-token request.
func (t *Target) counter() workload.Counter {
	c, e, hasRoute := t.config, t.Replicas[0], true
	return func(ctx context.Context, text string) (int, error) {
		if hasRoute {
			count, err := c.Agents.CountTokens(ctx, e, t.Model, text)
			if hasRoute = !errors.Is(err, engine.ErrUnsupported); hasRoute {
				return count, err
			}
		}
		record, err := t.send(ctx, e, c.Spec.Load.RequestTimeout, func(int) ([]byte, error) { return workload.Plain(c.Spec.Workload, c.Spec.Fit, text, 1), nil })
		if err == nil && (record.Outcome != loadcore.Completed || record.PromptTokens == loadcore.NoCount) {
			// The preflight request that follows explains a failure better.
			err = errNoCount
		}
		return record.PromptTokens, err
	}
}
