package benchout

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/stats"
)

// object is a JSON object that keeps its keys in the order that they were first set.
type object []member

type member struct {
	key   string
	value any
}

func (o *object) set(key string, value any) {
	if i := slices.IndexFunc(*o, func(m member) bool { return m.key == key }); i >= 0 {
		(*o)[i].value = value
		return
	}
	*o = append(*o, member{key, value})
}

func (o object) MarshalJSONTo(out *jsontext.Encoder) error {
	if err := out.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for _, m := range o {
		if err := out.WriteToken(jsontext.String(m.key)); err != nil {
			return err
		}
		if err := json.MarshalEncode(out, m.value); err != nil {
			return err
		}
	}
	return out.WriteToken(jsontext.EndObject)
}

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
func (b *Bench) keys(requests []request) (file object) {
	o, load, t := b.options, b.plan.Load, b.trial
	file.set("date", b.ended.Format(dateLayout))
	file.set("endpoint_type", o.Backend)
	file.set("backend", o.Backend)
	file.set("label", orNull(o.Label))
	file.set("model_id", orNull(b.model()))
	file.set("tokenizer_id", orNull(o.Tokenizer))
	file.set("num_prompts", orNull(load.NumPrompts))
	for _, key := range slices.Sorted(maps.Keys(b.plan.Metadata)) {
		file.set(key, b.plan.Metadata[key])
	}
	file.set("request_rate", b.rate())
	file.set("burstiness", orNull(load.Burstiness))
	file.set("max_concurrency", orNull(load.MaxConcurrency))
	if ramp := load.Ramp; ramp != nil {
		file.set("ramp_up_strategy", ramp.Strategy)
		file.set("ramp_up_start_rps", ramp.StartRPS)
		file.set("ramp_up_end_rps", ramp.EndRPS)
		file.set("rps_change_events", rateChanges(ramp, t.Started, requests))
	}

	file.set("duration", t.Seconds)
	file.set("completed", t.Completed)
	file.set("failed", t.Failed)
	file.set("total_input_tokens", t.InputTokens)
	file.set("total_output_tokens", t.OutputTokens)
	file.set("request_throughput", t.Throughput)
	file.set("request_goodput", b.goodput())
	file.set("output_throughput", t.OutputThroughput)
	file.set("total_token_throughput", t.TotalTokenThroughput)
	setRequests(&file, requests, o.Detailed)
	file.set("max_output_tokens_per_s", t.MaxChunkRate)
	file.set("max_concurrent_requests", b.peakConcurrency())
	file.set("rtfx", 0) // seconds of audio a second, and loadline sends none

	if p := t.Probes; p != nil {
		file.set("probe_completed", p.Completed)
		file.set("probe_failed", p.Failed)
		if p.E2EL != nil {
			file.set("probe_median_e2el_ms", p.E2EL.P50)
			file.set("probe_p99_e2el_ms", p.E2EL.P99)
			file.set("probe_max_e2el_ms", p.E2EL.Max)
		}
	}
	for _, m := range b.chosen() {
		for _, s := range b.statistics(m) {
			file.set(s.name+"_"+m.key+"_ms", s.value)
		}
	}
	file.set("loadline", b.extra())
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
