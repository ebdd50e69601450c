package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/store/storetest"
)

// arrival is a request as a trace states it, or as the server saw it.
type arrival struct {
	Millis    float64 `json:"timestamp"`
	Input     int     `json:"input_length"`
	Output    int     `json:"output_length"`
	Prompt    string  `json:"prompt"`
	MaxTokens int     `json:"max_tokens"`
}

// benchSeenByServer runs bench through two agents against a server that counts words, and returns the load by index.
func benchSeenByServer(t *testing.T, flags string) (seen map[int]arrival, printed, dir string) {
	t.Helper()
	var mu sync.Mutex
	seen, began := map[int]arrival{}, time.Now()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a := arrival{Millis: time.Since(began).Seconds() * 1000}
		if r.URL.Path != "/v1/completions" || json.NewDecoder(r.Body).Decode(&a) != nil {
			http.NotFound(w, r)
			return
		}
		a.Input, a.Output, a.Prompt = strings.Count(a.Prompt, " "), a.MaxTokens, strings.Clone(a.Prompt[:min(len(a.Prompt), 80)])
		if index, err := strconv.Atoi(strings.TrimPrefix(r.Header.Get("X-Request-Id"), "load-")); err == nil {
			mu.Lock()
			seen[index] = a
			mu.Unlock()
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, `data: {"choices":[{"text":"a","finish_reason":"length"}],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`+
			"\n\ndata: [DONE]\n\n", a.Input, a.Output)
	}))
	defer server.Close()
	dir = folder(t)
	p := loadline(t, 0, "bench serve --model m --local-agents 2 --max-lag 20s --request-id-prefix load- --base-url %s --out %s %s", server.URL, dir, flags)
	return seen, p.Out() + p.Err(), dir
}

func TestBenchSendsEachRowOnceWithoutOversampling(t *testing.T) {
	t.Parallel()
	rows := written(t, `{"prompt":"a","output_tokens":3}`+"\n"+`{"prompt":""}`+"\n"+`{"prompt":"b","output_tokens":4}`)
	seen, printed, _ := benchSeenByServer(t, "--dataset-name custom --custom-output-len -1 --no-oversample --disable-shuffle --dataset-path "+rows)
	if len(seen) != 2 || seen[0].Prompt != "a" || seen[0].Output != 3 || seen[1].Prompt != "b" || seen[1].Output != 4 {
		t.Errorf("the server saw %+v", seen)
	}
	if !strings.Contains(strings.Join(strings.Fields(printed), " "), "1 row skipped: the prompt is empty (first at line 2)") {
		t.Errorf("the skipped row is not counted:\n%s", printed)
	}
}

// publicTrace reads a trace without the product's readers.
func publicTrace(t *testing.T, path string) (rows []arrival) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Skip("the public traces are not in ../shared beside the repository")
	}
	for line := range strings.Lines(string(data)) {
		var row arrival
		if cells := strings.Split(strings.TrimSpace(line), ","); json.Unmarshal([]byte(line), &row) != nil {
			at, err := time.Parse(time.DateTime, cells[0])
			if err != nil {
				continue // the header
			}
			row.Millis = float64(at.UnixMicro()) / 1000
			row.Input, _ = strconv.Atoi(cells[1])
			row.Output, _ = strconv.Atoi(cells[2])
		}
		rows = append(rows, row)
	}
	return rows
}

func TestTheServerSeesATraceAsTheFileHasIt(t *testing.T) {
	t.Parallel()
	const azure, mooncake = "azure2023_code.csv", "mooncake_conversation.jsonl"
	for _, c := range []struct {
		file string
		rows int
		// rate is 0 for the trace's own times.
		rate float64
		slow bool
	}{
		{azure, 12, 0, false}, {mooncake, 60, 40, false},
		{azure, 63, 0, true}, {mooncake, 50, 0, true}, {azure, 2000, 100, true}, {mooncake, 2000, 100, true},
	} {
		t.Run(fmt.Sprintf("%s/%d rows/rate %v", c.file, c.rows, c.rate), func(t *testing.T) {
			if c.slow {
				Slow(t)
			}
			t.Parallel()
			path, err := filepath.Abs("../../../shared/traces/" + c.file)
			storetest.Must(t, err)
			rows := publicTrace(t, path)[:c.rows]
			flags, scale := fmt.Sprintf("--dataset-name trace --dataset-path %s --num-prompts %d", path, c.rows), 1.0
			span, lead := rows[c.rows-1].Millis-rows[0].Millis, 0.0
			if c.rate > 0 {
				lead = 1000 / c.rate // any schedule at a rate waits one mean gap first
				flags, scale = fmt.Sprintf("%s --request-rate %v", flags, c.rate), float64(c.rows-1)/c.rate*1000/span
			}
			seen, _, dir := benchSeenByServer(t, flags)
			if len(seen) != c.rows {
				t.Fatalf("the server saw %d requests", len(seen))
			}
			stored := open(t, dir)
			var unowned []float64
			for r, err := range stored.Records(&stored.Attempts[0]) {
				storetest.Must(t, err)
				row, got := rows[r.Index], seen[r.Index]
				if got.Input != row.Input || got.Output != row.Output {
					t.Fatalf("row %d is %d+%d tokens, but the server saw %d+%d", r.Index, row.Input, row.Output, got.Input, got.Output)
				}
				if due := lead + (row.Millis-rows[0].Millis)*scale; math.Abs(millis(r.Scheduled)-due) > 0.01 || r.Sent < r.Scheduled {
					t.Fatalf("row %d is due at %.3f ms, but was scheduled at %v and sent at %v", r.Index, due, r.Scheduled, r.Sent)
				}
				unowned = append(unowned, got.Millis-millis(r.Sent))
			}
			// A busy host makes a send late, and its record says so. The quickest arrival marks the start.
			slices.Sort(unowned)
			if median := unowned[c.rows/2] - unowned[0]; median > 250 || c.slow && median > 25 {
				t.Errorf("at the median, requests arrived %.2f ms after their records say that they left", median)
			}
		})
	}
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }
