package stats_test

import (
	"math"
	"testing"

	"github.com/loadline/loadline/stats"
)

// The values are those of printed tables, and for one and two degrees of the closed forms.
func TestStudentQuantile(t *testing.T) {
	for _, c := range []struct {
		p       float64
		degrees int
		want    float64
	}{
		{0.975, 1, math.Tan(0.475 * math.Pi)}, {0.025, 2, -0.95 / math.Sqrt(2*0.975*0.025)},
		{0.975, 3, 3.182446}, {0.8, 4, 0.940965}, {0.975, 9, 2.262157}, {0.995, 30, 2.749996},
		{0.975, 1000, 1.962339}, {0.975, 1001, 1.962337}, {0.975, 1 << 30, 1.959964}, {0.5, 7, 0},
	} {
		if got := stats.StudentQuantile(c.p, c.degrees); !(math.Abs(got-c.want) < 1e-6) {
			t.Errorf("t(%v, %d) is %v, want %v", c.p, c.degrees, got, c.want)
		}
	}
}

func TestLine(t *testing.T) {
	intercept, slope, correlation := stats.Line([]float64{0, 1, 2}, []float64{1, 4, 4})
	if math.Abs(intercept-1.5)+math.Abs(slope-1.5)+math.Abs(correlation-math.Sqrt(0.75)) > 1e-12 {
		t.Errorf("got %v + %v x, with a correlation of %v", intercept, slope, correlation)
	}
	if _, _, correlation := stats.Line([]float64{0, 1}, []float64{3, 3}); !math.IsNaN(correlation) {
		t.Errorf("a level line has a correlation of %v", correlation)
	}
}
