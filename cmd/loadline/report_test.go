package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/internal/store/storetest"
)

const filesOfVLLM = "../../internal/compat/vllm/testdata"

// sweptFolder has two runs of 40 requests at 10/s, with a TTFT of 50 ms for three in four and 150 ms for the rest.
func sweptFolder(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	w, err := store.Create(dir, store.Options{})
	storetest.Must(t, err)
	defer w.Close()
	plan := storetest.Plan(40, "a b")
	plan.Load.Runs = 2
	storetest.Must(t, w.AddPlan(plan))
	for run := range 2 {
		load := storetest.NewLoad("a b", 40)
		load.Attempt.Run, load.Attempt.Started = run+1, time.Date(2026, 3, 2, 9, run, 0, 0, time.UTC)
		const leadIn = time.Second // without one, the report doubts its figures and no gate passes
		load.Attempt.WindowStart, load.Attempt.WindowEnd = leadIn, load.Attempt.WindowEnd+leadIn
		for i := range load.Records {
			r := &load.Records[i]
			r.Scheduled, r.Start, r.Sent, r.Ended = r.Scheduled+leadIn, r.Start+leadIn, r.Sent+leadIn, r.Ended+leadIn
			load.Entries[i].Offset = r.Scheduled
		}
		recording, err := w.Begin(&load.Attempt, load.Schedule)
		storetest.Must(t, err)
		storetest.Must(t, recording.AddRecords(load.Records))
		storetest.Must(t, recording.Finish(&load.Attempt, load.Histograms()))
	}
	_, err = w.Seal(store.Seal{Finished: true, Verdict: result.Verdict{State: result.Measured}})
	storetest.Must(t, err)
	return dir
}

func runReport(t *testing.T, want int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	if got := run(t.Context(), append([]string{"report"}, args...), &console{stdout: &out, stderr: &errs, getenv: os.Getenv}); got != want {
		t.Fatalf("report %v exited %d, want %d\n%s%s", args, got, want, &out, &errs)
	}
	return out.String(), errs.String()
}

// reportedArms holds the keys that scripts are promised.
type reportedArms struct {
	Arms []struct {
		Name         string   `json:"name"`
		State        string   `json:"state"`
		PeakGoodput  float64  `json:"peak_goodput"`
		PeakRate     float64  `json:"peak_rate"`
		CapacityRate *float64 `json:"capacity_rate"`
		Points       []struct {
			Rate       float64 `json:"rate"`
			Runs       int     `json:"runs"`
			State      string  `json:"state"`
			Goodput    float64 `json:"goodput"`
			Throughput float64 `json:"throughput"`
			Attainment float64 `json:"attainment"`
		} `json:"points"`
	} `json:"arms"`
	Reports []map[string]any `json:"reports"`
}

func reportJSON(t *testing.T, want int, args ...string) (got reportedArms) {
	t.Helper()
	out, _ := runReport(t, want, append([]string{"--format", "json"}, args...)...)
	storetest.Must(t, jsonio.Unmarshal([]byte(out), &got))
	return got
}

func TestReportRescores(t *testing.T) {
	dir := sweptFolder(t)
	for _, test := range []struct {
		args    []string
		goodput float64
		passes  bool
	}{
		{[]string{dir}, 7.5, false},
		{[]string{dir, "--attainment", "0.75"}, 7.5, true},
		{[]string{dir, "--goodput", "ttft:150,tpot:10"}, 10, true},
		{[]string{"--goodput", "ttft:150", "tpot:9", dir}, 0, false},
	} {
		arm := reportJSON(t, exitOK, test.args...).Arms[0]
		p := arm.Points[0]
		if p.Goodput != test.goodput || arm.PeakGoodput != test.goodput || p.Attainment != test.goodput/10 || (arm.CapacityRate != nil) != test.passes ||
			arm.Name != "a b" || arm.State != "MEASURED" || p.State != "MEASURED" || p.Rate != 10 || p.Runs != 2 {
			t.Errorf("%v: got %+v", test.args, arm)
		}
	}
}

func TestReportKeepsClientsApart(t *testing.T) {
	dir := sweptFolder(t)
	if arm := reportJSON(t, exitOK, filesOfVLLM).Arms[0]; arm.PeakRate != 12 || *arm.CapacityRate != 12 || len(arm.Points) != 4 {
		t.Errorf("vLLM's files gave %+v", arm)
	}
	if both := reportJSON(t, exitOK, dir, filesOfVLLM); len(both.Arms) != 1 || len(both.Reports) != 2 || both.Reports[1]["client"] != "vllm bench serve" {
		t.Errorf("together they gave %+v", both)
	}
	out, _ := runReport(t, exitOK, dir, filesOfVLLM)
	ours, theirs, _ := strings.Cut(out, "Result files of vllm bench serve")
	if strings.Contains(ours, "llama.cpp") || strings.Contains(theirs, "\na b") || !strings.Contains(theirs, "another client") {
		t.Errorf("the text report is:\n%s", out)
	}
}

func TestReportGates(t *testing.T) {
	dir := sweptFolder(t)
	runReport(t, exitOK, dir, "--require", "goodput:7.5", "no-drop", "--baseline", sweptFolder(t))
	if out, _ := runReport(t, exitGateMissed, dir, "--require", "goodput:7.5", "capacity:10"); !strings.Contains(out, "MISSED capacity:10") {
		t.Errorf("the report does not name the gate:\n%s", out)
	}
	if _, errs := runReport(t, exitGateMissed, dir, "--require", "goodput:8", "--format", "csv"); !strings.Contains(errs, "MISSED goodput:8") {
		t.Errorf("standard error does not name the gate: %s", errs)
	}
}

func TestReportOfADamagedFolder(t *testing.T) {
	dir, records := sweptFolder(t), store.AttemptPath(2, store.RecordsFile)
	storetest.Edit(t, dir, records, func(data []byte) []byte { return data[:len(data)/2] })
	if p := reportJSON(t, exitInvalid, dir).Arms[0].Points[0]; p.Runs != 1 || p.Goodput != 7.5 {
		t.Errorf("the undamaged run gave %+v", p)
	}
	if _, errs := runReport(t, exitInvalid, dir, "--format", "csv", "--require", "goodput:1"); !strings.Contains(errs, records) {
		t.Errorf("standard error does not name %s: %s", records, errs)
	}
	if out, errs := runReport(t, exitInvalid, sweptFolder(t), "no-such"); !strings.Contains(out, "a b") || !strings.Contains(errs, "no-such") {
		t.Errorf("one missing path gave:\n%s%s", out, errs)
	}
}

func TestReportExportsHistograms(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sweep.hlog")
	runReport(t, exitOK, sweptFolder(t), "-o", path)
	data, err := os.ReadFile(path)
	storetest.Must(t, err)
	log, pooled := hdrhistogram.NewHistogramLogReader(strings.NewReader(string(data))), hdrhistogram.New(1, 3_600_000_000, 3)
	for {
		h, err := log.NextIntervalHistogram()
		storetest.Must(t, err)
		if h == nil {
			break
		}
		if h.Tag() == "a_b/10/ttft" {
			pooled.Merge(h)
		}
	}
	if median, tail := pooled.ValueAtQuantile(50), pooled.ValueAtQuantile(90); pooled.TotalCount() != 80 || median/1000 != 50 || tail/1000 != 150 {
		t.Errorf("the log holds %d samples, with p50 %d and p90 %d microseconds", pooled.TotalCount(), median, tail)
	}
}

func TestReportRefuses(t *testing.T) {
	dir, files := sweptFolder(t), storetest.Copy(t, filesOfVLLM)
	for want, args := range map[string][]string{
		"name a result folder":     {},
		"unknown format":           {dir, "--format", "pdf"},
		"unknown chart":            {dir, "--chart", "pie"},
		"unknown objective":        {dir, "--goodput", "itl:5"},
		"unknown gate":             {dir, "--require", ""},
		"--attainment is a share":  {dir, "--attainment", "0"},
		"its rates are: 10":        {dir, "--rate", "11"},
		"name the folder":          {filepath.Join(dir, store.ReceiptsFile)},
		"not a result folder":      {t.TempDir()},
		"inside the result folder": {dir, "-o", filepath.Join(dir, "report.html")},
		"one of the inputs":        {files, "-o", filepath.Join(files, "llamacpp-rate6-run1.json")},
		"report them apart":        {dir, files, "--format", "csv"},
		"--save-detailed":          {filepath.Join(files, "llamacpp-rate6-run2.json"), "--goodput", "ttft:5"},
		"no file has such":         {files, "--group-by", "gpu"},
	} {
		if out, errs := runReport(t, exitInvalid, args...); out != "" || !strings.Contains(errs, want) {
			t.Errorf("%v printed %q and %q, want %q", args, out, errs, want)
		}
	}
}
