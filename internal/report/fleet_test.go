package report

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/store/storetest"
)

// sized asks for a fleet of the stored sweep, where one endpoint of vllm carries 76.2 req/s (71.4 to 80.9)
// and sglang 108 (101 to 112), of 16 output tokens each.
func sized(t *testing.T, q FleetRequest, alter func(*analysis.Report)) (r *analysis.Report, text string, err error) {
	t.Helper()
	sources := []Source{{Path: "results", Report: fixture(t, "sweep")}}
	for i, arm := range sources[0].Report.Plan.Arms {
		sources[0].Report.Plan.Arms[i].Endpoints = arm.Endpoints[:1]
	}
	if alter != nil {
		alter(sources[0].Report)
	}
	order, err := q.parse("text")
	if err == nil {
		err = order.apply(sources)
	}
	var out strings.Builder
	storetest.Must(t, WriteAll(&out, "text", sources, Options{}))
	return sources[0].Report, strings.Join(strings.Fields(out.String()), " "), err
}

func demanding(demand, gpus, prices string) FleetRequest {
	return FleetRequest{Demand: &demand, GPUs: strings.Fields(gpus), Prices: strings.Fields(prices)}
}

func wantPhrases(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is missing from: %.3000s", phrase, text)
		}
	}
}

func TestFleetByArithmetic(t *testing.T) {
	r, text, err := sized(t, demanding("1000", "2 sglang=4", "2.5"), nil)
	storetest.Must(t, err)
	f := r.Arms[0].Fleet
	// 1000/76.2 is 13.1, 1000/80.9 is 12.4 and 1000/71.4 is 14.006. An hour has 57.6 million tokens.
	if f.Replicas != 14 || f.Least.Replicas != 13 || f.Most.Replicas != 15 || f.GPUs != 28 || f.CostPerHour != 70 || math.Abs(*f.CostPerMillion-70/57.6) > 1e-6 {
		t.Errorf("got %+v", f)
	}
	wantPhrases(t, text, "vllm needs 14 replicas on 28 GPUs, at 70.00 an hour. It is the cheapest.", "sglang 10 9 to 10 40 100.00", "replicas add up")
	wantPhrases(t, render(t, "json", r, Options{}), `"cost_per_million_output_tokens": 1.2152`)
	wantPhrases(t, render(t, "html", r, Options{}), "Cost of the fleet")

	q := demanding("635", "1", "vllm=1 sglang=1.4")
	q.Headroom, q.Spares = new("20%"), 2
	_, text, err = sized(t, q, nil)
	storetest.Must(t, err)
	// 635 and a fifth is exactly ten times 76.2.
	wantPhrases(t, text, "vllm needs 12 replicas", "sglang may cost as little", "room for 20% more demand and 2 spare replicas")
}

func TestFleetOfSeveralEndpointsOfALowerBoundAndOfNoCapacity(t *testing.T) {
	_, text, err := sized(t, demanding("1000", "1", "1"), func(r *analysis.Report) {
		r.Plan.Arm("vllm").Endpoints = []string{"http://a", "http://b"}
		r.Arms[0].Estimate = &analysis.Estimate{Rate: 50, Low: 50, AtLeast: true}
		r.Arms[1].Estimate, r.Arms[1].Capacity = nil, nil
	})
	storetest.Must(t, err)
	wantPhrases(t, text, "vllm needs at most 40 replicas", "one replica carries 25.0 req/s", "sglang has no capacity")
}

func TestATraceIsSizedForItsBusiestMinuteWhereverThatFalls(t *testing.T) {
	// One request a second for 150 s, then 200 a second for the last 30.
	rows := []string{"timestamp,input_length,output_length"}
	for i := range 6150 {
		rows = append(rows, fmt.Sprintf("%.3f,4000,50", min(float64(i), 150)+float64(max(i-150, 0))/200))
	}
	path := filepath.Join(t.TempDir(), "trace.csv")
	storetest.Must(t, os.WriteFile(path, []byte(strings.Join(rows, "\n")), 0o666))
	q := demanding(path, "1", "1")
	q.Trace.TraceTimeUnit = "s"
	r, text, err := sized(t, q, nil)
	storetest.Must(t, err)
	if f := r.Arms[0].Fleet; f.Demand.Peak != 6030.0/60 || f.Replicas != 2 || math.Abs(*f.CostPerMillion-2/(6150*20*50/1e6)) > 1e-3 {
		t.Errorf("got %+v", f)
	}
	wantPhrases(t, text, "DOUBTFUL: the trace averages 4,000 tokens in and 50.0 out")
}

func TestJoulesComeFromTheWindowOfTheHighestRateThatPassed(t *testing.T) {
	trial := &analysis.Trial{WindowStart: 2, WindowEnd: 12, Figures: analysis.Figures{Good: 500, OutputTokens: new(8000)}}
	for index, watts := range []float64{300, 100} {
		trial.Timeline.Series = append(trial.Timeline.Series, analysis.Series{
			Source: "gpu", Index: index, Key: "power_w", Points: [][2]float64{{0, 10}, {4, watts - 5}, {8, watts + 5}, {13, 10}},
		})
	}
	r, text, err := sized(t, demanding("10", "1", "1"), func(r *analysis.Report) {
		for i, p := range r.Arms[0].Points {
			if float64(p.Rate) == *r.Arms[0].CapacityRate {
				r.Arms[0].Points[i].Trials = []*analysis.Trial{trial}
			}
		}
	})
	storetest.Must(t, err)
	if e := r.Arms[0].Fleet.Energy; e == nil || e.JoulesPerGood != 8 || *e.JoulesPerToken != 0.5 {
		t.Errorf("400 W for 10 s gave %+v", e)
	}
	wantPhrases(t, text, "those of 2 GPUs", "it runs on 1, so they are not its own")
}

func TestAbsurdOrMissingInputForAFleetIsRefusedByName(t *testing.T) {
	with := func(headroom string, spares int) FleetRequest {
		q := demanding("10", "1", "1")
		q.Headroom, q.Spares = &headroom, spares
		return q
	}
	for _, c := range []struct {
		FleetRequest
		says string
	}{
		{demanding("0", "1", "1"), "--demand takes"}, {demanding("", "1", "1"), "--demand takes"}, {demanding("inf", "1", "1"), "--demand takes"},
		{demanding("no-such.csv", "1", "1"), "no-such.csv"},
		{demanding("10", "", "1"), "add --gpus"}, {demanding("10", "0", "1"), "--gpus takes"}, {demanding("10", "1.5", "1"), "--gpus takes"},
		{demanding("10", "1 tgi=2", "1"), `--gpus names "tgi"`}, {demanding("10", "sglang=2", "1"), "--gpus has no value for vllm"},
		{demanding("10", "1", ""), "add --gpu-price"}, {demanding("10", "1", "vllm=2"), "--gpu-price has no value for sglang"},
		{demanding("10", "1", "-1"), "--gpu-price takes"}, {demanding("10", "1", "NaN"), "--gpu-price takes"}, {demanding("10", "1", "$2"), "--gpu-price takes"},
		{demanding("10", "1", "2 50"), "--gpu-price has two values"},
		{with("20", 0), "--headroom takes"}, {with("-5%", 0), "--headroom takes"}, {with("0", -1), "--spare-replicas takes"},
		{FleetRequest{Prices: []string{"1"}}, "add --demand"},
	} {
		if _, _, err := sized(t, c.FleetRequest, nil); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("got %v, want %q", err, c.says)
		}
	}
	if _, _, err := sized(t, demanding("10", "1", "1"), func(r *analysis.Report) { *r = *fixture(t, "bench") }); err == nil || !strings.Contains(err.Error(), "needs a capacity") {
		t.Errorf("one load point gave %v", err)
	}
}
