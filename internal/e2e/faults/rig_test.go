//go:build linux

// Package faults holds only tests: real coordinators and agents that are
// killed, paused, cut off and starved of disk, on loopback and in network
// namespaces. They need Linux and LOADLINE_SLOW=1.
package faults

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/e2e"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/loadcore"
)

// Every request takes latency and is good, so the only right goodput is rate.
const (
	rate    = 20
	latency = 100 * time.Millisecond
)

func TestMain(m *testing.M) {
	if os.Getenv("LOADLINE_SLOW") == "" {
		os.Exit(m.Run()) // every test skips, so nothing is built
	}
	os.Exit(e2e.Main(m))
}

func slow(t *testing.T) {
	t.Helper()
	e2e.Slow(t)
	t.Parallel()
}

// load is the flags of a trial that lasts seconds. The limit on client delay is far above a busy machine's.
func load(seconds int, dir string) []string {
	return []string{
		"--num-prompts", strconv.Itoa(rate * seconds), "--burstiness", "inf", "--random-input-len", "8", "--random-output-len", "2",
		"--goodput", "ttft:5000", "--max-lag", "700ms", "--flush", "off", "--out", dir,
	}
}

func sweepArgs(url string, seconds int, dir string, more ...string) []string {
	return slices.Concat([]string{
		"sweep", "--arm", "a=" + url, "--rates", strconv.Itoa(rate), "--warmup-prompts", "0", "--refill-prompts", "4", "--tail-prompts", "4",
	}, load(seconds, dir), more)
}

func benchArgs(url string, seconds int, dir string, more ...string) []string {
	return slices.Concat([]string{"bench", "--base-url", url, "--request-rate", strconv.Itoa(rate)}, load(seconds, dir), more)
}

// coordinate starts a coordinator for two agents, and returns where they join.
func coordinate(t *testing.T, args []string) (coordinator *e2e.Process, address string) {
	t.Helper()
	coordinator = e2e.Start(t, append(args, "--listen", "127.0.0.1:0", "--agents", "2")...)
	return coordinator, coordinator.JoinAddress()
}

// An agent sends from an address of its own, by which the engine knows it.
var sourceOf = map[string]string{"steady": "127.0.0.2", "victim": "127.0.0.3"}

func join(t *testing.T, address, name string, more ...string) *e2e.Process {
	t.Helper()
	return e2e.Start(t, append([]string{"agent", "--join", address, "--name", name, "--source-ip", sourceOf[name]}, more...)...)
}

func signal(t *testing.T, p *e2e.Process, s syscall.Signal) {
	t.Helper()
	check(t, p.Process.Signal(s))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

// awaitLoad returns once attempt seq is under way, and its first records are stored.
func awaitLoad(t *testing.T, dir string, seq int) {
	t.Helper()
	eventually(t, fmt.Sprintf("attempt %d had records", seq), func() bool {
		info, err := os.Stat(filepath.Join(dir, store.AttemptPath(seq, store.RecordsFile)))
		return err == nil && info.Size() > 100
	})
}

// engine logs each request that reaches it.
type engine struct {
	*httptest.Server
	mu       sync.Mutex
	arrivals []arrival
}

type arrival struct {
	at           time.Time
	source, body string
}

func newEngine(t *testing.T) *engine {
	e := &engine{}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/completions", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		source, _, _ := strings.Cut(r.RemoteAddr, ":")
		e.mu.Lock()
		e.arrivals = append(e.arrivals, arrival{time.Now(), source, string(body)})
		e.mu.Unlock()
		time.Sleep(latency)
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"choices":[{"text":"a b","finish_reason":"length"}],"usage":{"prompt_tokens":8,"completion_tokens":2}}`+"\n\ndata: [DONE]\n\n")
	})
	e.Server = httptest.NewServer(routes)
	t.Cleanup(e.Close)
	return e
}

// sentBy lists what an agent's load brought, from one instant until another.
func (e *engine) sentBy(agent string, from, until time.Time) []arrival {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(e.arrivals), func(a arrival) bool {
		return a.source != sourceOf[agent] || a.at.Before(from) || a.at.After(until)
	})
}

// evidence is a result folder after its run.
type evidence struct {
	*store.Folder
	t *testing.T
}

// inspect fails the test unless verify accepts the folder and its attempts have the given states.
func inspect(t *testing.T, dir string, states ...result.State) evidence {
	t.Helper()
	e2e.Run(t, 0, "verify", dir)
	e := open(t, dir)
	var got []result.State
	var reasons []string
	for _, a := range e.Attempts {
		got, reasons = append(got, a.Verdict.State), append(reasons, a.Verdict.Reasons...)
	}
	if !slices.Equal(got, states) {
		t.Fatalf("the attempts are %v, want %v: %q", got, states, reasons)
	}
	return e
}

func open(t *testing.T, dir string) evidence {
	t.Helper()
	folder, err := store.Open(dir)
	check(t, err)
	if len(folder.Problems) > 0 {
		t.Fatal(folder.Problems)
	}
	return evidence{folder, t}
}

func (e evidence) records(seq int) (records []loadcore.Record) {
	e.t.Helper()
	for record, err := range e.Records(&e.Attempts[seq-1]) {
		check(e.t, err)
		records = append(records, record)
	}
	return records
}

func (e evidence) outcomes(seq int) map[loadcore.Outcome]int {
	counts := map[loadcore.Outcome]int{}
	for _, record := range e.records(seq) {
		counts[record.Outcome]++
	}
	return counts
}

func (e evidence) mustBlame(seq int, words string) {
	e.t.Helper()
	if reasons := e.Attempts[seq-1].Verdict.Reasons; !strings.Contains(strings.Join(reasons, "\n"), words) {
		e.t.Errorf("attempt %d does not say %q: %q", seq, words, reasons)
	}
}

// mustShowTheTrueFigure checks a sweep's only point: spoiled attempts must have left no mark on it.
func (e evidence) mustShowTheTrueFigure(runs int) {
	e.t.Helper()
	figures, err := report.Analyze(e.Folder, analysis.Options{})
	check(e.t, err)
	point := figures.Arms[0].Points[0]
	if figures.State != result.Measured || point.Runs != runs || point.Goodput == nil || math.Abs(*point.Goodput-rate) > 1e-6 {
		e.t.Errorf("%s %v, want %d runs of exactly %d/s: %+v", figures.State, figures.Reasons, runs, rate, point)
	}
}
