// Package storetest makes small result folders and damages them, for tests.
// It sends no request: its records are arithmetic.
package storetest

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// Plan is a sweep of the named arms at 10 requests a second, with a TTFT objective of 100 ms.
func Plan(requests int, arms ...string) *spec.Spec {
	p := &spec.Spec{
		Kind:       spec.Sweep,
		Workload:   loadcore.Workload{Dataset: "random", InputLen: 8, OutputLen: 3, IgnoreEOS: true},
		Load:       spec.Load{Rates: []spec.Number{10}, Runs: 1, NumPrompts: requests, Burstiness: 1, Routing: "random", Path: "/v1/completions"},
		Protocol:   spec.Protocol{Flush: "off"},
		Objectives: stats.Objectives{TTFT: new(100.0)},
		Attainment: 0.9,
	}
	for _, name := range arms {
		p.Arms = append(p.Arms, spec.Arm{Name: name, Endpoints: []string{"http://127.0.0.1:1"}, Model: "m"})
	}
	return p
}

// Load is one attempt with its evidence.
type Load struct {
	Attempt result.Attempt
	Entries []result.Entry
	Records []loadcore.Record
}

// NewLoad is n requests, 100 ms apart, of three tokens each. Every fourth has a TTFT of 150 ms, and the rest 50 ms.
func NewLoad(arm string, n int) *Load {
	const gap = 100 * time.Millisecond
	l := &Load{Attempt: result.Attempt{
		Trial:  result.Trial{Arm: arm, Rate: 10, Run: 1, Purpose: result.Measure},
		Number: 1, WindowEnd: time.Duration(n) * gap,
		Cache:   result.Cache{State: result.CacheUncontrolled},
		Agents:  []result.Agent{{Name: "local", Requests: n, StampSource: "kernel"}},
		Verdict: result.Verdict{State: result.Measured},
	}}
	for i := range n {
		at, ttft := time.Duration(i+1)*gap, 50*time.Millisecond
		if i%4 == 3 {
			ttft = 150 * time.Millisecond
		}
		body := sha256.Sum256(fmt.Append(nil, i))
		l.Entries = append(l.Entries, result.Entry{Slot: loadcore.Slot{Index: i, Phase: loadcore.Window, Offset: at}, BodySHA256: body, WorkSHA256: body})
		e2el := ttft + 20*time.Millisecond
		l.Records = append(l.Records, loadcore.Record{
			Index: i, Phase: loadcore.Window, Agent: "local", BodySHA256: body, Outcome: loadcore.Completed, Status: 200, FinishReason: "length",
			Scheduled: at, Start: at, Sent: at, Ended: at + e2el, TTFT: ttft, Answer: ttft, E2EL: e2el, Chunks: 3, Gaps: []uint32{10_000, 10_000},
			PromptTokens: 8, OutputTokens: 3, CachedTokens: loadcore.NoCount, AskedPrompt: 8, AskedOutput: 3,
		})
	}
	return l
}

// Schedule streams the load's entries.
func (l *Load) Schedule(yield func(result.Entry, error) bool) {
	for _, entry := range l.Entries {
		if !yield(entry, nil) {
			return
		}
	}
}

// Histograms are those of the load's records.
func (l *Load) Histograms() *stats.Histograms {
	h := new(stats.Histograms)
	for i := range l.Records {
		h.Add(&l.Records[i])
	}
	return h
}

// Must ends the test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Copy returns a copy of a folder, which the test may damage.
func Copy(t testing.TB, dir string) string {
	t.Helper()
	to := t.TempDir()
	Must(t, os.CopyFS(to, os.DirFS(dir)))
	return to
}

// Files names a folder's files that hold something.
func Files(t testing.TB, dir string) []string {
	t.Helper()
	var names []string
	Must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && name != ".lock" {
			names = append(names, name)
		}
		return err
	}))
	return names
}

// Edit rewrites one file of a folder, or makes it.
func Edit(t testing.TB, dir, name string, change func([]byte) []byte) {
	t.Helper()
	path := filepath.Join(dir, name)
	data, _ := os.ReadFile(path)
	Must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	Must(t, os.WriteFile(path, change(data), 0o666))
}
