package pace

import "testing"

func TestAHeapGrowsByWhatWasAskedUntilItIsLarge(t *testing.T) {
	const mb = 1 << 20
	for _, c := range []struct{ live, asked, percent int }{
		{0, 0, 100}, {50 * mb, 0, 100}, {8 * mb, 32 * mb, 400}, {8 * mb, 500 * mb, 1200}, {192 * mb, 0, 50}, {1000 * mb, 96 * mb, 25},
	} {
		if got := growth(c.live, 0, c.asked); got != c.percent {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestManyStreamsSpaceCollectionsOutOnlyUnderLoad(t *testing.T) {
	const mb = 1 << 20
	for _, c := range []struct{ stacks, asked, percent int }{{1 * mb, 32 * mb, 100}, {8 * mb, 32 * mb, 250}, {25 * mb, 32 * mb, 300}, {25 * mb, 0, 100}} {
		if got := growth(64*mb, c.stacks, c.asked); got != c.percent {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
