package vllm

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/api"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/result"
)

// figure has a key in the result file, a label in the summary, or both. Its value is nil if it is unknown.
type figure struct {
	key, label string
	value      any
}

// labelIf keeps a figure out of the summary unless it applies.
func labelIf(applies bool, label string) string {
	if applies {
		return label
	}
	return ""
}

// goodput is nil without objectives, as in vLLM, and for a run that does not
// stand: a script that reads only vLLM's keys must not take it for a result.
func (b *bench) goodput() *float64 {
	if b.plan.Strictest().Empty() || b.verdict.State != result.Measured {
		return nil
	}
	return b.Goodput
}

// counts hold even if no request completed.
func (b *bench) counts() []figure {
	all := []figure{{"completed", "Successful requests", b.Completed}, {"failed", "Failed requests", b.Failed}}
	for _, failure := range b.Failures {
		all = append(all, figure{"", "  " + failure.Kind, failure.Count})
	}
	return append(all,
		figure{"", labelIf(b.plan.Load.MaxConcurrency > 0, "Maximum request concurrency"), b.plan.Load.MaxConcurrency},
		figure{"", labelIf(!b.rate().IsInf(), "Request rate configured (RPS)"), float64(b.rate())},
		figure{"duration", "Benchmark duration (s)", b.Seconds})
}

func (b *bench) totals() []figure {
	streams := b.Work == nil
	return append([]figure{
		{"total_input_tokens", "Total input tokens", b.InputTokens},
		{"total_output_tokens", labelIf(streams, "Total generated tokens"), b.OutputTokens},
		{"request_throughput", "Request throughput (req/s)", b.Throughput},
		{"request_goodput", labelIf(!b.plan.Strictest().Empty(), "Request goodput (req/s)"), b.goodput()},
		{"", labelIf(b.goodput() != nil, "Good of offered (attainment)"), report.Share(b.Attainment)},
		{"", labelIf(b.goodput() != nil, "Good of completed"), report.Share(b.GoodOfCompleted)},
		{"output_throughput", labelIf(streams, "Output token throughput (tok/s)"), b.OutputThroughput},
		{"max_output_tokens_per_s", labelIf(streams, "Peak output rate (chunks/s)"), b.MaxChunkRate},
		{"max_concurrent_requests", "Peak concurrent requests", known(b.MaxInFlight, b.Completed > 0)},
		{"total_token_throughput", "Total token throughput (tok/s)", b.TotalTokenThroughput},
	}, b.work()...)
}

// work is the throughput of an API without a stream. vLLM's rtfx is that of audio, and 0 for all else.
func (b *bench) work() []figure {
	switch w := b.Work; {
	case w == nil:
		return []figure{{"rtfx", "", 0}}
	case w.Unit == api.Transcription.Unit:
		return []figure{{"", "Total audio (s)", w.Completed}, {"rtfx", "RTFx (Inverse Real-Time Factor)", w.Throughput}}
	default:
		return []figure{{"rtfx", "", 0}, {"", "Total " + w.Unit, w.Completed}, {w.Unit + "_per_s", "Throughput (" + w.Unit + "/s)", w.Throughput}}
	}
}

// known makes null of a value that was not measured or not given.
func known[T any](value T, is bool) *T {
	if !is {
		return nil
	}
	return &value
}

func (b *bench) probes() []figure {
	p := b.Probes
	if p == nil {
		return nil
	}
	all := []figure{{"probe_completed", "Probe requests completed", p.Completed}, {"probe_failed", "Probe requests failed", p.Failed}}
	if p.E2EL == nil {
		return all
	}
	return append(all, figure{"probe_median_e2el_ms", "Median probe E2EL (ms)", p.E2EL.P50},
		figure{"probe_p99_e2el_ms", "P99 probe E2EL (ms)", p.E2EL.P99}, figure{"probe_max_e2el_ms", "Max probe E2EL (ms)", p.E2EL.Max})
}

// metric is a latency that --percentile-metrics can choose.
type metric struct {
	key, name, heading string
	*analysis.Distribution
}

const (
	queueTime = "client_queue_time"
	withQueue = "e2el_including_client_queue"
)

func metricsOf(t *analysis.Trial) []metric {
	return []metric{
		{"ttft", "TTFT", "Time to First Token", t.TTFT},
		{"tpot", "TPOT", "Time per Output Token (excl. 1st token)", t.TPOT},
		{"itl", "ITL", "Inter-token Latency", t.ITL},
		{"e2el", "E2EL", "End-to-end Latency", t.E2EL},
		{queueTime, "Client Queue Time", "Client-side Queueing", t.SlotWait},
		// loadline's E2EL runs from the scheduled instant, so it always holds the wait.
		{withQueue, "E2EL incl. Client Queue", "Queue-inclusive End-to-end Latency", t.E2EL},
	}
}

// chosen lists the metrics that were asked for and that this load has, in vLLM's order.
func (b *bench) chosen() []metric {
	capped := b.plan.Load.MaxConcurrency > 0
	return slices.DeleteFunc(metricsOf(b.Trial), func(m metric) bool {
		return !slices.Contains(b.output.PercentileMetrics, m.key) ||
			m.key == queueTime && !capped || m.key == withQueue && (!capped || b.rate().IsInf())
	})
}

func (b *bench) statistics(m metric) (all []figure) {
	add := func(name string, value float64, measured bool) {
		all = append(all, figure{strings.ToLower(name) + "_" + m.key + "_ms", labelIf(name != "Std", name+" "+m.name+" (ms)"), known(value, measured)})
	}
	d := cmp.Or(m.Distribution, &analysis.Distribution{})
	add("Mean", d.Mean, m.Distribution != nil)
	add("Median", d.P50, m.Distribution != nil)
	add("Std", d.Std, m.Distribution != nil)
	for _, p := range b.output.MetricPercentiles {
		ms, measured := m.Percentile(p)
		add("P"+strconv.FormatFloat(p, 'f', -1, 64), ms, measured)
	}
	if b.Answer != nil && m.key == "ttft" {
		all = append(all, figure{"", "Median time to the answer (ms)", b.Answer.P50})
	}
	return all
}
