package main

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/loadline/loadline/loadcore"
)

// traceFlags settle what a trace cannot tell. The hidden ones are vLLM's names for them.
type traceFlags struct {
	TraceTimeUnit  string   `placeholder:"UNIT" help:"Unit of a trace's numeric times, such as s or ms. Detected by default."`
	TraceBlockSize int      `placeholder:"N" help:"Tokens that each of a trace's hash_ids stands for. Detected by default."`
	TraceColumns   []string `type:"pairs" placeholder:"ROLE=NAME" help:"A trace's own name for time, input, output or blocks."`
	TraceModel     string   `placeholder:"NAME" help:"Keep only a trace's rows for this model."`

	TimedTraceChunkHashSize     int      `hidden:""`
	TimedTraceSecMultiplier     *float64 `hidden:""`
	TimedTraceLabelTimestamp    string   `hidden:""`
	TimedTraceLabelInputLength  string   `hidden:""`
	TimedTraceLabelOutputLength string   `hidden:""`
	TimedTraceLabelHashIDs      string   `hidden:"" name:"timed-trace-label-hash-ids"`
}

func (f *traceFlags) apply(w *loadcore.Workload) error {
	w.BlockSize = cmp.Or(f.TraceBlockSize, f.TimedTraceChunkHashSize, w.BlockSize)
	w.TraceModel = cmp.Or(f.TraceModel, w.TraceModel)
	if m := f.TimedTraceSecMultiplier; m != nil {
		if !(*m >= 1e-9 && *m <= 86400) {
			return fmt.Errorf("--timed-trace-sec-multiplier is %v; it must be from 1e-9 to 86400", *m)
		}
		w.TimeUnit = time.Duration(*m*1e9 + 0.5).String()
	}
	w.TimeUnit = cmp.Or(f.TraceTimeUnit, w.TimeUnit)
	columns := map[string]string{
		"time": f.TimedTraceLabelTimestamp, "input": f.TimedTraceLabelInputLength,
		"output": f.TimedTraceLabelOutputLength, "blocks": f.TimedTraceLabelHashIDs,
	}
	maps.DeleteFunc(columns, func(_, name string) bool { return name == "" })
	for _, pair := range f.TraceColumns {
		role, name, found := strings.Cut(pair, "=")
		if !found {
			return fmt.Errorf("--trace-columns takes ROLE=NAME, such as time=created_at; got %q", pair)
		}
		columns[role] = name
	}
	if len(columns) > 0 {
		w.Columns = columns
	}
	return nil
}
