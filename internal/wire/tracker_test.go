package wire_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/wire"
)

const ms = time.Millisecond

// world is two clocks and the network between them. The coordinator's clock is the true time.
type world struct {
	wire.Tracker
	now      time.Duration
	ahead    time.Duration
	driftPPM float64
}

func (w *world) offset() time.Duration {
	return w.ahead + time.Duration(float64(w.now)*w.driftPPM/1e6)
}

func (w *world) agentNow() time.Duration { return w.now + w.offset() }

func (w *world) exchange(out, back time.Duration) {
	e := wire.Exchange{Sent: w.agentNow(), Received: w.now + out, Answered: w.now + out + ms/10}
	w.now = e.Answered + back
	e.Returned = w.agentNow()
	w.Add(e)
}

func (w *world) check(t *testing.T) wire.Estimate {
	t.Helper()
	e := w.Estimate(w.agentNow())
	if miss := (e.Offset - w.offset()).Abs(); miss > e.Bound {
		t.Fatalf("at %v the offset is off by %v, outside its bound of %v", w.now, miss, e.Bound)
	}
	return e
}

func TestAClockFiveSecondsAheadIsFoundAcrossTwentyMillisecondsEachWay(t *testing.T) {
	w := &world{ahead: 5 * time.Second}
	w.exchange(20*ms, 20*ms)
	e := w.check(t)
	if e.Offset != 5*time.Second || e.RoundTrip != 40*ms || e.Bound < 20*ms || e.Bound > 20*ms+ms/50 {
		t.Errorf("got %+v, want an offset of 5s, a round trip of 40ms and a bound of half that", e)
	}
}

func TestAOneSidedDelayIsWithinTheBoundAndNoMore(t *testing.T) {
	w := &world{ahead: -3 * time.Hour}
	w.exchange(30*ms, 0)
	if e := w.check(t); e.Offset != -3*time.Hour-15*ms {
		t.Errorf("got %+v; no exchange can tell this from 15 ms each way", e)
	}
}

func TestTheFastestExchangeOfABurstDecides(t *testing.T) {
	w := &world{ahead: time.Minute}
	for _, delay := range []time.Duration{40 * ms, 1 * ms, 25 * ms} {
		w.exchange(delay, delay)
	}
	if e := w.check(t); e.Bound > ms+ms/20 || e.RoundTrip != 2*ms {
		t.Errorf("got %+v, want a bound of about 1ms", e)
	}
}

func TestTheTrueOffsetStaysWithinTheBoundUnderDriftAsymmetryJitterAndSilence(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 1))
		upTo := func(d time.Duration) time.Duration { return time.Duration(random.Int64N(int64(d))) }
		w := &world{ahead: upTo(20*time.Hour) - 10*time.Hour, driftPPM: 380*random.Float64() - 190}
		out, back, jitter := upTo(20*ms), upTo(2*ms), 1+upTo(10*ms)
		w.exchange(out, back)
		if seed%2 == 0 {
			w.Steady(w.agentNow())
		}
		for w.now < 10*time.Minute {
			if w.now += 250 * ms; random.IntN(200) == 0 {
				w.now += 4 * time.Second
			}
			w.check(t)
			w.exchange(out+upTo(jitter), back+upTo(jitter))
			w.check(t)
		}
		if e, most := w.check(t), (out+back)/2+2*jitter+2*ms; e.Bound > most {
			t.Errorf("seed %d: a bound of %v is true but useless; want at most %v", seed, e.Bound, most)
		}
	}
}

func TestFiftyPPMIsFollowedAndReported(t *testing.T) {
	w := &world{driftPPM: 50}
	w.exchange(ms/10, ms/10)
	if e := w.check(t); e.DriftPPM != 0 {
		t.Errorf("one exchange showed a drift of %v", e.DriftPPM)
	}
	w.Steady(w.agentNow())
	for w.now < 10*time.Minute {
		w.now += 250 * ms
		w.exchange(ms/10, ms/10)
	}
	if e := w.check(t); (e.Offset-30*ms).Abs() > ms/10 || e.Bound > ms/4 || math.Abs(e.DriftPPM-50) > 0.5 {
		t.Errorf("got %+v, want 30ms after ten minutes at 50 ppm", e)
	}
}

func TestAJumpIsSlewedAndStaysInTheBoundOfTheAttempt(t *testing.T) {
	w := &world{}
	w.exchange(ms, ms)
	w.Steady(w.agentNow())
	w.now, w.ahead = w.now+time.Second, -500*ms // the agent's host was suspended
	for range 40 {
		before, then := w.Offset(w.agentNow()), w.now
		w.exchange(ms, ms)
		w.now += 250 * ms
		if moved := (w.check(t).Offset - before).Abs(); moved > (w.now-then)/1000+time.Microsecond {
			t.Fatalf("the offset stepped by %v in %v", moved, w.now-then)
		}
	}
	w.Release()
	w.exchange(ms, ms)
	if e := w.check(t); e.Bound > 2*ms || e.DriftPPM != 0 {
		t.Errorf("between attempts the offset should step, and a jump is no drift; got %+v", e)
	}
}

func TestImpossibleStampsAreIgnored(t *testing.T) {
	w := &world{ahead: time.Second}
	w.exchange(ms, ms)
	before := w.check(t)
	w.Add(wire.Exchange{Sent: 0, Received: 0, Answered: time.Hour, Returned: ms})
	w.Add(wire.Exchange{Sent: 0, Received: time.Hour, Answered: 0, Returned: ms})
	if after := w.check(t); after != before {
		t.Errorf("%+v became %+v", before, after)
	}
}
