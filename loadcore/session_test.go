package loadcore_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/loadline/loadline/loadcore"
)

// script is a shard of sessions whose prompts are plain text.
type script struct{ loadcore.Options }

func (s *script) add(number int, text string, turn loadcore.Turn) {
	const head = `{"prompt":"`
	body := head + text + `"}`
	turn.From, turn.To = len(head), len(head)+len(text)
	s.Slots = append(s.Slots, loadcore.Slot{Index: len(s.Slots), Phase: loadcore.Window, Turn: number})
	s.Turns = append(s.Turns, loadcore.StoredTurn{Turn: turn, Body: io.NewSectionReader(strings.NewReader(body), 0, int64(len(body)))})
}

// play returns the records by index, and each request's prompt and session headers in order of arrival.
// The server fails a prompt that ends in "!".
func (s *script) play(ctx context.Context, t *testing.T, ended func()) (records []loadcore.Record, seen []string) {
	var mu sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		prompt := strings.TrimSuffix(strings.TrimPrefix(string(body), `{"prompt":"`), `"}`)
		mu.Lock()
		seen = append(seen, strings.TrimSpace(prompt+" "+r.Header.Get("X-Id")+" "+r.Header.Get("X-Token")))
		mu.Unlock()
		if strings.HasSuffix(prompt, "!") {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		w.Header().Set("X-Token", fmt.Sprint("t", len(prompt)))
		fmt.Fprint(w, `data: {"choices":[{"delta":{"reasoning":"hmm"}}]}`+"\n\n",
			`data: {"choices":[{"delta":{"content":"\"r"},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")
	}))
	defer server.Close()
	s.Targets = []loadcore.Target{{URL: server.URL}}
	runner, err := loadcore.Prepare(ctx, s.Options, func(yield func(loadcore.Request, error) bool) {
		for i, slot := range s.Slots {
			if slot.Turn == 1 {
				body, err := io.ReadAll(s.Turns[i].Body)
				yield(loadcore.Request{Slot: slot, Body: body}, err)
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	defer runner.Close()
	records = make([]loadcore.Record, len(s.Slots))
	if _, err := runner.Run(ctx, loadcore.Timing{}, func(r loadcore.Record) {
		if records[r.Index].Outcome != "" {
			t.Errorf("request %d has two outcomes", r.Index)
		}
		if records[r.Index] = r; ended != nil {
			ended()
		}
	}); err != nil {
		t.Fatal(err)
	}
	return records, seen
}

func wantText(t *testing.T, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func outcomesOf(records []loadcore.Record) (outcomes []loadcore.Outcome) {
	for _, r := range records {
		outcomes = append(outcomes, r.Outcome)
	}
	return outcomes
}

func TestLaterTurnsHoldTheRepliesAndRunFromTheirThinkTime(t *testing.T) {
	const think = 30 * time.Millisecond
	s := script{loadcore.Options{Unpaced: true, Affinity: loadcore.Affinity{Header: "X-Id", Prefix: "s", TokenHeader: "X-Token"}}}
	s.add(1, "a", loadcore.Turn{Quoted: true, BeforeReply: "<", AfterReply: ">"})
	s.add(2, "b", loadcore.Turn{After: []int{1}, Think: think, History: 1, BeforeReply: "-"})
	s.add(3, "c", loadcore.Turn{After: []int{2}, Think: think, History: 2})
	s.add(4, "d", loadcore.Turn{After: []int{3}, Think: think, History: 1})
	records, seen := s.play(t.Context(), t, nil)
	wantText(t, seen, `[a s0 a<\"r>b s0 t1 a<\"r>b-c s0 t7 cd s0 t9]`)
	for i, r := range records[1:] {
		if r.Start < records[i].Ended+think || r.Sent-r.Start != r.SendLag || r.TTFT < r.SendLag || r.Scheduled != 0 || r.Text != "" {
			t.Errorf("turn %d, after a reply that ended at %v, is %+v", r.Turn, records[i].Ended, r)
		}
	}
}

func TestBranchesRunSideBySideAndJoin(t *testing.T) {
	var s script
	s.add(1, "abc", loadcore.Turn{})
	s.add(2, "slow", loadcore.Turn{After: []int{1}, Think: 300 * time.Millisecond, Base: 1, Shared: 2})
	s.add(3, "quick", loadcore.Turn{After: []int{1}, Base: 1, Shared: 3})
	s.add(4, "+", loadcore.Turn{After: []int{2, 3}, Base: 2, Shared: 4})
	records, seen := s.play(t.Context(), t, nil)
	wantText(t, seen[3], "absl+")
	wantText(t, records[1].Start-records[2].Start, "300ms")
	if records[3].Start < max(records[1].Ended, records[2].Ended) {
		t.Errorf("the join was due at %v, before its branches had ended", records[3].Start)
	}
}

func TestAFailedTurnEndsItsSessionAndFreesItsSlot(t *testing.T) {
	s := script{loadcore.Options{MaxConcurrency: 1}}
	s.add(1, "a", loadcore.Turn{})
	s.add(2, "b!", loadcore.Turn{After: []int{1}, Think: 20 * time.Millisecond})
	s.add(3, "c", loadcore.Turn{After: []int{1}, Think: time.Hour})
	s.add(4, "d", loadcore.Turn{After: []int{2}})
	s.add(1, "e", loadcore.Turn{})
	records, seen := s.play(t.Context(), t, nil)
	wantText(t, seen, "[a b! e]")
	wantText(t, outcomesOf(records), "[completed http_error skipped skipped completed]")
}

func TestAnInterruptAccountsForEveryTurn(t *testing.T) {
	var s script
	s.add(1, "a", loadcore.Turn{})
	s.add(2, "b", loadcore.Turn{After: []int{1}, Think: time.Hour})
	s.add(3, "c", loadcore.Turn{After: []int{2}})
	ctx, cancel := context.WithCancel(t.Context())
	records, _ := s.play(ctx, t, cancel)
	wantText(t, outcomesOf(records), "[completed not_sent not_sent]")
}

func TestATurnThatCouldNeverFallDueIsRefused(t *testing.T) {
	s := script{loadcore.Options{Targets: []loadcore.Target{{URL: "http://127.0.0.1:1"}}}}
	s.add(1, "a", loadcore.Turn{})
	s.add(2, "b", loadcore.Turn{After: []int{2}})
	_, err := loadcore.Prepare(t.Context(), s.Options, nil)
	wantText(t, err, "request 1 must wait for earlier turns of its session, unless it is the first")
}
