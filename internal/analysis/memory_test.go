package analysis

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
)

func liveBytes() float64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc)
}

// Ten million requests must fit in a gigabyte, beside what sorting one of their times takes.
func TestAJudgedRequestKeepsUnder40Bytes(t *testing.T) {
	const requests = 50_000
	random := rand.New(rand.NewPCG(1, 2))
	l := newLab(t, requests, "ttft:200", 20)
	l.plan.Kind = spec.Bench
	a := l.run("a", 20, 1, mm1().then(func(r *loadcore.Record) {
		r.SendLag, r.ReadLag, r.PromptTokens = time.Duration(random.IntN(1e6)), time.Duration(random.IntN(1e6)), random.IntN(4000)
		r.Sent += r.SendLag
	}))
	before := liveBytes()
	trial, err := Judge(l.plan, a, l.Records(a), nil, nil)
	each := (liveBytes() - before) / float64(a.Requests)
	if p50, _ := trial.TTFT.Percentile(50); err != nil || tidy(p50) != trial.TTFT.P50 || each > 40 {
		t.Errorf("%.0f bytes a request give a median of %v, want %v; error %v", each, p50, trial.TTFT.P50, err)
	}
	runtime.KeepAlive(l)
}

func TestRowsComeBackWholeAndByIndex(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	d, n, is := func() time.Duration { return time.Duration(random.Uint64()) }, random.Int32, func() bool { return random.IntN(2) == 0 }
	var table rows
	want := make([]row, 1300)
	for _, i := range random.Perm(len(want)) {
		want[i] = row{
			d(), d(), d(), d(), d(), d(), d(), d(), d(), d(), d(), d(), random.Float64(), int32(i - 1), n(), n(), n(), n(),
			tokens{n(), -1}, n(), -1, n(), n(), random.Float32(), phase(n() % 4), ending(n() % 8), is(), is(), is(), is(), is(),
		}
		table.add(&want[i])
	}
	table.sort()
	var got []row
	for r := range table.all {
		got = append(got, *r)
	}
	if !slices.Equal(got, want) {
		t.Error("the rows came back different")
	}
}

// Request i decodes from instant i for so long that it outlasts the stretch in which it came.
func TestTheBatchIsFollowedAcrossStretches(t *testing.T) {
	const requests, together = 2*stretch + 100, stretch + 7
	l := newLab(t, requests, "ttft:200", 100).around(0, 0)
	l.plan.Load.Burstiness = spec.Number(math.Inf(1))
	if s := l.trial(unlimited(ms, together*10*ms+ms)).strain; s.requests.most != together || s.tokens.most != 110*together {
		t.Errorf("at most %v requests and %v tokens, want %d of 110", s.requests.most, s.tokens.most, together)
	}
}
