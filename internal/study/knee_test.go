package study

import (
	"errors"
	"slices"
	"testing"
)

// cliff passes every rate up to capacity, and notes the rates that it was asked for.
func cliff(capacity float64, tried *[]float64) func(float64, int) (finding, error) {
	return func(rate float64, requests int) (finding, error) {
		if slices.Contains(*tried, rate) || requests < 1 || requests > 200 {
			return finding{}, errors.New("a repeated rate, or a bad number of requests")
		}
		*tried = append(*tried, rate)
		// Past twice the capacity attainment fails; nearer, only the queue shows it.
		if rate > 2*capacity {
			return finding{attainment: 0.89}, nil
		}
		return finding{attainment: 0.9, growing: rate > capacity}, nil
	}
}

func TestFindBracketsTheKnee(t *testing.T) {
	for _, start := range []float64{0, 0.5, 10, 100} {
		for capacity := 6.0; capacity < 300; capacity *= 1.07 {
			var tried []float64
			b, err := findKnee(start, 0.9, 200, cliff(capacity, &tried))
			if err != nil || b.Pass > capacity || b.Fail <= capacity || b.Fail > 1.05*b.Pass || len(tried) > 16 {
				t.Fatalf("from %v to %v: %+v, %v, after %v", start, capacity, b, err, tried)
			}
		}
	}
}

func TestFindGivesUp(t *testing.T) {
	var low, high []float64
	if b, err := findKnee(10, 0.9, 200, cliff(0, &low)); err != nil || b.Pass != 0 || b.Fail != slices.Min(low) || len(low) > 6 {
		t.Errorf("with nothing passing: %+v, %v, after %v", b, err, low)
	}
	if b, err := findKnee(10, 0.9, 200, cliff(1e9, &high)); err != nil || b.Fail != 0 || b.Pass != slices.Max(high) || len(high) > 12 {
		t.Errorf("with nothing failing: %+v, %v, after %v", b, err, high)
	}
}

func TestFindKeepsItsBracketWhenStopped(t *testing.T) {
	broken := errors.New("broken")
	for stop, want := range map[error]error{errBudget: nil, broken: broken} {
		var tried []float64
		b, err := findKnee(100, 0.9, 200, func(rate float64, requests int) (finding, error) {
			if len(tried) == 2 {
				return finding{}, stop
			}
			return cliff(90, &tried)(rate, requests)
		})
		if !errors.Is(err, want) || b.Pass != 75 || b.Fail != 120 {
			t.Errorf("after %v: %+v, %v", stop, b, err)
		}
	}
}

func TestNoiseOnAGentleSlopeIsPooled(t *testing.T) {
	// Attainment falls by a point for each 2/s, through 90% at 60/s, but the trial at 53.6/s is unlucky.
	b, err := findKnee(100, 0.9, 200, func(rate float64, _ int) (finding, error) {
		if rate == 53.6 {
			return finding{attainment: 0.895}, nil
		}
		return finding{attainment: min(0.9-(rate-60)/200, 1)}, nil
	})
	if err != nil || b.Fail != 53.6 || b.Knee() < 55 || b.Knee() > 60 {
		t.Errorf("got %+v, %v", b, err)
	}
}

func TestGrid(t *testing.T) {
	for _, c := range []struct {
		name     string
		brackets []bracket
		want     []float64
	}{
		{"one knee", []bracket{{Pass: 98, Fail: 102}}, []float64{50, 75, 88.8, 94.2, 98, 102, 108, 130}},
		{"two alike share rates", []bracket{{Pass: 98, Fail: 102}, {Pass: 99, Fail: 103}}, []float64{50, 75, 88.8, 94.2, 98, 102, 108, 130}},
		{"two apart", []bracket{{Pass: 98, Fail: 102}, {Pass: 49, Fail: 51}}, []float64{25, 37.5, 44.4, 47.1, 49, 51, 54.1, 65, 75, 88.8, 94.2, 98, 102, 108, 130}},
		{"nothing passed", []bracket{{Fail: 2, Start: 40}}, []float64{1, 2, 4}},
		{"nothing tried", []bracket{{Start: 40}}, []float64{10, 20, 30, 40, 50}},
	} {
		if got := gridAround(c.brackets); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestHopeless(t *testing.T) {
	for _, c := range []struct {
		good, bad int
		want      bool
	}{{0, 0, false}, {0, 10, false}, {0, 11, true}, {20, 11, true}, {70, 11, false}} {
		if got := hopeless(100, c.good, c.bad, 0.9); got != c.want {
			t.Errorf("%d good and %d bad of 100: got %v", c.good, c.bad, got)
		}
	}
}
