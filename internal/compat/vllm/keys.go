package vllm

import (
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/stats"
)

// orNull makes null of a setting that was not given.
func orNull[T comparable](value T) *T {
	var zero T
	return known(value, value != zero)
}

const dateLayout = "20060102-150405"

// keys sets the metadata where vLLM does, so that it replaces the same keys as it does there.
func (b *bench) keys(requests []request) (file jsonio.Object[any]) {
	o, load := b.output, b.plan.Load
	file.Set("date", b.ended.Format(dateLayout))
	file.Set("endpoint_type", o.backend)
	file.Set("backend", o.backend)
	file.Set("label", orNull(o.Label))
	file.Set("model_id", orNull(o.model))
	file.Set("tokenizer_id", orNull(o.tokenizer))
	file.Set("num_prompts", orNull(load.NumPrompts))
	for _, key := range slices.Sorted(maps.Keys(b.plan.Metadata)) {
		file.Set(key, b.plan.Metadata[key])
	}
	file.Set("request_rate", orNull(b.rate()))
	file.Set("burstiness", orNull(load.Burstiness))
	file.Set("max_concurrency", orNull(load.MaxConcurrency))
	if ramp := load.Ramp; ramp != nil {
		file.Set("ramp_up_strategy", ramp.Strategy)
		file.Set("ramp_up_start_rps", ramp.StartRPS)
		file.Set("ramp_up_end_rps", ramp.EndRPS)
		file.Set("rps_change_events", rateChanges(ramp, b.Started, requests))
	}

	figures := slices.Concat(b.counts(), b.totals(), b.probes())
	for _, m := range b.chosen() {
		figures = append(figures, b.statistics(m)...)
	}
	for _, f := range figures {
		if f.key != "" {
			file.Set(f.key, f.value)
		}
	}
	setRequests(&file, requests, o.SaveDetailed)
	file.Set("loadline", b.extra())
	return file
}

// extra is the one key that vLLM's files do not have.
type extra struct {
	result.Verdict
	Labels         []string           `json:"labels"`
	Offered        int                `json:"offered"`
	Good           int                `json:"good"`
	Agents         int                `json:"agents"`
	WorkloadSHA256 *string            `json:"workload_sha256"`
	CacheState     *result.CacheState `json:"cache_state"`
	Failures       map[string]int     `json:"failures"`
	SendLag        struct {
		P50 *float64 `json:"p50"`
		P99 *float64 `json:"p99"`
		Max *float64 `json:"max"`
	} `json:"send_lag_ms"`
	ScheduledRate *float64           `json:"scheduled_rate"`
	AchievedRate  *float64           `json:"achieved_rate"`
	Objectives    stats.Objectives   `json:"objectives"`
	ReceiptHead   *string            `json:"receipt_head"`
	Sessions      *analysis.Sessions `json:"sessions,omitzero"`
	Classes       []analysis.Group   `json:"classes,omitempty"`
	Adapters      []analysis.Group   `json:"adapters,omitempty"`
}

func (b *bench) extra() extra {
	e := extra{
		Verdict: b.verdict, Offered: b.Offered, Good: b.Good, Sessions: b.Sessions, Agents: len(b.Agents),
		WorkloadSHA256: orNull(b.WorkloadSHA256), CacheState: orNull(b.Cache.State), Failures: map[string]int{},
		ScheduledRate: b.ScheduledRate, AchievedRate: b.AchievedRate, Objectives: b.plan.Objectives, ReceiptHead: orNull(b.run.Head),
		Classes: b.Classes, Adapters: b.Adapters,
	}
	for _, label := range b.run.Report.Labels {
		e.Labels = append(e.Labels, label.Name)
	}
	for _, failure := range b.Failures {
		e.Failures[failure.Kind] = failure.Count
	}
	if lag := b.SendLag; lag != nil {
		e.SendLag.P50, e.SendLag.P99, e.SendLag.Max = &lag.P50, &lag.P99, &lag.Max
	}
	return e
}
