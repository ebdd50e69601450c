package loadcore_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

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
	for _, burstiness := range []float64{0.1, 0.25, 1, 4} {
		offsets := mustArrive(t, 50_000, 100, burstiness, 1)
		// Rescaling makes the mean gap 10 ms, and the mean square is 1 + CV² times its square.
		squares, previous := 0.0, time.Duration(0)
		for _, offset := range offsets {
			squares, previous = squares+math.Pow((offset-previous).Seconds()/0.01, 2), offset
		}
		if got, want := math.Sqrt(squares/50_000-1), 1/math.Sqrt(burstiness); math.Abs(got/want-1) > 0.03 {
			t.Errorf("burstiness %v: CV of the gaps is %.3f, want %.3f", burstiness, got, want)
		}
	}
}

// Folders of format 1 regenerate their schedules. These offsets came from gonum 0.17, which release 1 drew with.
func TestSchedulesAreThoseOfRelease1(t *testing.T) {
	for burstiness, want := range map[float64]time.Duration{
		0.001: 38302208888, 0.1: 72629190705, 0.2: 70886340468, 0.5: 71358031792, 1: 67826338609, 4: 70643150876,
	} {
		// The last bits differ between CPUs.
		if got := mustArrive(t, 1000, 7, burstiness, 3)[499]; (got - want).Abs() > time.Microsecond {
			t.Errorf("burstiness %v: request 500 is at %v, want %v", burstiness, got, want)
		}
	}
}

func TestUnscaledArrivalsKeepTheSpreadOfTheirCount(t *testing.T) {
	// The sum of 100 gaps of 10 ms has a mean of 1 s, and a variance of 0.01/burstiness.
	for _, burstiness := range []float64{0.1, 1, 4} {
		var sum, squares float64
		for seed := range uint64(2000) {
			offsets, err := loadcore.UnscaledArrivals(100, 100, burstiness, seed)
			if err != nil {
				t.Fatal(err)
			}
			off := offsets[99].Seconds() - 1
			sum, squares = sum+off, squares+off*off
		}
		if bias, variance := sum/2000, squares/2000; math.Abs(bias) > 0.025 || math.Abs(variance*burstiness/0.01-1) > 0.15 {
			t.Errorf("burstiness %v: the last arrival is off by %.3f s, with variance %.4f", burstiness, bias, variance)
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
