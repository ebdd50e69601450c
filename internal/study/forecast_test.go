package study

import (
	"math"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/workload"
)

func question() Question {
	return Question{Mu: new(25.0), Listed: true, Rhos: []float64{0.9}, CV: 0.05, Effect: 0.05, Arms: 2, Runs: 3, Requests: 1000}
}

func answer(t *testing.T, q Question) *Forecast {
	t.Helper()
	f, err := Plan(q)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestKnownFigures(t *testing.T) {
	f := answer(t, question())
	load, three := f.Warmup[0], f.Effects[1]
	for name, c := range map[string][3]float64{
		"t_rel": {load.Relaxation, 15.19, 0.005}, "warm-up": {load.Warm, 45.57, 0.005}, "its requests": {float64(load.WarmRequests), 1026},
		"in flight": {float64(load.RefillRequests), 9}, "runs": {float64(three.Runs), 3}, "effect": {three.Normal, 0.114, 0.0005},
		// From a table of Student's t at 4 degrees of freedom.
		"Student's effect": {three.Student, (2.776 + 0.941) * 0.05 * math.Sqrt(2.0/3), 0.0001},
		"fewest for a p99": {float64(f.P99Fewest), 299},
		// 1,026 + 1,000 + 27 requests at 22.5/s, and a second between trials.
		"time": {f.Sweep.Seconds, 6 * (2053/22.5 + 1), 1},
	} {
		if math.Abs(c[0]-c[1]) > c[2] {
			t.Errorf("%s is %v, want %v", name, c[0], c[1])
		}
	}
}

func TestPromisedKeys(t *testing.T) {
	data, err := jsonio.Marshal(answer(t, question()))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`"warmup":[{"rho":0.9,"lambda":22.5,"t_rel_s":15.18`, `"warm_s":45.56`, `"warm_requests":1026`, `"mde":[{"runs":2,"mde":0.14`, `"runs_needed":16`} {
		if !strings.Contains(string(data), want) {
			t.Errorf("%s is not in %s", want, data)
		}
	}
}

func TestRunsNeeded(t *testing.T) {
	for _, c := range []struct {
		cv, effect      float64
		normal, student int
	}{{0.03, 0.04, 9, 10}, {0, 0.04, 2, 2}, {0.1, 0.099, 16, 18}} {
		q := question()
		q.CV, q.Effect = c.cv, c.effect
		if f := answer(t, q); f.RunsNeeded != c.normal || f.RunsNeededT != c.student {
			t.Errorf("%+v: got %d and %d", c, f.RunsNeeded, f.RunsNeededT)
		}
	}
}

func TestBadQuestionsNameTheirFlag(t *testing.T) {
	for _, c := range []struct {
		flag  string
		spoil func(*Question)
	}{
		{"--mu", func(q *Question) { q.Mu = new(0.0) }},
		{"--mu", func(q *Question) { q.Mu = new(math.NaN()) }},
		{"--rho", func(q *Question) { q.Rhos = []float64{0.5, 1} }},
		{"--rho", func(q *Question) { q.Rhos = []float64{-0.5} }},
		{"--cv", func(q *Question) { q.CV = 5 }},
		{"--mde", func(q *Question) { q.Effect = 0 }},
		{"--latency", func(q *Question) { q.Latency = -1 }},
		{"--runs", func(q *Question) { q.Runs = 0 }},
	} {
		q := question()
		c.spoil(&q)
		if _, err := Plan(q); err == nil || !strings.Contains(err.Error(), c.flag) {
			t.Errorf("got %v, want an error that names %s", err, c.flag)
		}
	}
}

func TestText(t *testing.T) {
	q := question()
	q.Objectives.TTFT, q.Objectives.TPOT = new(500.0), new(50.0)
	f := answer(t, q)
	f.Trace = &workload.TraceSummary{Requests: 1, Warnings: []string{"row\x1b[2J"}}
	text := f.Text()
	for _, want := range []string{"15.19 s", "11.4%", "15.2%", "--goodput ttft:500 tpot:50", "About 9 min", "rate          unknown"} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
	if strings.Contains(text, "\x1b") {
		t.Error("a file's escape sequence reached the terminal")
	}
}
