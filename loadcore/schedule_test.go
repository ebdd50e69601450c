package loadcore_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/loadline/loadline/loadcore"
)

func mustArrive(t *testing.T, n int, rate, burstiness float64, seed uint64) []time.Duration {
	t.Helper()
	offsets, err := loadcore.Arrivals(n, rate, burstiness, seed)
	if err != nil {
		t.Fatal(err)
	}
	return offsets
}

func TestTheLastArrivalFallsAtExactlyNOverRate(t *testing.T) {
	for _, burstiness := range []float64{1e-9, 0.1, 1, 7, math.Inf(1)} {
		for seed := range uint64(20) {
			offsets := mustArrive(t, 300, 24, burstiness, seed)
			if last := offsets[299]; last != 12500*time.Millisecond {
				t.Errorf("burstiness %v, seed %d: last arrival at %v, want 12.5s", burstiness, seed, last)
			}
			if !slices.IsSorted(offsets) || offsets[0] < 0 {
				t.Errorf("burstiness %v, seed %d: offsets run backwards", burstiness, seed)
			}
		}
	}
}

func TestGapsHaveTheSpreadOfAGammaDistribution(t *testing.T) {
	for _, burstiness := range []float64{0.25, 1, 4} {
		offsets := mustArrive(t, 50_000, 100, burstiness, 1)
		gaps := make([]float64, len(offsets)-1)
		for i := range gaps {
			gaps[i] = (offsets[i+1] - offsets[i]).Seconds()
		}
		mean, deviation := stat.MeanStdDev(gaps, nil)
		if got, want := deviation/mean, 1/math.Sqrt(burstiness); math.Abs(got/want-1) > 0.03 {
			t.Errorf("burstiness %v: CV of the gaps is %.3f, want %.3f", burstiness, got, want)
		}
	}
}

func TestTheSeedDecidesTheSchedule(t *testing.T) {
	first := mustArrive(t, 50, 5, 1, 7)
	if !slices.Equal(first, mustArrive(t, 50, 5, 1, 7)) {
		t.Error("one seed gave two schedules")
	}
	if slices.Equal(first, mustArrive(t, 50, 5, 1, 8)) {
		t.Error("two seeds gave one schedule")
	}
}

func TestAnUnboundedRateSendsEverythingAtOnce(t *testing.T) {
	if got := mustArrive(t, 3, math.Inf(1), 1, 0); !slices.Equal(got, []time.Duration{0, 0, 0}) {
		t.Errorf("got %v", got)
	}
}

func TestArrivalsRefusesNonsense(t *testing.T) {
	for _, c := range [][3]float64{{-1, 1, 1}, {1, 0, 1}, {1, -2, 1}, {1, math.NaN(), 1}, {1, 1, 0}, {1, 1, math.NaN()}, {10, 1e-12, 1}} {
		if _, err := loadcore.Arrivals(int(c[0]), c[1], c[2], 0); err == nil {
			t.Errorf("n, rate, burstiness = %v: no error", c)
		}
	}
}

func ExampleArrivals() {
	even, _ := loadcore.Arrivals(4, 8, math.Inf(1), 0)
	fmt.Println(even)
	// Output: [125ms 250ms 375ms 500ms]
}
