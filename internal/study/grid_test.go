package study

import (
	"slices"
	"testing"
)

func TestAThinnedGridKeepsARateNearTheKneeAndOneWellToEachSide(t *testing.T) {
	for _, b := range []bracket{{Pass: 98, Fail: 102}, {Pass: 80, Fail: 125}} {
		brackets := []bracket{b}
		rates := gridAround(brackets)
		for len(rates) > 3 {
			i := spareRate(rates, brackets)
			rates = slices.Delete(rates, i, i+1)
		}
		if rates[0] < 60 || rates[0] > 80 || rates[1] < 85 || rates[1] > 110 || rates[2] < 120 {
			t.Errorf("a knee between %v and %v gets %v", b.Pass, b.Fail, rates)
		}
	}
}
