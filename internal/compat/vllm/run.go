package vllm

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// The clients that write result files. Their figures are defined differently.
const (
	theirs = "vllm bench serve"
	ours   = "loadline bench"
)

// savedRun is one result in a file.
type savedRun struct {
	name, client, date string
	// setup holds the settings and the metadata, which tell arms apart.
	setup map[string]string
	rate  spec.Number

	state      result.State
	reasons    []string
	simulated  bool
	objectives *stats.Objectives // nil if the file does not say

	duration           float64
	offered, completed int
	good               *int // nil if the run had no objectives
	input, output      *float64
	failures           map[string]int
	// latencies hold NaN for a percentile that was not saved.
	latencies map[stats.Metric]analysis.Distribution
}

// fields reads the keys of one result, and keeps the first thing that is wrong.
type fields struct {
	values map[string]jsontext.Value
	err    error
}

func (f *fields) has(key string) bool { return f.values[key] != nil && f.values[key].Kind() != 'n' }

func (f *fields) fail(format string, args ...any) {
	if f.err == nil {
		f.err = fmt.Errorf(format, args...)
	}
}

// text is any single value as it would be typed; "" if there is none.
func (f *fields) text(key string) (text string) {
	if !f.has(key) {
		return ""
	}
	if jsonio.Unmarshal(f.values[key], &text) != nil {
		return string(f.values[key])
	}
	return strings.TrimSpace(text)
}

// number is nil if the key is absent or null.
func (f *fields) number(key string) *float64 {
	if !f.has(key) {
		return nil
	}
	value, err := strconv.ParseFloat(f.text(key), 64)
	unbounded := key == "request_rate" || key == "burstiness"
	if err != nil || !(value >= 0) || value > 1e15 && !unbounded {
		f.fail("%s is %.40s, not a number of 0 or more", key, f.values[key])
		return nil
	}
	return &value
}

func (f *fields) need(key string) float64 {
	if value := f.number(key); value != nil {
		return *value
	}
	if f.values[key] != nil {
		f.fail("%s is null or NaN, not a number", key)
	}
	f.fail("it has no %s, so it is not a result of vllm bench serve or loadline bench", key)
	return 0
}

func (f *fields) count(key string) int {
	value := f.need(key)
	if value != math.Trunc(value) {
		f.fail("%s is %v, not a whole number", key, value)
	}
	return int(value)
}

func (f *fields) decode(key string, into any) {
	if f.has(key) && jsonio.Unmarshal(f.values[key], into) != nil {
		f.fail("%s is not as the client wrote it", key)
	}
}

func parse(object jsontext.Value, objectives *stats.Objectives) (*savedRun, error) {
	f := &fields{}
	if object.Kind() != '{' || jsonio.Unmarshal(object, &f.values) != nil {
		return nil, errors.New("not a result of vllm bench serve or loadline bench, which is a JSON object")
	}
	if f.has("random_input_len") && f.has("total_output_tokens_retokenized") {
		return nil, errors.New("this is a result of SGLang's benchmark, whose figures are defined differently; it cannot be read")
	}
	r := &savedRun{client: theirs, state: result.Measured, date: f.text("date"), setup: setupOf(f)}
	if f.has("loadline") {
		r.readOwn(f)
	}
	if r.state != result.Measured { // its figures may be null, and none is used
		r.rate = spec.Number(*cmp.Or(f.number("request_rate"), new(0.0)))
		return r, f.err
	}
	r.readTotals(f)
	r.readLatencies(f)
	if objectives != nil && f.err == nil {
		r.rescore(f, *objectives)
	}
	return r, f.err
}

// notMetadata matches the keys of a result's own figures, and of the size and rate of its load.
var notMetadata = regexp.MustCompile(`_ms$|throughput$|^(date|endpoint_type|duration|completed|failed|num_prompts|rtfx|` +
	`request_(rate|goodput:?)|total_\w+_tokens|max_output_tokens_per_s|max_concurrent_requests)$|^(probe|spec_decode|diffusion)_`)

// setupOf gathers the settings that shape a run, and its metadata: every other key that holds one value.
// A fraction is more likely some other release's figure, unless vllm bench sweep wrote the file, with its run_number.
func setupOf(f *fields) map[string]string {
	setup := map[string]string{}
	for key, value := range f.values {
		fraction := value.Kind() == '0' && bytes.ContainsAny(value, ".eE")
		single := value.Kind() != '[' && value.Kind() != '{' && (!fraction || f.has("run_number"))
		if single && !notMetadata.MatchString(key) && f.text(key) != "" {
			setup[key] = f.text(key)
		}
	}
	if backend := cmp.Or(f.text("backend"), f.text("endpoint_type")); backend != "" {
		setup["backend"] = backend
	}
	for _, key := range []string{"burstiness", "max_concurrency", "ramp_up_start_rps", "ramp_up_end_rps"} {
		if value := f.number(key); value != nil {
			setup[key] = spec.Number(*value).String()
		}
	}
	return setup
}

func (r *savedRun) readOwn(f *fields) {
	var own extra
	f.decode("loadline", &own)
	if !own.State.Known() {
		f.fail("loadline.state is %q, which is no state", own.State)
	}
	r.client, r.state, r.reasons, r.failures, r.objectives = ours, own.State, own.Reasons, own.Failures, &own.Objectives
	r.simulated = slices.Contains(own.Labels, analysis.LabelSimulated)
	if !own.Objectives.Empty() {
		r.setup["objectives"] = own.Objectives.String()
	}
}

func (r *savedRun) readTotals(f *fields) {
	r.duration, r.completed, r.rate = f.need("duration"), f.count("completed"), spec.Number(f.need("request_rate"))
	if f.has("failed") {
		r.offered = r.completed + f.count("failed")
	} else {
		r.offered = f.count("num_prompts")
	}
	if r.duration < 1e-9 || r.rate == 0 || r.offered == 0 || r.completed > r.offered {
		f.fail("%d of %d requests completed in %v s at rate %v, which cannot be", r.completed, r.offered, r.duration, r.rate)
		return
	}
	if rate := f.number("request_throughput"); rate != nil && math.Abs(*rate*r.duration-float64(r.completed)) > 0.01*float64(r.completed) {
		f.fail("request_throughput is %v, yet %d requests completed in %v s; the file was changed", *rate, r.completed, r.duration)
	}
	r.input, r.output = f.number("total_input_tokens"), f.number("total_output_tokens")
	// Some releases of vLLM wrote the key with a colon.
	if goodput := cmp.Or(f.number("request_goodput"), f.number("request_goodput:")); goodput != nil {
		good := math.Round(*goodput * r.duration)
		if good > float64(r.completed) {
			f.fail("request_goodput is %v, more than the throughput; the file was changed", *goodput)
		}
		r.good = new(int(good))
	}
	if r.completed == 0 && r.client == theirs {
		r.state, r.reasons = result.Failed, []string{"no request completed"}
	}
}

func (r *savedRun) readLatencies(f *fields) {
	r.latencies = map[stats.Metric]analysis.Distribution{}
	for _, metric := range []stats.Metric{stats.TTFT, stats.TPOT, stats.ITL, stats.E2EL} {
		at := func(statistic string) *float64 { return f.number(statistic + "_" + string(metric) + "_ms") }
		// vLLM writes 0 for the statistics of no samples.
		if mean := at("mean"); mean != nil && *mean > 0 {
			unsaved := new(math.NaN())
			r.latencies[metric] = analysis.Distribution{
				P50: *cmp.Or(at("median"), at("p50"), unsaved), P90: *cmp.Or(at("p90"), unsaved), P99: *cmp.Or(at("p99"), unsaved),
			}
		}
	}
}

// rescore counts good requests afresh from the lists of --save-detailed.
func (r *savedRun) rescore(f *fields, objectives stats.Objectives) {
	var (
		ttfts, latencies []float64
		gaps             [][]float64
		outputs          []*int
		failures         []string
	)
	f.decode("ttfts", &ttfts)
	f.decode("latencies", &latencies)
	f.decode("itls", &gaps)
	f.decode("output_lens", &outputs)
	f.decode("errors", &failures)
	if n := r.offered; len(ttfts) != n || len(gaps) != n || len(outputs) != n || len(failures) != n {
		f.fail("--goodput needs each request's times, and only a file saved with --save-detailed has them; leave --goodput out")
		return
	}
	inSeconds := func(s float64) time.Duration { return time.Duration(math.Round(s * 1e9)) }
	good, completed := 0, 0
	for i, ttft := range ttfts {
		if failures[i] != "" || r.client == theirs && ttft == 0 {
			continue
		}
		e2el := ttft
		for _, gap := range gaps[i] {
			e2el += gap
		}
		if len(latencies) == len(ttfts) {
			e2el = latencies[i]
		}
		if outputs[i] == nil && objectives.TPOT != nil {
			f.fail("a TPOT objective needs token counts, and the server gave none; leave tpot out")
		}
		completed++
		record := loadcore.Record{Outcome: loadcore.Completed, TTFT: inSeconds(ttft), E2EL: inSeconds(e2el), OutputTokens: *cmp.Or(outputs[i], new(loadcore.NoCount))}
		// Several tokens with no gap between them came at once, so their TPOT is unknown.
		if record.Buffered = record.OutputTokens > 1 && gaps[i] != nil && len(gaps[i]) == 0; objectives.Good(&record) {
			good++
		}
	}
	if completed != r.completed {
		f.fail("its lists show %d completed requests and its totals %d, so it cannot be rescored", completed, r.completed)
	}
	r.good, r.objectives = &good, &objectives
	delete(r.setup, "objectives")
}
