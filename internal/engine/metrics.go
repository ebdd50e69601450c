package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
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

// rankLabels tell apart the data-parallel ranks of vLLM and of SGLang.
var rankLabels = []string{"engine", "dp_rank"}

const (
	startSeries = "process_start_time_seconds"
	startHeader = "Process-Start-Time-Unix" // llama.cpp's
	// startReadings is how many connections are asked, to find a balancer that hands them to different processes.
	startReadings = 6
)

// page is what one or more pages of metrics show.
type page struct {
	values map[string]float64
	// starts holds a mark of each process's start.
	starts []string
	ranks  int
}

// Scrape reads the engine's gauges and counters under the keys of result.Sample.
// A key that the engine does not report is absent, never zero.
func (c Client) Scrape(ctx context.Context) (map[string]float64, error) {
	p, err := c.scrape(ctx)
	return p.values, err
}

// scrape adds up the pages of the metrics URLs, or else reads the server's own.
func (c Client) scrape(ctx context.Context) (page, error) {
	if len(c.MetricsURLs) == 0 {
		d, err := c.dialect(ctx)
		if err != nil {
			return page{}, err
		}
		return c.page(ctx, "/metrics", d.metrics)
	}
	sum := page{values: map[string]float64{}}
	anyEngine, _ := Lookup(Generic)
	for _, address := range c.MetricsURLs {
		engine, path := c.behind(address)
		// The URL may be the page's, with or without its last slash, or the engine's.
		p, err := page{}, ErrUnsupported
		for _, route := range []string{path, path + "/", path + "/metrics"} {
			if len(route) > 1 && errors.Is(err, ErrUnsupported) {
				p, err = engine.page(ctx, route, anyEngine.metrics)
			}
		}
		if errors.Is(err, ErrUnsupported) {
			return page{}, result.Errorf(result.Blocked, "%s%s shows no metrics of a known engine; check --metrics-url, and that the engine was started with metrics on", engine.Base, path)
		} else if err != nil {
			return page{}, err
		}
		for key, value := range p.values {
			sum.values[key] = add(key, sum.values[key], value)
		}
		sum.starts, sum.ranks = append(sum.starts, p.starts...), max(sum.ranks, p.ranks)
	}
	return sum, nil
}

// page reads one page. Even with ErrUnsupported, it may show a process's start.
func (c Client) page(ctx context.Context, route string, wanted map[string][]string) (page, error) {
	if len(wanted) == 0 {
		return page{}, fmt.Errorf("metrics: %w", ErrUnsupported)
	}
	answer, err := c.get(ctx, route)
	switch {
	case err != nil:
		return page{}, err
	case answer.status/100 == 5 && !answer.absent():
		return page{}, c.failure(nil, "gave no metrics ("+c.describe(answer)+"); see the engine's log")
	case !answer.ok():
		return page{}, fmt.Errorf("%s: %w", c.describe(answer), ErrUnsupported)
	}
	p, err := readMetrics(answer.body, wanted)
	if start, err := strconv.ParseInt(answer.header.Get(startHeader), 10, 64); err == nil {
		p.starts = []string{strconv.FormatInt(start, 10)}
	}
	switch {
	case err != nil:
		return page{}, c.failure(nil, "has malformed metrics ("+c.excerpt(err.Error())+")")
	case len(p.values) == 0:
		return p, fmt.Errorf("GET %s has no series of a known engine: %w", route, ErrUnsupported)
	}
	return p, nil
}

// readProcesses adds what the metrics show of the processes and ranks behind the URL.
func (c Client) readProcesses(ctx context.Context, server *spec.Server, d Dialect) error {
	c.Engine = d.Name
	first, err := c.scrape(ctx)
	if err != nil && len(c.MetricsURLs) > 0 {
		return err
	}
	if first.ranks > 1 {
		server.Ranks = first.ranks
	}
	if len(first.starts) == 0 {
		return nil
	}
	// They go at once, since a balancer may hand every lone connection to one replica.
	pages := make([]page, startReadings)
	var readers sync.WaitGroup
	for i := range pages {
		readers.Go(func() { pages[i], _ = c.scrape(ctx) }) // a failure shows no start
	}
	readers.Wait()
	seen := slices.Clone(first.starts)
	for _, p := range pages {
		seen = append(seen, p.starts...)
	}
	slices.Sort(seen)
	if seen = slices.Compact(seen); len(seen) <= len(first.starts) {
		server.Started = strings.Join(seen, " ")
	}
	if len(seen) > 1 {
		server.Processes = len(seen)
	}
	return nil
}

func readMetrics(text []byte, wanted map[string][]string) (page, error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(linesOf(text, wanted)))
	if err != nil {
		return page{}, err
	}
	p, ranks := page{values: map[string]float64{}}, map[string]bool{}
	for key, names := range wanted {
		for _, name := range slices.Backward(names) {
			if value, ok := combine(key, families[name].GetMetric()); ok {
				p.values[key] = value
			}
			for _, series := range families[name].GetMetric() {
				for _, label := range series.GetLabel() {
					if slices.Contains(rankLabels, label.GetName()) {
						ranks[label.GetValue()] = true
					}
				}
			}
		}
	}
	p.ranks = len(ranks)
	for _, series := range families[startSeries].GetMetric() {
		p.starts = append(p.starts, strconv.FormatFloat(series.GetUntyped().GetValue(), 'f', -1, 64))
	}
	return p, nil
}

// linesOf keeps only the wanted samples. A page is mostly histogram buckets,
// which would cost the agent time during a trial, and a fault in one must not
// lose the rest. Without TYPE lines, a histogram's _sum is a series like any other.
func linesOf(text []byte, wanted map[string][]string) []byte {
	names := append(slices.Concat(slices.Collect(maps.Values(wanted))...), startSeries)
	var kept []byte
	for line := range bytes.Lines(text) {
		line = bytes.TrimSpace(line)
		if end := bytes.IndexAny(line, "{ \t"); end > 0 && slices.Contains(names, string(line[:end])) {
			kept = append(append(kept, line...), '\n')
		}
	}
	return kept
}

// combine adds up a family over its replicas.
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
		total = add(key, total, value)
	}
	return total, len(replicas) > 0 && !math.IsInf(total, 0)
}

// add joins two replicas' values. KV use is a share, so it takes the fullest.
func add(key string, a, b float64) float64 {
	if key == kvUsage {
		return max(a, b)
	}
	return a + b
}
