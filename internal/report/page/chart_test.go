package page

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// paths returns the coordinates of each path of a class.
func paths(t *testing.T, c *Chart, class string) (all [][]float64) {
	t.Helper()
	for _, match := range regexp.MustCompile(`class="`+class+`[^"]*" d="([^"]*)"`).FindAllStringSubmatch(c.inline(600, 300), -1) {
		var numbers []float64
		for _, field := range regexp.MustCompile(`[-\d.]+`).FindAllString(match[1], -1) {
			number, _ := strconv.ParseFloat(field, 64)
			numbers = append(numbers, number)
		}
		all = append(all, numbers)
	}
	return all
}

func TestValuesLandWhereTheirScaleSays(t *testing.T) {
	for _, test := range []struct {
		name   string
		x, y   Scale
		points []Point
		// The middle point's share of the way from the first to the last.
		wantX, wantY float64
	}{
		{"linear", Linear, Linear, []Point{{X: 0, Y: 0}, {X: 10, Y: 30}, {X: 40, Y: 40}}, 0.25, 0.75},
		{"log and nines", Nines, Log, []Point{{X: 0, Y: 1}, {X: 90, Y: 100}, {X: 99.9, Y: 1000}}, 1.0 / 3, 2.0 / 3},
	} {
		c := &Chart{X: Axis{Scale: test.x}, Y: Axis{Scale: test.y}, Lines: []Line{{Stroke: Solid, Points: test.points}},
			Rule: &Rule{Y: test.points[1].Y}}
		p := paths(t, c, "solid")[0][2:]
		x, y := (p[2]-p[0])/(p[4]-p[0]), (p[3]-p[1])/(p[5]-p[1])
		if math.Abs(x-test.wantX) > 0.005 || math.Abs(y-test.wantY) > 0.005 || p[5] >= p[1] {
			t.Errorf("%s: the middle point is at %.3f, %.3f of the way, want %.3f, %.3f", test.name, x, y, test.wantX, test.wantY)
		}
		if rule := paths(t, c, "rule")[0]; rule[1] != p[3] {
			t.Errorf("%s: a rule at the point's value is at height %v, and the point at %v", test.name, rule[1], p[3])
		}
	}
}

func TestAnIntervalSpansItsLimits(t *testing.T) {
	c := &Chart{Lines: []Line{{Stroke: Solid, Points: []Point{{X: 1, Y: 10}, {X: 2, Y: 20, Low: 10, High: 30}, {X: 3, Y: 30}}}}}
	line, bars := paths(t, c, "solid")[0][2:], paths(t, c, "interval")
	if want := []float64{line[2], line[1], line[5]}; len(bars) != 1 || !slices.Equal(bars[0], want) {
		t.Errorf("got bars %v, want %v", bars, want)
	}
}

func TestAnUnknownValueBreaksTheLine(t *testing.T) {
	c := &Chart{Lines: []Line{{Stroke: Solid, Points: []Point{{X: 1, Y: 1}, {X: 2, Y: 2}, {X: 3, Y: math.NaN()}, {X: 4, Y: 1}, {X: 5, Y: 2}}}}}
	if got := c.inline(600, 300); !regexp.MustCompile(`"solid c0" d="M[^M"]*M[^M"]*"`).MatchString(got) {
		t.Errorf("the line was drawn as %v", got)
	}
}

func TestTicksAreRoundAndSpanTheValues(t *testing.T) {
	for _, test := range []struct {
		scale  Scale
		values []float64
		want   string
	}{
		{Linear, []float64{3, 47}, "0 10 20 30 40 50"},
		{Linear, []float64{0.25}, "0 0.05 0.1 0.15 0.2 0.25"},
		{Linear, []float64{0}, "0 0.2 0.4 0.6 0.8 1"},
		{Linear, []float64{55000}, "0 10k 20k 30k 40k 50k 60k"},
		{Log, []float64{7, 7}, "5 10"},
		{Log, []float64{0.4, 20000}, "0.1 1 10 100 1000 10k 100k"},
		{Nines, []float64{0, 99.5}, "0 p50 p90 p99 p99.9"},
	} {
		var labels []string
		for _, tick := range (Axis{Scale: test.scale}).ticks(test.values, 5) {
			labels = append(labels, tick.label)
		}
		if got := strings.Join(labels, " "); got != test.want {
			t.Errorf("%v: got %s, want %s", test.values, got, test.want)
		}
	}
}

func TestATimeAxisHasRoundTimesAroundItsValues(t *testing.T) {
	const noon = 1772366400 // date -ud '2026-03-01 12:00' +%s
	for span, want := range map[float64]string{
		0:         "1 Mar 11:59, 12:00, 12:01",
		20 * 3600: "1 Mar, 12:00, 2 Mar, 12:00",
		9 * 86400: "27 Feb, 2 Mar, 5 Mar, 8 Mar, 11 Mar",
	} {
		var labels []string
		for _, tick := range (Axis{Scale: Time}).ticks([]float64{noon, noon + span}, 5) {
			labels = append(labels, tick.label)
		}
		if got := strings.Join(labels, ", "); got != want {
			t.Errorf("over %v s the ticks are %s, want %s", span, got, want)
		}
	}
}
