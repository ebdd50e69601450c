//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// wordServer counts a token for each word, and answers with one once hold, which is given the count, has returned.
func wordServer(hold func(ctx context.Context, tokens int)) *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v1/completions" {
			http.NotFound(w, r)
			return
		}
		var words spaceCounter
		_, _ = io.Copy(&words, r.Body)
		hold(r.Context(), int(words))
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, `data: {"choices":[{"text":" a","finish_reason":"length"}],"usage":{"prompt_tokens":%d,"completion_tokens":1}}`+"\n\ndata: [DONE]\n\n", words)
	}))
}

type spaceCounter int

func (c *spaceCounter) Write(data []byte) (int, error) {
	*c += spaceCounter(bytes.Count(data, []byte(" ")))
	return len(data), nil
}

// play sends sessions from one agent process, all of whose turns must complete. It returns their records and the agent's peak memory.
func (b *bench) play(ctx context.Context, engine *httptest.Server, flags string) (records []loadcore.Record, megabytes float64, err error) {
	defer engine.Close()
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	out, err := os.MkdirTemp(b.dir, "run-")
	if err != nil {
		return nil, 0, err
	}
	probe := httptest.NewServer(nil) // only to find a free port
	probe.Close()
	address := probe.Listener.Addr().String()
	sender := exec.CommandContext(ctx, b.binary, "agent", "--once", "--join", address)
	if err := sender.Start(); err != nil {
		return nil, 0, err
	}
	wait := watch(sender)
	said, err := exec.CommandContext(ctx, b.binary, append(strings.Fields("bench --max-lag 60s --random-output-len 1 --agents 1 "+flags),
		"--base-url", engine.URL, "--listen", address, "--out", out)...).CombinedOutput()
	cancel()
	used, _ := wait() // it has left, or was just ended
	if err != nil {
		return nil, 0, fmt.Errorf("the coordinator failed: %w\n%s", err, said)
	}
	folder, err := store.Open(out)
	if err != nil {
		return nil, 0, err
	}
	for record, err := range folder.Records(&folder.Attempts[0]) {
		if err != nil || record.Outcome != loadcore.Completed {
			return nil, 0, fmt.Errorf("request %d is %s: %s (%w)", record.Index, record.Outcome, record.Error, err)
		}
		records = append(records, record)
	}
	return records, used.megabytes, nil
}

// turns measures how late turns leave at 1,000 a second.
func (b *bench) turns(ctx context.Context, repeats int) error {
	fmt.Println("| Think time | Turns | Sent | Lag p50, ms | p99 | max |\n|---|---|--:|--:|--:|--:|")
	for _, think := range []string{"100ms-300ms", "0"} {
		lags := map[bool][]float64{}
		for range repeats {
			records, _, err := b.play(ctx, wordServer(func(context.Context, int) {}),
				"--turns 10 --request-rate 100 --num-prompts 1200 --random-input-len 64 --think-time "+think)
			if err != nil {
				return err
			}
			for _, r := range records {
				lags[r.Turn > 1] = append(lags[r.Turn > 1], 1000*r.SendLag.Seconds())
			}
		}
		for later, name := range []string{"first", "later"} {
			ms := slices.Sorted(slices.Values(lags[later == 1]))
			fmt.Printf("| %s | %s | %d | %.3f | %.3f | %.3f |\n", think, name, len(ms), stats.Percentile(ms, 50), stats.Percentile(ms, 99), ms[len(ms)-1])
		}
	}
	return nil
}

// memory measures the worst case: the engine answers none of the longest turns until it has them all.
func (b *bench) memory(ctx context.Context, _ int) error {
	const sessions, tokens = 2000, 100_000
	var waiting atomic.Int64
	all := make(chan struct{})
	records, peak, err := b.play(ctx, wordServer(func(ctx context.Context, count int) {
		if count < tokens {
			return
		}
		if waiting.Add(1) == sessions {
			close(all)
		}
		select {
		case <-all:
		case <-ctx.Done():
		}
	}), fmt.Sprintf("--turns 4 --think-time 1s --request-rate 100 --num-prompts %d --random-input-len %d", sessions, tokens/4))
	if err == nil {
		fmt.Printf("%d turns, with %d sessions of %d tokens in flight at once: the agent's peak memory was %.2f GB\n", len(records), sessions, tokens, peak/1e3)
	}
	return err
}
