package vllm

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/redact"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/workload"
)

// Output is the flags of the summary and the result file.
type Output struct {
	PercentileMetrics []string  `type:"list" placeholder:"ttft,tpot,itl" help:"Latencies to report: ttft, tpot, itl, e2el."`
	MetricPercentiles []float64 `type:"list" placeholder:"99" help:"Percentiles to report."`
	SaveResult        bool      `help:"Write vLLM's result file."`
	SaveDetailed      bool      `help:"Put each request's figures and text in it."`
	AppendResult      bool      `help:"Add a line to the result file."`
	ResultDir         string    `placeholder:"DIR" help:"Folder of the result file."`
	ResultFilename    string    `placeholder:"NAME" help:"Name of the result file."`
	Label             string    `help:"Label of the result, and the start of its file's name."`

	backend, model, tokenizer string
	secrets                   redact.Secrets
}

// Without keeps keys out of the result file and its name.
func (o Output) Without(secrets redact.Secrets) Output {
	o.secrets = secrets
	return o
}

func (o Output) saving() bool { return o.SaveResult || o.AppendResult }

// Check refuses what would fail only once the run is over. The folder is the run's, or "" if it is yet to be named.
func (o Output) Check(folder string) error {
	var keys []string
	for _, m := range metricsOf(&analysis.Trial{}) {
		keys = append(keys, m.key)
	}
	for _, name := range o.PercentileMetrics {
		if !slices.Contains(keys, name) {
			return fmt.Errorf("--percentile-metrics has no metric %q; use %s", name, strings.Join(keys, ", "))
		}
	}
	for _, p := range o.MetricPercentiles {
		if !(p >= 0 && p <= 100) {
			return fmt.Errorf("--metric-percentiles must lie from 0 to 100, not %v", p)
		}
	}
	if !o.saving() {
		return nil
	}
	return o.checkDestination(folder)
}

// Write prints the summary of a run, and saves its result file however it ended.
// The run has no report if nothing was stored, and cause is what ended it early.
func (o Output) Write(stdout, stderr io.Writer, terminal page.Terminal, run report.Source, cause error) (err error) {
	b := newBench(o, run, cause)
	if b.Seq > 0 {
		_, err = io.WriteString(stdout, b.summary(terminal))
		fmt.Fprintf(stderr, "evidence: %s\n", run.Path)
	}
	if !o.saving() {
		return err
	}
	path, unsaved := b.save()
	if unsaved == nil {
		fmt.Fprintf(stderr, "result file: %s\n", path)
	}
	return errors.Join(err, unsaved)
}

// bench is one run, ready to be printed and saved. Its trial is empty if no attempt was made.
type bench struct {
	*analysis.Trial
	output  Output
	run     report.Source
	plan    *spec.Spec
	verdict result.Verdict
	ended   time.Time
}

func newBench(o Output, run report.Source, cause error) *bench {
	if r := run.Report; len(o.PercentileMetrics) == 0 && r != nil && r.Plan != nil && !workload.API(r.Plan.Workload).Streams() {
		o.PercentileMetrics = []string{"e2el"}
	} else if len(o.PercentileMetrics) == 0 {
		o.PercentileMetrics = []string{"ttft", "tpot", "itl"}
	}
	if len(o.MetricPercentiles) == 0 {
		o.MetricPercentiles = []float64{99}
	}
	r := cmp.Or(run.Report, &analysis.Report{})
	run.Report, o.backend = r, cmp.Or(o.backend, "openai")
	b := &bench{&analysis.Trial{}, o, run, cmp.Or(r.Plan, &spec.Spec{}), r.Verdict, time.Now()}
	if len(r.Arms) > 0 && len(r.Arms[0].Points) > 0 && len(r.Arms[0].Points[0].Trials) > 0 {
		b.Trial = r.Arms[0].Points[0].Trials[0]
	}
	if len(b.plan.Arms) > 0 {
		b.output.model = cmp.Or(o.model, b.plan.Arms[0].Model)
	}
	if cause != nil && cmp.Or(r.State, result.Measured) == result.Measured {
		b.verdict.State, b.verdict.Reasons = result.StateOf(cause), []string{cause.Error()}
	}
	return b
}

// rate is 0 where the run got no plan.
func (b *bench) rate() spec.Number { return cmp.Or(b.plan.Load.Rates...) }
