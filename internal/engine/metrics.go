package engine

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// The keys of result.Sample.
const (
	running      = "running"
	waiting      = "waiting"
	kvUsage      = "kv_usage"
	cacheHits    = "cache_hits"
	cacheQueries = "cache_queries"
	preemptions  = "preemptions"
	promptTokens = "prompt_tokens"
	outputTokens = "output_tokens"
)

// mirrorLabels tell apart the processes of one model replica, which all report the same requests.
var mirrorLabels = []string{"tp_rank", "pp_rank", "moe_ep_rank"}

// Scrape reads the engine's gauges and counters under the keys of result.Sample.
// A key that the engine does not report is absent, never zero.
func (c Client) Scrape(ctx context.Context) (map[string]float64, error) {
	d, err := c.dialect(ctx)
	if err != nil {
		return nil, err
	}
	if len(d.metrics) == 0 {
		return nil, fmt.Errorf("metrics: %w", ErrUnsupported)
	}
	answer, err := c.get(ctx, "/metrics")
	switch {
	case err != nil:
		return nil, err
	case answer.status/100 == 5 && !answer.absent():
		return nil, c.failure(nil, "gave no metrics ("+c.describe(answer)+"); see the engine's log")
	case !answer.ok():
		return nil, fmt.Errorf("%s: %w", c.describe(answer), ErrUnsupported)
	}
	values, err := readMetrics(answer.body, d.metrics)
	switch {
	case err != nil:
		return nil, c.failure(nil, "has malformed metrics ("+c.excerpt(err.Error())+")")
	case len(values) == 0:
		return nil, fmt.Errorf("GET /metrics has no series of a known engine: %w", ErrUnsupported)
	}
	return values, nil
}

func readMetrics(page []byte, wanted map[string][]string) (map[string]float64, error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(linesOf(page, wanted)))
	if err != nil {
		return nil, err
	}
	values := map[string]float64{}
	for key, names := range wanted {
		for _, name := range slices.Backward(names) {
			if value, ok := combine(key, families[name].GetMetric()); ok {
				values[key] = value
			}
		}
	}
	return values, nil
}

// linesOf keeps only the wanted samples. A page is mostly histogram buckets,
// which would cost the agent time during a trial, and a fault in one must not
// lose the rest. Without TYPE lines, a histogram's _sum is a series like any other.
func linesOf(page []byte, wanted map[string][]string) []byte {
	names := slices.Concat(slices.Collect(maps.Values(wanted))...)
	var kept []byte
	for line := range bytes.Lines(page) {
		line = bytes.TrimSpace(line)
		if end := bytes.IndexAny(line, "{ \t"); end > 0 && slices.Contains(names, string(line[:end])) {
			kept = append(append(kept, line...), '\n')
		}
	}
	return kept
}

// combine adds up a family over its replicas. KV use is a share, so it takes the fullest.
func combine(key string, family []*dto.Metric) (total float64, ok bool) {
	isGauge := key == running || key == waiting || key == kvUsage
	replicas := map[string]float64{}
	for _, series := range family {
		value := series.GetUntyped().GetValue()
		if math.IsNaN(value) || math.IsInf(value, 0) || value < 0 {
			continue
		}
		var identity []string
		for _, label := range series.GetLabel() {
			// SGLang's gauges give the whole under priority="", and its parts beside it.
			isMirror := slices.Contains(mirrorLabels, label.GetName()) || isGauge && label.GetName() == "priority"
			if !isMirror {
				identity = append(identity, label.GetName()+"="+label.GetValue())
			}
		}
		slices.Sort(identity)
		replica := strings.Join(identity, "\x00")
		replicas[replica] = max(replicas[replica], value)
	}
	for _, value := range replicas {
		if key == kvUsage {
			total = max(total, value)
		} else {
			total += value
		}
	}
	return total, len(replicas) > 0 && !math.IsInf(total, 0)
}
