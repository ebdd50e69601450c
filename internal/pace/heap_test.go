package pace

import "testing"

func TestAHeapGrowsByWhatWasAskedUntilItIsLarge(t *testing.T) {
	const mb = 1 << 20
	for _, c := range []struct{ live, stacks, asked, percent int }{
		{0, 0, 0, 100}, {50 * mb, 0, 0, 100}, {8 * mb, 0, 32 * mb, 400}, {8 * mb, 0, 500 * mb, 1200}, {192 * mb, 0, 0, 50}, {1000 * mb, 0, 96 * mb, 25},
		// Many streams space collections out, but only under load.
		{64 * mb, 1 * mb, 32 * mb, 100}, {64 * mb, 8 * mb, 32 * mb, 250}, {64 * mb, 25 * mb, 32 * mb, 300}, {64 * mb, 25 * mb, 0, 100},
	} {
		if got := growth(c.live, c.stacks, c.asked); got != c.percent {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
