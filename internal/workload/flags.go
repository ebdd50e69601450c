package workload

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/loadline/loadline/loadcore"
)

// Default returns the settings that a dataset has until others are given. They are vLLM's.
func Default(dataset string) loadcore.Workload {
	w := loadcore.Workload{Dataset: dataset}
	switch dataset {
	case Random:
		w.InputLen, w.OutputLen = 1024, 128
	case PrefixRepetition:
		w.InputLen, w.OutputLen, w.PrefixLen, w.NumPrefixes = 256, 128, 256, 10
	case Custom:
		w.OutputLen = defaultOutput
	}
	return w
}

// Flags are a workload's settings as a user gives them. None has a default here,
// so that those which were given can be laid over a stored workload.
type Flags struct {
	DatasetName    string `group:"Workload" placeholder:"NAME" help:"random (the default), random-mm, prefix_repetition, sharegpt, custom, batch, text, trace or hf."`
	DatasetPath    string `group:"Workload" placeholder:"FILE" help:"A file of prompts or a trace, in place of made-up prompts. Its layout is detected."`
	Seed           *int64 `group:"Workload" placeholder:"0" help:"Seed of the prompts and the arrivals."`
	InputLen       *int   `group:"Workload" placeholder:"N" help:"Same as --random-input-len."`
	OutputLen      *int   `group:"Workload" placeholder:"N" help:"Output tokens, for any dataset; -1 takes them from the file."`
	IgnoreEOS      bool   `group:"Workload" name:"ignore-eos" help:"Generate to the output length. Made-up prompts and traces imply it."`
	TokenIDs       bool   `group:"Workload" name:"token-ids" help:"Send made-up prompts as token ids instead of text."`
	DisableShuffle bool   `group:"Workload" help:"Take a file's prompts in order."`
	NoOversample   bool   `group:"Workload" help:"Never use a row of the file twice: bench then sends fewer requests."`
	ContextLimit   int    `group:"Workload" placeholder:"N" help:"Most tokens in a request, in place of what the server reports."`
	Overlong       string `group:"Workload" placeholder:"POLICY" help:"For rows longer than the context: clip (default for traces), skip (for prompts) or send."`

	File     FileFlags     `embed:"" group:"Files and traces"`
	Sessions SessionFlags  `embed:"" group:"Sessions"`
	Sampling SamplingFlags `embed:"" group:"Request"`
}

// Apply lays the flags that were given over w. It reads no file; Open checks the result.
func (f *Flags) Apply(w *loadcore.Workload) (err error) {
	// A stored digest stays, and says whether a file that has moved is the same one.
	w.Path = cmp.Or(f.DatasetPath, w.Path)
	w.Seed = *cmp.Or(f.Seed, &w.Seed)
	w.IgnoreEOS = f.IgnoreEOS || w.IgnoreEOS
	w.TokenIDs = f.TokenIDs || w.TokenIDs
	w.InOrder = f.DisableShuffle || w.InOrder
	w.NoReuse = f.NoOversample || w.NoReuse
	w.ContextLimit = cmp.Or(f.ContextLimit, w.ContextLimit)
	w.Overlong = cmp.Or(f.Overlong, w.Overlong)
	f.Sessions.apply(w)
	if w.Dataset == Random {
		w.InputLen = *cmp.Or(f.InputLen, &w.InputLen)
	}
	if n := f.OutputLen; n != nil {
		if w.OutputLen = *n; *n == -1 && w.Path != "" {
			w.OutputLen = 0
		} else if *n < 1 {
			err = fmt.Errorf("the output length is %d; it must be at least 1, or -1 to take it from a file", *n)
		}
	}
	return errors.Join(err, f.File.Apply(w), f.Sampling.apply(w))
}

// FileFlags settle what a file cannot tell.
type FileFlags struct {
	Encoding       string   `placeholder:"NAME" help:"Encoding of a file that is not Unicode, such as gbk, shift_jis or windows-1251."`
	TraceTimeUnit  string   `placeholder:"UNIT" help:"Unit of a trace's numeric times, such as s or ms. Detected by default."`
	TraceBlockSize int      `placeholder:"N" help:"Tokens that each of a trace's hash_ids stands for. Detected by default."`
	TraceColumns   []string `type:"pairs" placeholder:"ROLE=NAME" help:"A trace's own name for time, input, output or blocks."`
	TraceModel     string   `placeholder:"NAME" help:"Keep only a trace's rows for this model."`
}

// Apply lays the flags that were given over w.
func (f *FileFlags) Apply(w *loadcore.Workload) error {
	w.Encoding = cmp.Or(f.Encoding, w.Encoding)
	w.TimeUnit = cmp.Or(f.TraceTimeUnit, w.TimeUnit)
	w.BlockSize = cmp.Or(f.TraceBlockSize, w.BlockSize)
	w.TraceModel = cmp.Or(f.TraceModel, w.TraceModel)
	for _, pair := range f.TraceColumns {
		role, name, found := strings.Cut(pair, "=")
		if !found {
			return fmt.Errorf("--trace-columns takes ROLE=NAME, such as time=created_at; got %q", pair)
		}
		// The map may be a stored workload's, which must stay as it is.
		columns := map[string]string{}
		maps.Copy(columns, w.Columns)
		columns[role], w.Columns = name, columns
	}
	return nil
}
