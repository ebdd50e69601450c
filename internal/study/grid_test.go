package study

import (
	"math"
	"slices"
	"testing"

	"github.com/loadline/loadline/internal/spec"
)

func TestGrid(t *testing.T) {
	for _, c := range []struct {
		name     string
		brackets []bracket
		want     []spec.Number
	}{
		{"one knee", []bracket{{98, 102, 100}}, []spec.Number{50, 75, 88.8, 94.2, 98, 102, 108, 130}},
		{"two alike share rates", []bracket{{98, 102, 100}, {99, 103, 101}}, []spec.Number{50, 75, 88.8, 94.2, 98, 102, 108, 130}},
		{"two apart", []bracket{{98, 102, 100}, {49, 51, 50}}, []spec.Number{25, 37.5, 44.4, 47.1, 49, 51, 54.1, 65, 75, 88.8, 94.2, 98, 102, 108, 130}},
		{"a rough knee", []bracket{{25, 101, 100}}, []spec.Number{50, 70.5, 84, 94.3, 106, 126}},
		{"nothing passed", []bracket{{fail: 2, knee: 2}}, []spec.Number{1, 2, 4}},
		{"nothing tried", []bracket{{knee: 40}}, []spec.Number{10, 20, 30, 40, 50}},
		{"nothing above the highest rate allowed", []bracket{{pass: 200, knee: 200}}, []spec.Number{100, 200}},
	} {
		if got := gridAround(c.brackets, 200); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestAThinnedGridKeepsARateNearTheKneeAndOneWellToEachSide(t *testing.T) {
	for _, b := range []bracket{{98, 102, 100}, {80, 125, 100}} {
		brackets := []bracket{b}
		rates := gridAround(brackets, math.Inf(1))
		for len(rates) > 3 {
			i := spareRate(rates, brackets)
			rates = slices.Delete(rates, i, i+1)
		}
		if rates[0] < 60 || rates[0] > 80 || rates[1] < 85 || rates[1] > 110 || rates[2] < 120 {
			t.Errorf("a knee between %v and %v gets %v", b.pass, b.fail, rates)
		}
	}
}
