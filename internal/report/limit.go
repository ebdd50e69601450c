package report

import (
	"cmp"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/engine"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/stats"
)

// limitSigns are templates over a limit's values, as a finding's sentence is.
var limitSigns = map[analysis.Code]string{
	analysis.NothingBroke: `nothing gave way up to {{rate .rate}}`,
	"agents_behind":       `loadline's agents could not keep {{rate .rate}}, so the engine's own limit was not reached`,
	"held_back":           `{{pct .share}} of the misses would have been good, had loadline sent them on time{{if .cap}} and not held them at --max-concurrency {{.cap}}{{end}}`,
	"failing":             `{{pct .share}} of requests fail: {{kinds .failures}}`,
	"unfinished":          `too few requests completed to show why`,
	"one_piece":           `replies come in one piece, so the records cannot tell waiting from work`,
	"together":            `{{rate .rate}} is too far past the capacity to show why; loadline capacity measures close to it`,
	"no_stream":           `a reply without a stream does not show where its time went`,
	"unexplained":         `neither prompts nor the batch explain the slow requests; the engine may stall, or have other work`,

	"slow_alone":  `even with no other load, a token takes {{n .step_ms}} ms and a reply {{n .whole_ms}} ms`,
	"long_prompt": `even with no other load, a prompt takes {{n .wait_ms}} ms to read (a tiny one, {{n .control_ms}} ms)`,
	"late_alone":  `even with no other load, the first token takes {{n .wait_ms}} ms`,

	"prompts_stall":       `new prompts hold up decoding ({{pct .stalls}} of a slow reply's time, and the batch's size {{pct .crowd}})`,
	"crowded":             `decoding slows as the batch grows ({{pct .crowd}} of a slow reply's time, and new prompts {{pct .stalls}})`,
	"stalled_and_crowded": `new prompts ({{pct .stalls}} of a slow reply's time) and the batch's size ({{pct .crowd}}) slow decoding about equally`,
	"prompts_queue":       `requests wait for prompts to be read ({{pct .share}} of a slow one's {{n .wait_ms}} ms)`,
	"prompts_paced":       `requests wait for prompts to be read, which never went much faster than {{n .tokens_s}} tokens/s`,
	"busy_reading":        `the engine is busy with prompts ({{pct .reading}} of its time), so a larger batch would not help`,
	"busy_making":         `the engine is busy with output tokens ({{pct .making}} of its time), so a larger batch would not help`,
	"busy":                `the engine is about as busy with prompts ({{pct .reading}} of its time) as with output tokens ({{pct .making}})`,

	"prefixes_lost":   `sessions lose their history (the engine finds {{pct .cached}} of prompt tokens in its cache, where {{pct .allowed}} repeat)`,
	"preempted":       `the KV cache runs out ({{n .preemptions}} preemptions in {{.requests}} requests)`,
	"kv_full":         `requests wait for KV cache ({{pct .kv_usage}} full, with at most {{n .requests}} running)`,
	"tokens_flat":     `requests wait for KV cache (however many ran, they held at most {{n .tokens}} tokens)`,
	"slots_stated":    `requests wait for a slot (all {{n .requests}} were taken)`,
	"slots_full":      `requests wait for a slot (never more than {{n .requests}} ran, with the KV cache {{if lt .kv_usage 0.01}}under 1%{{else}}{{pct .kv_usage}}{{end}} full)`,
	"requests_flat":   `requests wait for a slot (never more than {{n .requests}} ran, however short they were)`,
	"batch_full":      `requests wait while {{n .requests}} run, for a slot or for KV cache; the engine's metrics (--metrics-url) would tell which`,
	"queue_elsewhere": `requests wait while {{n .requests}} run, but the engine shows no queue, so look at what stands in front of it`,
}

const sessionAdvice = "session affinity at the router (--session-header names sessions to it), or a larger prefix cache"

// anyEngine is the advice where the table of dialects has none.
var anyEngine = map[analysis.Cause]string{
	analysis.CauseSlots:   "a higher limit on the requests that run at once",
	analysis.CauseKVCache: "more memory for the KV cache, or a quantized one",
	analysis.CausePrefill: "prefix caching, shorter prompts or more compute",
	analysis.CauseDecode:  "a quantized model, speculative decoding or more GPUs",
	analysis.CauseErrors:  "the engine's log, and any limit on its queue or at its gateway",
	analysis.CauseClient:  "more agents (--agents) on hosts with idle cores",
}

func wordLimit(l *analysis.Limit, plan *spec.Spec, arm string) {
	if l == nil || l.Evidence != "" {
		return
	}
	var known engine.Dialect
	if servers := plan.Arm(arm).Servers; len(servers) > 0 {
		known, _ = engine.Lookup(servers[0].Engine)
	}
	l.Evidence = fill(limitSigns[l.Sign], l.Values)
	l.Advice = cmp.Or(
		when(l.Sign == "held_back" && plan.Load.MaxConcurrency > 0, "a higher --max-concurrency, or none"),
		when(l.Sign == "prefixes_lost", sessionAdvice),
		known.Remedies[string(l.Sign)], known.Remedies[string(l.Cause)], anyEngine[l.Cause])
}

// limitLine is the second line of an answer: which objective breaks first, why, and what to try.
func limitLine(arm *analysis.Arm) string {
	l := arm.Limit
	if l == nil || l.Sign == analysis.NothingBroke {
		return ""
	}
	names := collect(l.Objectives, func(m stats.Metric) string { return strings.ToUpper(string(m)) })
	head := cmp.Or(
		when(len(names) == 1, join("", names...)+" breaks first"), when(len(names) > 1, join(" and ", names...)+" break together"),
		when(l.Cause == analysis.CauseErrors, "Errors come first"), when(l.Cause == analysis.CauseClient, "The client gives out first"), "Throughput gives out first")
	return head + when(l.Cause == analysis.CauseUnknown, ", cause unknown") + ": " + l.Evidence + "." + when(l.Advice != "", " Try "+l.Advice+".")
}
