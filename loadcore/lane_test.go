package loadcore

import (
	"context"
	"crypto/sha256"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestTheBusiestSecondDecidesTheLanes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		requests    int
		gap         time.Duration
		cores, want int
	}{
		{0, 0, 8, 1}, {30_000, 100 * time.Microsecond, 8, 1}, {30_000, 99 * time.Microsecond, 8, 2}, {30_000, 0, 8, 3}, {30_000, 0, 2, 2},
	} {
		if got := lanesFor(ScheduleOf(evenly(c.requests, c.gap)...), c.cores); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestLanesChangeNoRequestAndNoInstant(t *testing.T) {
	bothPaths(t, func(t *testing.T, options Options) {
		slots := evenly(200, ms/2)
		var seen tally
		for endpoint := range 2 {
			options.Targets = append(options.Targets, serveTCP(t, func(p peer) {
				for body, ok := p.request(); ok; body, ok = p.request() {
					if index, _ := strconv.Atoi(body); index/5%2 == endpoint {
						seen.add(body)
					}
					p.write(keptReply)
				}
			}))
		}
		for i := range slots {
			slots[i].Endpoint = i / 5 % 2
		}
		options.Slots, options.lanes = slots, 3
		r, err := Prepare(t.Context(), options, numbered(slots))
		if err != nil {
			t.Fatal(err)
		}
		records := collect(t, r, Timing{})
		expectAll(t, records, Completed)
		seen.expectEachOnce(t, len(slots))
		for i, r := range records {
			if r.Start != slots[i].Offset || r.Endpoint != slots[i].Endpoint || r.BodySHA256 != sha256.Sum256([]byte(strconv.Itoa(i))) {
				t.Fatalf("got %+v for %+v", r, slots[i])
			}
		}
	})
}

func TestLanesShareOneCap(t *testing.T) {
	t.Parallel()
	records := run(t, Options{MaxConcurrency: 1, lanes: 3}, serveHTTP(t, after(5*ms)), evenly(6, 0))
	for i, r := range records[1:] {
		if r.Outcome != Completed || r.Sent < records[i].Ended {
			t.Errorf("request %d passed the cap: %+v", r.Index, r)
		}
	}
}

func TestEveryLaneAccountsForItsRequestsWhenCancelled(t *testing.T) {
	t.Parallel()
	slots := evenly(10_000, time.Hour) // more than the feed reads ahead
	r := prepare(t, Options{lanes: 3}, serveHTTP(t, after(0)), slots)
	ctx, cancel := context.WithCancel(t.Context())
	var records []Record
	if _, err := r.Run(ctx, Timing{}, func(record Record) { records = append(records, record); cancel() }); err != nil {
		t.Fatal(err)
	}
	expectAll(t, checked(t, records, len(slots))[:1], Completed)
	expectAll(t, records[1:], NotSent)
}

// One lane's large bodies fill its queue first. The other must still get all that is due before the feed goes on.
func TestALaneWithLargeBodiesStarvesNoOther(t *testing.T) {
	t.Parallel()
	slots, large := evenly(200, time.Hour), make([]byte, batchBytes)
	r, err := Prepare(t.Context(), Options{Targets: []Target{serveHTTP(t, after(0))}, Slots: slots, lanes: 2}, func(yield func(Request, error) bool) {
		for i := 0; i < len(slots) && yield(Request{Slot: slots[i], Body: large[:i%2*len(large)]}, nil); {
			i++
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if queued := len(r.lanes[0].batches); queued < batchesAhead {
		t.Errorf("the lane with small bodies has %d batches", queued)
	}
}

func TestEachLaneCarriesItsOwnSessions(t *testing.T) {
	t.Parallel()
	const sessions, turns = 12, 3
	options := Options{lanes: 3, Targets: []Target{serveHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The first turn has "a", and each later one adds a letter to its history. Every fourth session fails at its second.
		if body, _ := io.ReadAll(r.Body); !slices.Contains([]string{"a", "ab", "abc"}, string(body)) {
			w.WriteHeader(http.StatusInternalServerError)
		}
		_, _ = io.WriteString(w, tokenEvent+lastEvents)
	}))}}
	var want []Outcome
	for i := range sessions * turns {
		text, outcome, turn := "abc"[i%turns:][:1], Completed, Turn{To: 1, History: i % turns}
		if i/turns%4 == 0 && i%turns > 0 {
			text, outcome = "!", []Outcome{HTTPError, Skipped}[i%turns-1]
		}
		if i%turns > 0 {
			turn.After = []int{i % turns}
		}
		options.Slots = append(options.Slots, Slot{Index: i, Phase: Window, Offset: time.Duration(i/turns) * ms, Turn: 1 + i%turns})
		options.Turns = append(options.Turns, StoredTurn{Turn: turn, Body: io.NewSectionReader(strings.NewReader(text), 0, 1)})
		want = append(want, outcome)
	}
	r, err := Prepare(t.Context(), options, func(yield func(Request, error) bool) {
		for i := 0; i < len(want) && yield(Request{Slot: options.Slots[i], Body: []byte("a")}, nil); {
			i += turns
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	for i, r := range collect(t, r, Timing{}) {
		if r.Outcome != want[i] {
			t.Errorf("request %d is %s (%s), want %s", i, r.Outcome, r.Error, want[i])
		}
	}
}
