package transport

import (
	"slices"
	"testing"
	"time"
)

func at(ms int) time.Time { return time.UnixMilli(int64(ms)) }

func expect(t *testing.T, p *Pool[string], now int, want ...string) {
	t.Helper()
	var got []string
	for conn, ok := p.Take(at(now)); ok; conn, ok = p.Take(at(now)) {
		got = append(got, conn)
	}
	if !slices.Equal(got, want) {
		t.Errorf("at %d ms the pool gave %q, want %q", now, got, want)
	}
}

func TestKeepAliveIsBelievedOnlyOnceSeen(t *testing.T) {
	p := NewPool[string]()
	p.Put("used", true, at(0))
	p.Put("first", false, at(1))
	p.Put("second", false, at(2))
	expect(t, p, 10, "first", "second")
	expect(t, p, 60, "used")
	p.Put("used", true, at(70))
	expect(t, p, 70, "used")

	p.Put("closed", true, at(80))
	p.Dropped("closed", true, time.Millisecond)
	p.Put("used", true, at(90))
	expect(t, p, 100)
	expect(t, p, 150, "used")
}

func TestAnIdleTimeoutIsLearnt(t *testing.T) {
	p := NewPool[string]()
	p.Dropped("closed", false, 400*time.Millisecond)
	p.Put("old", false, at(0))
	p.Put("young", false, at(100))
	expect(t, p, 250, "young")
	if expired, ready := p.Trim(5, at(250)); !slices.Equal(expired, []string{"old"}) || ready != 0 {
		t.Errorf("got %q and %d ready", expired, ready)
	}
}

func TestTrimKeepsWhatIsWanted(t *testing.T) {
	p := NewPool[string]()
	p.Put("a", false, at(0))
	p.Put("b", false, at(0))
	p.Put("c", true, at(0))
	for _, step := range []struct{ now, wanted, ready int }{{400, 0, 3}, {600, 2, 3}, {700, 1, 1}, {3900, 1, 1}, {4100, 2, 0}} {
		if _, ready := p.Trim(step.wanted, at(step.now)); ready != step.ready {
			t.Errorf("%+v: %d are ready", step, ready)
		}
	}
}
