package workload

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/loadline/loadline/loadcore"
)

// The names of loadcore.Workload.Dataset.
const (
	Random           = "random"
	PrefixRepetition = "prefix_repetition"
	ShareGPT         = "sharegpt"
	Custom           = "custom"
	OpenAIBatch      = "batch"
	Text             = "text"
	Trace            = "trace"
)

const (
	// maxTokens bounds any one length.
	maxTokens = 10_000_000
	// maxCount bounds the requests of one draw.
	maxCount = 100_000_000
)

// Source is a checked workload, ready to draw requests from.
type Source struct {
	spec     loadcore.Workload
	settings settings
}

// Open checks a workload, and reads and digests its file if it has one.
func Open(spec loadcore.Workload) (*Source, error) {
	if err := checkSpec(spec); err != nil {
		return nil, err
	}
	if spec.Dataset != Random && spec.Dataset != PrefixRepetition {
		return nil, fmt.Errorf("dataset %q is not known", spec.Dataset)
	}
	spec.IgnoreEOS = true
	s := &Source{spec: spec}
	var err error
	s.settings, err = parseSettings(spec)
	return s, err
}

func checkSpec(spec loadcore.Workload) error {
	least := 0
	if spec.Dataset == Random || spec.Dataset == PrefixRepetition {
		least = 1
	}
	for _, length := range []struct {
		name         string
		value, least int
	}{
		{"input length", spec.InputLen, least},
		{"output length", spec.OutputLen, least},
		{"prefix length", spec.PrefixLen, 0},
		{"context limit", spec.ContextLimit, 0},
		{"block size", spec.BlockSize, 0},
	} {
		if length.value < length.least || length.value > maxTokens {
			return fmt.Errorf("the %s is %d; it must be from %d to %d tokens", length.name, length.value, length.least, maxTokens)
		}
	}
	for _, ratio := range []float64{spec.InputRangeRatio, spec.OutputRangeRatio} {
		if !(ratio >= 0 && ratio < 1) {
			return fmt.Errorf("the range ratio is %v; it must be at least 0, which fixes the length, and below 1", ratio)
		}
	}
	switch {
	case spec.Dataset == PrefixRepetition && spec.NumPrefixes < 1:
		return fmt.Errorf("the number of prefixes is %d; it must be at least 1", spec.NumPrefixes)
	case spec.TokenIDs && spec.Chat:
		return errors.New("chat messages cannot hold token ids; drop --token-ids or use /v1/completions")
	case !slices.Contains([]string{"", clip, skip, send}, spec.Overlong):
		return fmt.Errorf("the policy for overlong requests is %q; it must be clip, skip or send", spec.Overlong)
	}
	return nil
}

// Spec returns the workload with all that was implied or detected filled in. Opening it gives the same Source.
func (s *Source) Spec() loadcore.Workload { return s.spec }

// Close frees what was read from the file. Batches must not be used after it.
func (s *Source) Close() error { return nil }

// NeedsLexicon reports whether prompts are made up from Fit.Lexicon.
func (s *Source) NeedsLexicon() bool { return !s.spec.TokenIDs }

// BodyFields lists, in order, the fields that bodies carry beyond the portable ones.
func (s *Source) BodyFields() []string { return slices.Sorted(maps.Keys(s.settings.optional)) }

// Timed reports whether requests come with times of their own.
func (s *Source) Timed() bool { return s.spec.Dataset == Trace }

// Rows returns the usable rows of the file, or 0 for a made-up workload, which has no end.
func (s *Source) Rows() int { return 0 }
