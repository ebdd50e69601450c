package vllm

import (
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/internal/store/storetest"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// run has 8 requests, 100 ms apart. The second gets a 429; the fourth and the
// last have a TTFT of 150 ms and the rest 50 ms, so the run ends at 0.97 s.
func run(t *testing.T, change func(*spec.Spec, *storetest.Load)) report.Source {
	t.Helper()
	plan, load := storetest.Plan(8, "a"), storetest.NewLoad("a", 8)
	plan.Kind, plan.Metadata, plan.Arms[0].Model = spec.Bench, map[string]string{"gpu": "H100", "duration": "long"}, "org/model"
	refused := &load.Records[1]
	refused.Outcome, refused.Status, refused.Error = loadcore.HTTPError, 429, "busy\x1b[2J"
	refused.TTFT, refused.E2EL, refused.Gaps, refused.PromptTokens, refused.OutputTokens = 0, 0, nil, loadcore.NoCount, loadcore.NoCount
	if change != nil {
		change(plan, load)
	}
	slices.Reverse(load.Records)

	w, err := store.Create(t.TempDir(), store.Options{})
	storetest.Must(t, err)
	defer w.Close()
	storetest.Must(t, w.AddPlan(plan))
	recording, err := w.Begin(&load.Attempt, load.Schedule)
	storetest.Must(t, err)
	storetest.Must(t, recording.AddRecords(load.Records))
	storetest.Must(t, recording.Finish(&load.Attempt, load.Histograms()))
	source, err := report.OpenFolder(w.Folder().Dir, analysis.Options{})
	storetest.Must(t, err)
	return source
}

func save(t *testing.T, r report.Source, cause error, o Output) (path string, file map[string]any) {
	t.Helper()
	if o.ResultDir == "" {
		o.ResultDir = filepath.Join(t.TempDir(), "new")
	}
	path, err := newBench(o, r, cause).save()
	storetest.Must(t, err)
	data, err := os.ReadFile(path)
	storetest.Must(t, err)
	lines := slices.Collect(strings.Lines(string(data)))
	storetest.Must(t, jsonio.Unmarshal([]byte(lines[len(lines)-1]), &file))
	return path, file
}

// expect takes numbers, and JSON text for anything else.
func expect(t *testing.T, object any, want map[string]any) {
	t.Helper()
	for key, wanted := range want {
		got, present := object.(map[string]any)[key]
		text, _ := jsonio.Marshal(got)
		number, isNumber := got.(float64)
		if wantedNumber, ok := wanted.(float64); !present || !(ok && isNumber && math.Abs(number-wantedNumber) < 1e-6) && wanted != string(text) {
			t.Errorf("%s is %s (present: %v), want %v", key, text, present, wanted)
		}
	}
}

func TestResultFile(t *testing.T) {
	r := run(t, nil)
	path, file := save(t, r, nil, Output{PercentileMetrics: []string{"ttft", "e2el", queueTime}, MetricPercentiles: []float64{75, 99.9}, SaveDetailed: true})
	if name := filepath.Base(path); !regexp.MustCompile(`^openai-10\.0qps-model-\d{8}-\d{6}\.json$`).MatchString(name) {
		t.Errorf("the file is named %s", name)
	}
	expect(t, file, map[string]any{
		"model_id": `"org/model"`, "label": "null", "gpu": `"H100"`, "num_prompts": 8.0, "request_rate": 10.0, "max_concurrency": "null",
		"duration": 0.97, "completed": 7.0, "failed": 1.0, "total_input_tokens": 56.0, "total_output_tokens": 21.0,
		"request_throughput": 7 / 0.97, "request_goodput": 5 / 0.97, "output_throughput": 21 / 0.97, "total_token_throughput": 77 / 0.97,
		"mean_ttft_ms": 550 / 7.0, "median_ttft_ms": 50.0, "std_ttft_ms": 100 * math.Sqrt(10) / 7, "p75_ttft_ms": 100.0, "p99.9_e2el_ms": 170.0,
		"ttfts": "[0.05,null,0.05,0.15,0.05,0.05,0.05,0.15]", "output_lens": "[3,null,3,3,3,3,3,3]",
		"errors": `["","http_429: busy\u001b[2J","","","","","",""]`,
	})
	expect(t, file["loadline"], map[string]any{
		"state": `"MEASURED"`, "reasons": "[]", "offered": 8.0, "good": 5.0, "agents": 1.0, "cache_state": `"UNCONTROLLED"`,
		"failures": `{"http_429":1}`, "send_lag_ms": `{"max":0,"p50":0,"p99":0}`,
		"receipt_head": `"` + r.Head + `"`, "workload_sha256": `"` + r.Report.Arms[0].Points[0].Trials[0].WorkloadSHA256 + `"`,
	})
	for _, key := range []string{"mean_tpot_ms", "mean_client_queue_time_ms", "p99_ttft_ms"} {
		if _, present := file[key]; present {
			t.Errorf("%s is there, unasked or without a cap", key)
		}
	}

	sets, err := Read([]string{path}, analysis.Options{Objectives: &stats.Objectives{TTFT: new(150.0)}}, nil)
	storetest.Must(t, err)
	if p := sets[0].Report.Arms[0].Points[0]; sets[0].Files.Client != ours || p.Good != 7 || p.Offered != 8 {
		t.Errorf("read back and rescored, it is %+v of %s", p, sets[0].Files.Client)
	}
}

func TestUnknownFiguresAreNull(t *testing.T) {
	_, file := save(t, run(t, func(_ *spec.Spec, l *storetest.Load) {
		for i := range l.Records {
			l.Records[i].PromptTokens, l.Records[i].OutputTokens = loadcore.NoCount, loadcore.NoCount
		}
	}), nil, Output{})
	expect(t, file, map[string]any{"completed": 7.0, "total_output_tokens": "null", "output_throughput": "null", "mean_tpot_ms": "null", "p99_tpot_ms": "null"})

	_, file = save(t, run(t, func(_ *spec.Spec, l *storetest.Load) {
		l.Attempt.Faults = []result.Fault{{State: result.Invalid, Reason: "an agent was lost"}}
	}), nil, Output{})
	expect(t, file, map[string]any{"completed": 7.0, "request_goodput": "null"})
	expect(t, file["loadline"], map[string]any{"state": `"INVALID"`, "reasons": `["an agent was lost"]`})

	_, file = save(t, report.Source{}, result.Errorf(result.Blocked, "no key"), Output{SaveDetailed: true})
	expect(t, file, map[string]any{"completed": 0.0, "duration": "null", "request_throughput": "null", "p99_ttft_ms": "null", "ttfts": "[]"})
	expect(t, file["loadline"], map[string]any{"state": `"BLOCKED"`, "reasons": `["no key"]`, "send_lag_ms": `{"max":null,"p50":null,"p99":null}`})
}

func TestAppendingKeepsALineForEachResult(t *testing.T) {
	o := Output{ResultDir: t.TempDir(), ResultFilename: "all.json", AppendResult: true}
	storetest.Must(t, os.WriteFile(filepath.Join(o.ResultDir, o.ResultFilename), []byte(`{"by":"vllm"}`), 0o644))
	storetest.Must(t, o.checkDestination(""))
	save(t, report.Source{}, nil, o)
	path, _ := save(t, report.Source{}, nil, o)
	if data, _ := os.ReadFile(path); !regexp.MustCompile(`^{"by":"vllm"}\n({.*}\n){2}$`).Match(data) {
		t.Errorf("the file holds:\n%s", data)
	}
	if (Output{ResultDir: path}).checkDestination("") == nil {
		t.Error("a file was taken for a folder")
	}
}

func TestRampAndFileName(t *testing.T) {
	path, file := save(t, run(t, func(p *spec.Spec, _ *storetest.Load) {
		p.Load.Ramp, p.Load.MaxConcurrency, p.Arms[0].Model = &spec.Ramp{Strategy: "linear", StartRPS: 2, EndRPS: 4}, 5, `x/..\m:1`
	}), nil, Output{Label: "../up"})
	if name := filepath.Base(path); !strings.HasPrefix(name, ".._up-ramp-up-linear-2qps-4qps-concurrency5-.._m_1-") {
		t.Errorf("the file is named %s", name)
	}
	// The rate is 2 + 2i/7, which reaches 3 at the fifth request and 4 at the last.
	events, _ := jsonio.Marshal(file["rps_change_events"])
	if !regexp.MustCompile(`^\[{"rps":2,[^}]*\.000000"},{"rps":3,[^}]*\.500000"},{"rps":4,[^}]*\.800000"}]$`).Match(events) {
		t.Errorf("rps_change_events is %s", events)
	}
}

func TestSummary(t *testing.T) {
	var out strings.Builder
	storetest.Must(t, Output{MetricPercentiles: []float64{75}}.Write(&out, io.Discard, page.Terminal{}, run(t, nil), nil))
	got := regexp.MustCompile(` +`).ReplaceAllString(out.String(), " ")
	for _, want := range []string{
		"Successful requests: 7\n", "Failed requests: 1\n http_429: 1\n", "Request goodput (req/s): 5.15\n", "(attainment): 62.5%\n",
		"P75 TTFT (ms): 100.00\n", "Mean TPOT (ms): 10.00\n", "Scheduled rate (req/s): 10.00\n", "State: MEASURED\n", "busy",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("the summary lacks %q", want)
		}
	}
	if t.Failed() || strings.Contains(got, "\x1b") || strings.Contains(got, "E2EL") {
		t.Errorf("the summary is:\n%s", out.String())
	}
}

func TestBadOptionsAreRefusedBeforeTheRun(t *testing.T) {
	for _, o := range []Output{{PercentileMetrics: []string{"ttfb"}}, {MetricPercentiles: []float64{101}}, {MetricPercentiles: []float64{math.NaN()}}} {
		if o.Check("") == nil {
			t.Errorf("%+v was taken", o)
		}
	}
}
