package benchout

import (
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/stats"
)

// orNull makes null of a setting that was not given.
func orNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

const dateLayout = "20060102-150405"

// keys sets them in vLLM's order, so that metadata replaces the same keys as it does there.
func (b *Bench) keys(requests []request) (file jsonio.Object[any]) {
	o, load, t := b.options, b.plan.Load, b.trial
	file.Set("date", b.ended.Format(dateLayout))
	file.Set("endpoint_type", o.Backend)
	file.Set("backend", o.Backend)
	file.Set("label", orNull(o.Label))
	file.Set("model_id", orNull(b.model()))
	file.Set("tokenizer_id", orNull(o.Tokenizer))
	file.Set("num_prompts", orNull(load.NumPrompts))
	for _, key := range slices.Sorted(maps.Keys(b.plan.Metadata)) {
		file.Set(key, b.plan.Metadata[key])
	}
	file.Set("request_rate", b.rate())
	file.Set("burstiness", orNull(load.Burstiness))
	file.Set("max_concurrency", orNull(load.MaxConcurrency))
	if ramp := load.Ramp; ramp != nil {
		file.Set("ramp_up_strategy", ramp.Strategy)
		file.Set("ramp_up_start_rps", ramp.StartRPS)
		file.Set("ramp_up_end_rps", ramp.EndRPS)
		file.Set("rps_change_events", rateChanges(ramp, t.Started, requests))
	}

	file.Set("duration", t.Seconds)
	file.Set("completed", t.Completed)
	file.Set("failed", t.Failed)
	file.Set("total_input_tokens", t.InputTokens)
	file.Set("total_output_tokens", t.OutputTokens)
	file.Set("request_throughput", t.Throughput)
	file.Set("request_goodput", b.goodput())
	file.Set("output_throughput", t.OutputThroughput)
	file.Set("total_token_throughput", t.TotalTokenThroughput)
	setRequests(&file, requests, o.Detailed)
	file.Set("max_output_tokens_per_s", t.MaxChunkRate)
	file.Set("max_concurrent_requests", b.peakConcurrency())
	file.Set("rtfx", 0) // seconds of audio a second, and loadline sends none

	if p := t.Probes; p != nil {
		file.Set("probe_completed", p.Completed)
		file.Set("probe_failed", p.Failed)
		if p.E2EL != nil {
			file.Set("probe_median_e2el_ms", p.E2EL.P50)
			file.Set("probe_p99_e2el_ms", p.E2EL.P99)
			file.Set("probe_max_e2el_ms", p.E2EL.Max)
		}
	}
	for _, m := range b.chosen() {
		for _, s := range b.statistics(m) {
			file.Set(s.name+"_"+m.key+"_ms", s.value)
		}
	}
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
	ScheduledRate *float64         `json:"scheduled_rate"`
	AchievedRate  *float64         `json:"achieved_rate"`
	Objectives    stats.Objectives `json:"objectives"`
	ReceiptHead   *string          `json:"receipt_head"`
}

func (b *Bench) extra() extra {
	t := b.trial
	e := extra{
		Verdict: b.verdict, Offered: t.Offered, Good: t.Good, Agents: len(t.Agents),
		WorkloadSHA256: orNull(t.WorkloadSHA256), CacheState: orNull(t.Cache.State), Failures: map[string]int{},
		ScheduledRate: t.ScheduledRate, AchievedRate: t.AchievedRate, Objectives: b.plan.Objectives,
	}
	for _, label := range b.labels {
		e.Labels = append(e.Labels, label.Name)
	}
	for _, failure := range t.Failures {
		e.Failures[failure.Kind] = failure.Count
	}
	if lag := t.SendLag; lag != nil {
		e.SendLag.P50, e.SendLag.P99, e.SendLag.Max = &lag.P50, &lag.P99, &lag.Max
	}
	if b.folder != nil {
		e.ReceiptHead = orNull(b.folder.Head)
	}
	return e
}
