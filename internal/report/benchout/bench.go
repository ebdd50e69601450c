// Package benchout gives a bench run the two outputs that users of
// vllm bench serve expect: its summary and its result file. It computes no
// figure, and writes null where vLLM would write 0 for one that is unknown.
// Package benchfile reads such files back.
package benchout

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/store"
)

// Run is what is known of a bench run, however it ended. Any field may be nil.
type Run struct {
	Plan *spec.Spec
	// Folder is as it stands after the seal.
	Folder *store.Folder
	Report *analysis.Report
	// Err is what ended the command early.
	Err error
}

// Options are vLLM's output flags.
type Options struct {
	// Metrics default to ttft, tpot and itl, and Percentiles to 99.
	Metrics     []string
	Percentiles []float64

	Detailed, Append bool
	Dir, Filename    string

	Label, Backend, Tokenizer string
	// Model is the file's model_id where that is not the served model's name.
	Model string
}

// metric is a latency that --percentile-metrics can choose.
type metric struct {
	key, name, heading string
	of                 func(*analysis.Trial) *analysis.Distribution
}

var metrics = []metric{
	{"ttft", "TTFT", "Time to First Token", func(t *analysis.Trial) *analysis.Distribution { return t.TTFT }},
	{"tpot", "TPOT", "Time per Output Token (excl. 1st token)", func(t *analysis.Trial) *analysis.Distribution { return t.TPOT }},
	{"itl", "ITL", "Inter-token Latency", func(t *analysis.Trial) *analysis.Distribution { return t.ITL }},
	{"e2el", "E2EL", "End-to-end Latency", func(t *analysis.Trial) *analysis.Distribution { return t.E2EL }},
	{queueTime, "Client Queue Time", "Client-side Queueing", func(t *analysis.Trial) *analysis.Distribution { return t.SlotWait }},
	// loadline's E2EL runs from the scheduled instant, so it always holds the wait.
	{withQueue, "E2EL incl. Client Queue", "Queue-inclusive End-to-end Latency", func(t *analysis.Trial) *analysis.Distribution { return t.E2EL }},
}

const (
	queueTime = "client_queue_time"
	withQueue = "e2el_including_client_queue"
)

// Validate refuses options that would fail only once the run is over.
func (o Options) Validate() error {
	var keys []string
	for _, m := range metrics {
		keys = append(keys, m.key)
	}
	for _, name := range o.Metrics {
		if !slices.Contains(keys, name) {
			return fmt.Errorf("--percentile-metrics has no metric %q; use %s", name, strings.Join(keys, ", "))
		}
	}
	for _, p := range o.Percentiles {
		if !(p >= 0 && p <= 100) {
			return fmt.Errorf("--metric-percentiles must lie from 0 to 100, not %v", p)
		}
	}
	return nil
}

// Bench is one run, ready to be printed and saved.
type Bench struct {
	options Options
	plan    *spec.Spec
	folder  *store.Folder
	verdict result.Verdict
	labels  []analysis.Label
	// trial is empty if no attempt was made.
	trial *analysis.Trial
	ended time.Time
}

// New gathers a run. It fails only on options that Validate refuses.
func New(run Run, o Options) (*Bench, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	if len(o.Metrics) == 0 {
		o.Metrics = []string{"ttft", "tpot", "itl"}
	}
	if len(o.Percentiles) == 0 {
		o.Percentiles = []float64{99}
	}
	if o.Backend == "" {
		o.Backend = "openai"
	}
	b := &Bench{options: o, plan: run.Plan, folder: run.Folder, trial: &analysis.Trial{}, ended: time.Now()}
	b.verdict = result.Verdict{State: result.Invalid}
	if r := run.Report; r != nil {
		b.verdict, b.labels = r.Verdict, r.Labels
		if r.Plan != nil {
			b.plan = r.Plan
		}
		if len(r.Arms) > 0 && len(r.Arms[0].Points) > 0 && len(r.Arms[0].Points[0].Trials) > 0 {
			b.trial = r.Arms[0].Points[0].Trials[0]
		}
	}
	if b.plan == nil {
		b.plan = &spec.Spec{}
	}
	if run.Err != nil && (run.Report == nil || b.verdict.State == result.Measured) {
		b.verdict.State, b.verdict.Reasons = result.StateOf(run.Err), []string{run.Err.Error()}
	}
	return b, nil
}

// chosen lists the metrics that were asked for and that this load has, in vLLM's order.
func (b *Bench) chosen() []metric {
	capped, rate := b.plan.Load.MaxConcurrency > 0, b.rate()
	return slices.DeleteFunc(slices.Clone(metrics), func(m metric) bool {
		return !slices.Contains(b.options.Metrics, m.key) ||
			m.key == queueTime && !capped || m.key == withQueue && (!capped || rate == nil || rate.IsInf())
	})
}

// statistic is one figure of a metric, such as its mean or its p99.9. Its value is nil if it is unknown.
type statistic struct {
	name  string
	value *float64
}

func (b *Bench) statistics(m metric) []statistic {
	d := m.of(b.trial)
	all := []statistic{{name: "mean"}, {name: "median"}, {name: "std"}}
	if d != nil {
		all[0].value, all[1].value, all[2].value = &d.Mean, &d.P50, &d.Std
	}
	for _, p := range b.options.Percentiles {
		s := statistic{name: "p" + strconv.FormatFloat(p, 'f', -1, 64)}
		if ms, ok := d.Percentile(p); ok {
			s.value = &ms
		}
		all = append(all, s)
	}
	return all
}

func (b *Bench) rate() *spec.Number {
	if len(b.plan.Load.Rates) == 0 {
		return nil
	}
	return &b.plan.Load.Rates[0]
}

// goodput is nil without objectives, as in vLLM, and for a run that does not
// stand: a script that reads only vLLM's keys must not take it for a result.
func (b *Bench) goodput() *float64 {
	if b.plan.Objectives.Empty() || b.verdict.State != result.Measured {
		return nil
	}
	return b.trial.Goodput
}

// peakConcurrency is nil where no request completed.
func (b *Bench) peakConcurrency() *int {
	if b.trial.Completed == 0 {
		return nil
	}
	return &b.trial.MaxInFlight
}

func (b *Bench) model() string {
	if b.options.Model != "" || len(b.plan.Arms) == 0 {
		return b.options.Model
	}
	return b.plan.Arms[0].Model
}
