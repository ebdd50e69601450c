package stats

import (
	"bytes"
	"encoding/binary"
	"math"
	"strings"
	"testing"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"github.com/loadline/loadline/loadcore"
)

const ms = time.Millisecond

func reply(ttft, e2el time.Duration, tokens int, gaps ...uint32) *loadcore.Record {
	return &loadcore.Record{Phase: loadcore.Window, Outcome: loadcore.Completed, TTFT: ttft, E2EL: e2el, OutputTokens: tokens, Gaps: gaps}
}

func TestParseObjectives(t *testing.T) {
	o, err := ParseObjectives([]string{"e2el:1e3", "ttft:0", "tpot:12.5"})
	if got, want := o.String(), "ttft:0 tpot:12.5 e2el:1000"; err != nil || got != want || o.Empty() {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	if o, err := ParseObjectives(nil); err != nil || !o.Empty() {
		t.Errorf("no pairs gave %v, %v", o, err)
	}
	for pairs, want := range map[string]string{
		"itl:5": "unknown objective", "TTFT:5": "unknown objective", "ttft": "NAME:MILLISECONDS", "ttft:1 ttft:2": "twice",
		"ttft:-1": "0 or more", "ttft:nan": "0 or more", "ttft:inf": "0 or more", "ttft:5ms": "0 or more", "ttft:": "0 or more",
	} {
		if _, err := ParseObjectives(strings.Fields(pairs)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", pairs, err, want)
		}
	}
}

func TestGood(t *testing.T) {
	buffered := func(tokens int) *loadcore.Record {
		r := reply(490*ms, 490*ms, tokens)
		r.Buffered = true
		return r
	}
	thoughtful := reply(0, 90*ms, 40)
	thoughtful.HiddenTokens = 30
	for _, c := range []struct {
		name, objectives string
		record           *loadcore.Record
		want             bool
	}{
		{"bounds are inclusive", "ttft:0.3 tpot:10 e2el:90.3", reply(300*time.Microsecond, 90300*time.Microsecond, 10), true},
		{"a nanosecond over ttft", "ttft:100", reply(100*ms+1, 200*ms, 10), false},
		{"a nanosecond over all of tpot", "tpot:10", reply(0, 90*ms+1, 10), false},
		{"every objective counts", "ttft:100 e2el:150", reply(50*ms, 200*ms, 10), false},
		{"one token meets tpot", "tpot:0", reply(50*ms, 60*ms, 1), true},
		{"no usage cannot meet tpot", "tpot:1000", reply(50*ms, 60*ms, loadcore.NoCount), false},
		{"no usage may meet ttft", "ttft:50", reply(50*ms, 60*ms, loadcore.NoCount), true},
		{"a buffered reply meets no tpot", "tpot:1000", buffered(5), false},
		{"unless it is very short", "tpot:7", buffered(4), true},
		{"a buffered reply may meet ttft", "ttft:600", buffered(40), true},
		{"hidden reasoning does not lower tpot", "tpot:9", thoughtful, false},
		{"no objectives", "", reply(time.Hour, time.Hour, 2), true},
		{"a failure", "", &loadcore.Record{Outcome: loadcore.Timeout}, false},
	} {
		o, _ := ParseObjectives(strings.Fields(c.objectives))
		if got := o.Good(c.record); got != c.want {
			t.Errorf("%s: good is %v", c.name, got)
		}
	}
}

func TestPercentile(t *testing.T) {
	gaps := []float64{10, 10, 50, 50, 50, 50, 330}
	for p, want := range map[float64]float64{0: 10, 25: 30, 50: 50, 95: 246, 99: 313.2, 100: 330} {
		if got := Percentile(gaps, p); math.Abs(got-want) > 1e-9 {
			t.Errorf("p%v is %v, want %v", p, got, want)
		}
	}
	for _, got := range []float64{Percentile(nil, 50), Percentile(gaps, -1), Percentile(gaps, 101), Percentile(gaps, math.NaN())} {
		if !math.IsNaN(got) {
			t.Errorf("got %v where there is no percentile", got)
		}
	}
}

func filled(n int, r *loadcore.Record) *Histograms {
	h := new(Histograms)
	for range n {
		h.Add(r)
	}
	return h
}

func encoded(tb testing.TB, h *Histograms) []byte {
	data, err := h.MarshalBinary()
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

func TestMergedPercentilesAreNotAveraged(t *testing.T) {
	h := filled(990, reply(10*ms, 10*ms, 1))
	if err := h.Merge(filled(10, reply(time.Second, time.Second, 1))); err != nil {
		t.Fatal(err)
	}
	if got := h.Percentile(TTFT, 95); (got-10*ms).Abs() > 10*time.Microsecond || h.Count(TTFT) != 1000 || h.Percentile(TTFT, 100) != time.Second {
		t.Errorf("p95 is %v of %d samples, and p100 %v", got, h.Count(TTFT), h.Percentile(TTFT, 100))
	}
}

func TestSampleBeyondTheRange(t *testing.T) {
	var sent Histograms
	if err := sent.UnmarshalBinary(encoded(t, filled(1, reply(ms, 5*time.Hour, 1)))); err != nil {
		t.Fatal(err)
	}
	h := filled(99, reply(ms, ms, 1))
	if err := h.Merge(&sent); err != nil {
		t.Fatal(err)
	}
	if h.Count(E2EL) != 100 || h.Max(E2EL) != 5*time.Hour || h.Percentile(E2EL, 99.9) != 5*time.Hour || h.Percentile(E2EL, 99) != ms {
		t.Errorf("%d samples, with p99 %v, p99.9 %v and maximum %v", h.Count(E2EL), h.Percentile(E2EL, 99), h.Percentile(E2EL, 99.9), h.Max(E2EL))
	}
}

func TestAddCountsOnlyTheWindow(t *testing.T) {
	h := filled(1, reply(ms, 3*ms, 3, 1000, 1000))
	h.Add(reply(ms, ms, 1))
	h.Add(&loadcore.Record{Phase: loadcore.Window, Outcome: loadcore.Truncated, Gaps: []uint32{5}})
	h.Add(&loadcore.Record{Phase: loadcore.Window, Outcome: loadcore.NotSent})
	for _, phase := range []loadcore.Phase{loadcore.LeadIn, loadcore.Tail, loadcore.Probe} {
		h.Add(&loadcore.Record{Phase: phase, Outcome: loadcore.Completed})
	}
	for m, want := range map[Metric]int64{TTFT: 2, E2EL: 2, TPOT: 1, ITL: 2, SendLag: 3} {
		if got := h.Count(m); got != want {
			t.Errorf("%s has %d samples, want %d", m, got, want)
		}
	}
}

func TestAgree(t *testing.T) {
	with := func(ttft time.Duration, gaps ...uint32) *Histograms {
		h := filled(1, reply(time.Second, time.Second, 3, gaps...))
		h.Add(reply(ttft, time.Second, 1))
		return h
	}
	h := with(ms, 7)
	if err := h.Agree(with(ms, 7), false); err != nil {
		t.Error(err)
	}
	if err := h.Agree(with(ms), true); err != nil {
		t.Error(err)
	}
	for name, other := range map[string]*Histograms{"a missing gap": with(ms), "another gap": with(ms, 8), "a moved sample": with(2*ms, 7), "nothing": {}} {
		if h.Agree(other, false) == nil {
			t.Errorf("%s went unnoticed", name)
		}
	}
}

// forged is a binary form whose first histogram is from.
func forged(t *testing.T, from *hdr.PackedHistogram, overflow, most int64) []byte {
	text, err := from.EncodeV2()
	if err != nil {
		t.Fatal(err)
	}
	empty := encoded(t, new(Histograms))
	data, _ := binary.Append([]byte{encodingVersion}, binary.BigEndian, frame{overflow, most, uint32(len(text))})
	return append(append(data, text...), empty[1+(len(empty)-1)/len(metrics):]...)
}

func TestUnmarshalRefusesWhatCannotBe(t *testing.T) {
	holding := func(highest int64, digits int, count int64) *hdr.PackedHistogram {
		p := hdr.NewPacked(lowest, highest, digits)
		if err := p.RecordValues(1000, count); err != nil {
			t.Fatal(err)
		}
		return p
	}
	sound := forged(t, holding(highest, digits, mostSamples), 0, 1000)
	var full Histograms
	if err := full.UnmarshalBinary(sound); err != nil {
		t.Fatal(err)
	}
	if full.Merge(filled(1, reply(ms, ms, 1))) == nil {
		t.Error("a merge overflowed in silence")
	}
	for name, data := range map[string][]byte{
		"nothing":            nil,
		"cut short":          sound[:len(sound)-1],
		"stray bytes":        append(bytes.Clone(sound), 0),
		"another geometry":   forged(t, holding(math.MaxInt64/2, 5, 1), 0, 1000),
		"too many samples":   forged(t, holding(highest, digits, math.MaxInt64), 0, 1000),
		"a false maximum":    forged(t, holding(highest, digits, 1), 0, 2000),
		"a false overflow":   forged(t, holding(highest, digits, 1), 1, highest+1),
		"a negative maximum": forged(t, holding(highest, digits, 1), 0, -1),
	} {
		h := filled(1, reply(ms, ms, 1))
		if err := h.UnmarshalBinary(data); err == nil || h.Count(TTFT) != 1 {
			t.Errorf("%s: the error is %v, and %d samples are left", name, err, h.Count(TTFT))
		}
	}
}

func FuzzUnmarshalBinary(f *testing.F) {
	f.Add(encoded(f, new(Histograms)))
	f.Add(encoded(f, filled(3, reply(ms, 2*time.Hour, 3, 10, 20))))
	f.Fuzz(func(t *testing.T, data []byte) {
		var h, again Histograms
		if h.UnmarshalBinary(data) != nil {
			return
		}
		if err := again.UnmarshalBinary(encoded(t, &h)); err != nil {
			t.Fatal(err)
		}
		if err := h.Agree(&again, false); err != nil {
			t.Fatal(err)
		}
	})
}
