package workload

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/api"
	"github.com/loadline/loadline/internal/workload/internal/dataset"
	"github.com/loadline/loadline/loadcore"
)

// The names of loadcore.Workload.Dataset.
const (
	Random           = "random"
	PrefixRepetition = "prefix_repetition"
	ShareGPT         = dataset.ShareGPT
	Custom           = dataset.Custom
	OpenAIBatch      = dataset.Batch
	Text             = dataset.Text
	Trace            = dataset.Trace
)

const (
	// maxTokens bounds any one length.
	maxTokens = dataset.MaxTokens
	// maxBody is the largest request that an agent takes.
	maxBody = 32 << 20
	// maxCount bounds the requests of one draw, each of which may take 50 bytes.
	maxCount = 20_000_000
)

// Source is a checked workload, ready to draw requests from.
type Source struct {
	spec     loadcore.Workload
	settings settings
	pacing   pacing
	// file is nil for a made-up workload.
	file  *dataset.File
	media []mediaFile
}

// Open checks a workload, and reads and digests its file if it has one. If
// Dataset is empty, the file tells it. If FileSHA256 is set, the file must have it.
func Open(spec loadcore.Workload) (*Source, error) { return Opener{}.Open(spec) }

// Opener is what a study may ask of Open.
type Opener struct {
	// EitherRoute lets a file of chat messages make the workload Chat instead of being refused.
	EitherRoute bool
	// WholeTrace, unless 0, says that a trace is to be replayed whole, and may have only that many requests.
	WholeTrace int
}

// Open is the package's Open.
func (o Opener) Open(spec loadcore.Workload) (*Source, error) {
	spec = Trimmed(spec)
	if err := cmp.Or(checkRoute(spec), checkSpec(spec)); err != nil {
		return nil, err
	}
	s := &Source{spec: spec}
	var err error
	if spec.Path != "" {
		if spec.Overlong == skip || spec.Turns != allTurns && (spec.Turns != "" || spec.Untimed) {
			o.WholeTrace = 0 // not every row is sent
		}
		if s.file, err = dataset.Open(spec, o.WholeTrace); err != nil {
			return nil, err
		}
		s.spec.Chat = spec.Chat || o.EitherRoute && s.file.HasMessages
		err = cmp.Or(s.checkRows(), s.adoptFile())
	}
	if err == nil {
		err = cmp.Or(s.adoptSessions(), refuseMisfits(s.spec), s.openMedia())
	}
	if err == nil {
		s.spec.IgnoreEOS = spec.IgnoreEOS || s.madeUp() && API(spec).Streams()
		s.settings, err = parseSettings(s.spec)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Source) adoptFile() error {
	spec, file := &s.spec, s.file
	switch {
	case spec.FileSHA256 != "" && spec.FileSHA256 != file.SHA256:
		return fmt.Errorf("%s has changed: its SHA-256 is %s, not %s; restore it, or start a new run", spec.Path, file.SHA256, spec.FileSHA256)
	case file.HasMessages && file.HasIDs:
		return fmt.Errorf("%s mixes chat messages with token ids, which no one route takes; split it", spec.Path)
	case file.HasMessages && !spec.Chat:
		return fmt.Errorf("%s holds chat messages or system prompts, which /v1/completions does not take; pass --backend openai-chat", spec.Path)
	case file.HasIDs && spec.Chat:
		return fmt.Errorf("%s holds token ids, which chat does not take; use /v1/completions", spec.Path)
	}
	spec.Dataset, spec.FileSHA256 = file.Layout, file.SHA256
	if file.Corrected {
		spec.Reading = dataset.Reading
	}
	if spec.Dataset == Trace {
		spec.Overlong = cmp.Or(spec.Overlong, clip)
	} else {
		spec.Overlong = cmp.Or(spec.Overlong, skip)
	}
	return nil
}

// madeUp reports whether the prompts are ours rather than a file's.
func (s *Source) madeUp() bool { return s.file == nil || s.spec.Dataset == Trace }

// refuseMisfits keeps a setting that means nothing for a dataset from being passed over.
func refuseMisfits(spec loadcore.Workload) error {
	file, trace := spec.Path != "", spec.Dataset == Trace
	for _, setting := range []struct {
		name           string
		given, applies bool
	}{
		{"an input length", spec.InputLen != 0 || spec.PrefixLen != 0, !file},
		{"a range ratio", spec.InputRangeRatio != 0 || spec.OutputRangeRatio != 0, !file},
		{"--token-ids", spec.TokenIDs, !file || trace},
		{"--encoding", spec.Encoding != "", file},
		{"--overlong clip", spec.Overlong == clip, trace || spec.Turns != ""},
		{"--overlong skip", spec.Overlong == skip, file || spec.Turns != ""},
		{"--trace-time-unit", spec.TimeUnit != "", trace},
		{"--trace-block-size", spec.BlockSize != 0, trace},
		{"--trace-columns", len(spec.Columns) != 0, trace},
		{"--trace-model", spec.TraceModel != "", trace},
	} {
		if setting.given && !setting.applies {
			return fmt.Errorf("%s does not apply to the %s dataset; drop it", setting.name, spec.Dataset)
		}
	}
	return nil
}

func checkSpec(spec loadcore.Workload) error {
	least := 0
	switch spec.Dataset {
	case Random, PrefixRepetition:
		if least = 1; spec.Path != "" {
			return fmt.Errorf("the %s dataset reads no file; drop --dataset-path or --dataset-name", spec.Dataset)
		}
	case "", ShareGPT, Custom, OpenAIBatch, Text, Trace:
		if spec.Path == "" {
			return fmt.Errorf("the dataset %q needs a file; pass --dataset-path", spec.Dataset)
		}
	default:
		return fmt.Errorf("the dataset %q is not supported; --dataset-name takes random, prefix_repetition, sharegpt, custom, batch, text, trace or hf", spec.Dataset)
	}
	// A length that the API has no use for is 0.
	kept := Trimmed(loadcore.Workload{API: spec.API, InputLen: least, OutputLen: least})
	leastInput, leastOutput := kept.InputLen, kept.OutputLen
	for _, length := range []struct {
		name         string
		value, least int
	}{
		{"input length", spec.InputLen, leastInput},
		{"output length", spec.OutputLen, leastOutput},
		{"prefix length", spec.PrefixLen, 0},
		{"context limit", spec.ContextLimit, 0},
		{"block size", spec.BlockSize, 0},
	} {
		if length.value < length.least || length.value > maxTokens {
			return fmt.Errorf("the %s is %d; it must be from %d to %d tokens", length.name, length.value, length.least, maxTokens)
		}
	}
	switch {
	case spec.Reading < 0 || spec.Reading > dataset.Reading:
		return fmt.Errorf("the workload's reading is %d, and this loadline knows none above %d; use a newer one", spec.Reading, dataset.Reading)
	case spec.Dataset == PrefixRepetition && spec.NumPrefixes < 1:
		return fmt.Errorf("the number of prefixes is %d; it must be at least 1", spec.NumPrefixes)
	case spec.TokenIDs && spec.Chat:
		return errors.New("chat messages cannot hold token ids; drop --token-ids or use /v1/completions")
	case !slices.Contains([]string{"", clip, skip, send}, spec.Overlong):
		return fmt.Errorf("the policy for overlong requests is %q; it must be clip, skip or send", spec.Overlong)
	}
	return checkRanges(spec)
}

// Spec returns the workload with all that was implied or detected filled in. Opening it gives the same Source.
func (s *Source) Spec() loadcore.Workload { return s.spec }

// Close frees what was read from the file. Batches must not be used after it.
func (s *Source) Close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}

// NeedsLexicon reports whether prompts are made up from Fit.Lexicon.
func (s *Source) NeedsLexicon() bool {
	return s.madeUp() && !s.spec.TokenIDs && API(s.spec) != api.Transcription
}

// BodyFields lists, in order, the fields that bodies carry beyond the portable ones.
func (s *Source) BodyFields() []string {
	fields := slices.Collect(maps.Keys(s.settings.optional))
	if s.file != nil {
		fields = append(fields, s.file.Fields...)
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

// Timed reports whether requests come with times of their own.
func Timed(w loadcore.Workload) bool { return w.Dataset == Trace && !w.Untimed }

// Timed is that of its workload.
func (s *Source) Timed() bool { return Timed(s.spec) }

// Rows returns the usable rows of the file, or 0 for a made-up workload, which has no end.
func (s *Source) Rows() int {
	if s.file == nil {
		return 0
	}
	return cmp.Or(len(s.file.Sessions), s.file.Rows)
}
