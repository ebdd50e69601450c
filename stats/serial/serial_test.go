package serial_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/loadline/loadline/stats/serial"
)

func ExampleMeasure() {
	s, _ := serial.Measure([]float64{.05, .06, .07, .4, .45, .5, .55, .6}, new(8))
	fmt.Println(s.TTFT, s.Gaps)
	fmt.Println(s.ITLP50, s.ITLP95, s.ITLP99, *s.TokensPerSecond)
	fmt.Println(s.GapsSHA256)
	// Output:
	// 50 [10 10 330 50 50 50 50]
	// 50 246 313.2 13.33
	// 98cef2bf4a15feadcaba91949f47946d739a11934b4bf60e44e141365429a3f5
}

func runs(engine, model string, ttfts ...float64) serial.Runs {
	r := serial.Runs{Engine: engine, Model: model}
	for _, ttft := range ttfts {
		r.Samples = append(r.Samples, serial.Sample{TTFT: ttft, Gaps: []float64{10}})
	}
	return r
}

func ExampleCompare() {
	steady, _ := serial.Measure([]float64{.2, .21, .22}, nil)
	late, _ := serial.Measure([]float64{.3, .305, .31}, nil)
	c, _ := serial.Compare(200,
		serial.Runs{Engine: "a", Samples: []serial.Sample{steady, steady, late}},
		serial.Runs{Engine: "b", Samples: []serial.Sample{steady, late, late}})
	fmt.Println(c.Scope, c.Engines[0].GoodShare, c.Engines[1].GoodShare)
	// Output: UNBOUND_METRICS_ONLY 0.6667 0.3333
}

func TestAStreamWithoutFiguresIsRefused(t *testing.T) {
	for _, arrivals := range [][]float64{nil, {1}, {2, 1}, {-1, 1}, {math.NaN(), 1}, {1, math.Inf(1)}, {1, math.MaxFloat64}} {
		if _, err := serial.Measure(arrivals, nil); err == nil {
			t.Errorf("%v was measured", arrivals)
		}
	}
	if _, err := serial.Measure([]float64{1, 2}, new(-1)); err == nil {
		t.Error("a negative count was taken")
	}
}

func TestAnUnfairComparisonIsRefused(t *testing.T) {
	a := runs("a", "m", 1, 2)
	for name, engines := range map[string][]serial.Runs{
		"one engine":    {a},
		"another model": {a, runs("b", "n", 1, 2)},
		"fewer runs":    {a, runs("b", "m", 1)},
		"the same name": {a, a},
		"no runs":       {runs("a", "m"), runs("b", "m")},
		"not a time":    {a, runs("b", "m", 1, math.NaN())},
	} {
		if _, err := serial.Compare(200, engines...); err == nil {
			t.Errorf("%s: compared", name)
		}
	}
	for _, objective := range []float64{0, -1, math.NaN(), math.Inf(1)} {
		if _, err := serial.Compare(objective, a, runs("b", "m", 1, 2)); err == nil {
			t.Errorf("an objective of %v was taken", objective)
		}
	}
}
