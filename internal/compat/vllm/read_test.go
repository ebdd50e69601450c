package vllm

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/store/storetest"
	"github.com/loadline/loadline/stats"
)

// saved is a result with 80 good of 100 requests in 10 s. The extra keys come first.
func saved(extra string) string {
	return `{` + extra + `"model_id":"m","num_prompts":100,"request_rate":10.0,"duration":10.0,"completed":90,"request_goodput":8.0}`
}

func read(t testing.TB, content string, objectives *stats.Objectives, groupBy ...string) ([]report.Source, error) {
	path := filepath.Join(t.TempDir(), "r.json")
	storetest.Must(t, os.WriteFile(path, []byte(content), 0o644))
	return Read([]string{path}, analysis.Options{Objectives: objectives}, groupBy)
}

func grouped(t *testing.T, content string, groupBy ...string) []report.Source {
	t.Helper()
	sets, err := read(t, content, nil, groupBy...)
	storetest.Must(t, err)
	return sets
}

func TestFilesOfVLLMMakeACurve(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.json")
	sets, err := Read(paths, analysis.Options{}, nil)
	storetest.Must(t, err)
	arm := sets[0].Report.Arms[0]
	if len(sets) != 1 || sets[0].Files.Client != theirs || arm.Name != "llama.cpp-9222" || len(arm.Points) != 4 {
		t.Fatalf("got %d sets, the first of %s with arm %s", len(sets), sets[0].Files.Client, arm.Name)
	}
	if *arm.CapacityRate != 12 || *arm.PeakRate != 12 || math.Abs(*arm.PeakGoodput-11.542150458694135) > 1e-9 {
		t.Errorf("capacity %v, peak %v at %v", *arm.CapacityRate, *arm.PeakGoodput, *arm.PeakRate)
	}
	six := arm.Points[0]
	if want := 119 / (10.10888985300005 + 10.085878331000004); six.Runs != 2 || six.Failed != 1 || math.Abs(*six.Goodput-want) > 1e-9 {
		t.Errorf("at 6/s: %d runs, %d failed, goodput %v, want %v", six.Runs, six.Failed, *six.Goodput, want)
	}
	if six.TTFT.P99 != 79.34264758000161 {
		t.Errorf("p99 TTFT is %v, not that of the worse run", six.TTFT.P99)
	}
}

func TestEveryWayOfSavingReadsAlike(t *testing.T) {
	first, second := saved(`"date":"1",`), saved(`"date":"2",`)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(first + "\r\n" + second)
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	fmt.Fprint(zipper, first, second)
	storetest.Must(t, zipper.Close())
	for name, content := range map[string]string{
		"appended": first + "\n" + second, "run together": first + second, "a list": "[" + first + ",\n" + second + "]\n",
		"BOM": "\ufeff" + first + "\r\n\r\n" + second, "UTF-16": wide, "gzip": zipped.String(),
		"one twice":        first + second + first,
		"the colon in key": strings.ReplaceAll(first+second, "request_goodput", "request_goodput:"),
		"Python's numbers": strings.ReplaceAll(first+second, `"model_id"`, `"burstiness":Infinity,"std_ttft_ms":NaN,"note":"\"NaN","model_id"`),
	} {
		p := grouped(t, content)[0].Report.Arms[0].Points[0]
		if p.Runs != 2 || p.Offered != 200 || p.Failed != 20 || *p.Goodput != 8 || *p.Throughput != 9 || *p.Attainment != 0.8 {
			t.Errorf("%s: got %+v", name, p)
		}
	}
}

func TestGrouping(t *testing.T) {
	own := `"loadline":{"state":"MEASURED"},`
	for _, test := range []struct {
		name    string
		extras  []string
		groupBy []string
		want    string
	}{
		{"metadata", []string{`"engine":"a",`, `"engine":"b",`}, nil, "a b"},
		{"a run's number", []string{`"run":"1",`, `"run":"2",`}, nil, "m"},
		{"a missing key", []string{`"gpu":"x",`, ``}, nil, "gpu=(none) gpu=x"},
		{"chosen keys", []string{`"engine":"a","job":"1",`, `"engine":"a","job":"2",`}, []string{"engine"}, "a"},
		{"a cap, whatever is chosen", []string{`"engine":"a","max_concurrency":4,`, `"engine":"a","max_concurrency":8,`}, []string{"engine"}, "max_concurrency=4 max_concurrency=8"},
		{"caps in order", []string{`"max_concurrency":16,`, `"max_concurrency":1,`, `"max_concurrency":2,`}, nil, "max_concurrency=1 max_concurrency=2 max_concurrency=16"},
		{"a swept setting", []string{`"max_num_seqs":128,"run_number":0,`, `"max_num_seqs":32,"run_number":1,`}, nil, "max_num_seqs=32 max_num_seqs=128"},
		{"a swept fraction", []string{`"share":0.9,"run_number":0,`, `"share":0.85,"run_number":0,`}, nil, "share=0.85 share=0.9"},
		{"figures", []string{`"total_input_tokens":900,"std_itl_ms":0,"x":0.5,`, `"total_input_tokens":901,"std_itl_ms":1,"x":0.6,`}, nil, "m"},
		{"clients", []string{own, ``}, nil, "m | m"},
	} {
		var content strings.Builder
		for _, extra := range test.extras {
			content.WriteString(saved(extra))
		}
		var got []string
		for _, set := range grouped(t, content.String(), test.groupBy...) {
			var names []string
			for _, arm := range set.Report.Arms {
				names = append(names, arm.Name)
			}
			got = append(got, strings.Join(names, " "))
		}
		if got := strings.Join(got, " | "); got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}

func TestWhatWasNotSavedIsUnknown(t *testing.T) {
	content := strings.Replace(saved(`"mean_ttft_ms":5,"p99_ttft_ms":9,"mean_tpot_ms":0,"p99_tpot_ms":0,`), "8.0", "null", 1)
	arm := grouped(t, content)[0].Report.Arms[0]
	p := arm.Points[0]
	if p.Goodput != nil || p.Attainment != nil || arm.Peak != nil || arm.Capacity != nil || p.TPOT != nil || p.TTFT.P99 != 9 || !math.IsNaN(p.TTFT.P90) {
		t.Errorf("got %+v", p)
	}
}

func TestOurInvalidRunsAreInNoFigure(t *testing.T) {
	invalid := strings.Replace(saved(`"loadline":{"state":"INVALID","reasons":["late"]},`), "8.0", "1.0", 1)
	r := grouped(t, invalid+saved(`"loadline":{"state":"MEASURED"},`))[0].Report
	if p := r.Arms[0].Points[0]; p.Runs != 1 || *p.Goodput != 8 || !strings.Contains(r.Warnings[0], "INVALID, so it is in no figure: late") {
		t.Errorf("got %+v with %q", p, r.Warnings)
	}
	if r := grouped(t, invalid)[0].Report; r.State != result.Invalid || r.Arms[0].PeakGoodput != nil {
		t.Errorf("alone it is %s", r.State)
	}
}

func TestRescoringADetailedFile(t *testing.T) {
	// TTFT 100, 200 and 100 ms, TPOT 10, 10 and 50 ms, and one failure.
	content := `{"num_prompts":4,"request_rate":2,"duration":2,"completed":3,"request_goodput":null,"ttfts":[0.1,0.2,0.1,0],
		"itls":[[0.01,0.01],[0.02],[0.05,0.05],[]],"output_lens":[3,3,3,0],"errors":["","","",""]}`
	for pairs, want := range map[string]int{"ttft:100": 2, "tpot:10": 2, "ttft:100 tpot:10": 1, "e2el:200": 2, "ttft:99": 0} {
		objectives, _ := stats.ParseObjectives(strings.Fields(pairs))
		sets, err := read(t, content, &objectives)
		if err != nil || sets[0].Report.Arms[0].Points[0].Good != want {
			t.Errorf("%s: want %d good, got %v, %v", pairs, want, sets, err)
		}
	}
	lump := strings.NewReplacer("[0.01,0.01]", "[]", "[3,3,3,0]", "[300,3,3,0]").Replace(content)
	if sets, err := read(t, lump, &stats.Objectives{TPOT: new(10.0)}); err != nil || sets[0].Report.Arms[0].Points[0].Good != 1 {
		t.Errorf("a reply that came at once met a TPOT objective, or: %v", err)
	}
	if _, err := read(t, saved(""), &stats.Objectives{TTFT: new(1.0)}); err == nil || !strings.Contains(err.Error(), "--save-detailed") {
		t.Errorf("rescoring totals gave %v", err)
	}
}

func TestBadFilesAreRefusedByName(t *testing.T) {
	changed := func(from, to string) string { return strings.Replace(saved(""), from, to, 1) }
	for content, want := range map[string]string{
		"":                                "holds no result",
		"5":                               "not a result",
		`{"a":1}`:                         "it has no duration",
		saved("") + "\n" + saved("")[:30]: "line 2",
		saved(`"duration":1,`):            "duplicate",
		saved(`"request_throughput":3,`):  "the file was changed",
		saved(`"loadline":{},`):           "no state",
		changed("8.0", "9.5"):             "more than the throughput",
		changed(":90", ":101"):            "cannot be",
		changed(":90", ":-1"):             "completed is -1",
		changed(":90", ":90.5"):           "not a whole number",
		changed(":10.0", ":NaN"):          "request_rate is null or NaN",
	} {
		if _, err := read(t, content, nil); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "r.json") {
			t.Errorf("%s: got %v, want %q", content, err, want)
		}
	}
}

func TestALargeFileThatIsNoResultIsRefusedFromItsHead(t *testing.T) {
	// Each goes on as a terabyte of zeros, which no test could read.
	for head, want := range map[string]string{
		"": "not a result",
		`{"vocab":[` + strings.Repeat(`"word",`, 200_000):        "not a result",
		strings.Repeat(`{"id":1,"completed":true}`+"\n", 50_000): "it has no duration",
		saved(""): "larger than the 2 GiB",
	} {
		path := filepath.Join(t.TempDir(), "r.json")
		storetest.Must(t, errors.Join(os.WriteFile(path, []byte(head), 0o644), os.Truncate(path, 1<<40)))
		if _, err := Read([]string{path}, analysis.Options{}, nil); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.30s: got %v, want %q", head, err, want)
		}
	}
	long := strings.Replace(saved(""), "}", `,"ttfts":[`+strings.Repeat("0.125,", 300_000)+"1]}", 1)
	if p := grouped(t, long)[0].Report.Arms[0].Points[0]; *p.Goodput != 8 {
		t.Errorf("a long result gave %+v", p)
	}
}

func TestACurveOfFilesHasItsWarnings(t *testing.T) {
	passing := strings.NewReplacer(":10.0,\"dur", ":20.0,\"dur", ":90", ":100", "8.0", "10.0").Replace(saved(""))
	if r := grouped(t, saved("")+passing)[0].Report; !strings.Contains(strings.Join(r.Warnings, "\n"), "m: the capacity is doubtful") {
		t.Errorf("80%% good at 10/s and all good at 20/s gave %q", r.Warnings)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(saved(`"mean_ttft_ms":5,"burstiness":Infinity,`) + saved(`"loadline":{"state":"MEASURED"},"failed":0,`))
	f.Fuzz(func(t *testing.T, content string) {
		sets, _ := read(t, content, nil)
		for _, set := range sets {
			for _, arm := range set.Report.Arms {
				for _, p := range arm.Points {
					if p.Goodput != nil && !(*p.Goodput >= 0 && *p.Goodput <= *p.Throughput && *p.Attainment <= 1) {
						t.Errorf("impossible figures: %+v", p)
					}
				}
			}
		}
	})
}
