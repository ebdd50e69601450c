package study

import (
	"context"
	"crypto/sha256"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/loadline/loadline/internal/engine"
	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/internal/store/storetest"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// memory is a fleet and its engines with no sockets. Each engine serves one request at a time, in order.
type memory struct {
	// service is each engine's time for a request, by base URL.
	service map[string]time.Duration
	version string
	// down makes every call fail, and delay is the client delay of every request.
	down  bool
	delay time.Duration
	// before, unless nil, sees each load as it starts.
	before func(fleet.Trial)
	// serve, unless nil, takes the place of the engines' queues.
	serve func(fleet.Trial, []loadcore.Request) []loadcore.Record
	// refuses is the base URL of an engine that does not know the field stream_options.
	refuses string
	// loads are the IDs of all that were sent, with "flush" for each flush.
	loads []string
}

var errDown = result.Errorf(result.Failed, "the engine does not answer")

func newMemory() *memory {
	return &memory{version: "1", service: map[string]time.Duration{"http://fast": 10 * time.Millisecond, "http://slow": 40 * time.Millisecond}}
}

func (m *memory) Addr() string                               { return "" }
func (m *memory) Wait(context.Context, int, func(int)) error { return nil }

func (m *memory) Ready(context.Context, fleet.Endpoint) error {
	if m.down {
		return errDown
	}
	return nil
}

func (m *memory) Inspect(ctx context.Context, e fleet.Endpoint) (spec.Server, error) {
	return spec.Server{Engine: "vllm", Version: m.version, Models: []string{"m"}}, m.Ready(ctx, e)
}

func (m *memory) Flush(context.Context, fleet.Endpoint) (engine.Flush, error) {
	m.loads = append(m.loads, "flush")
	return engine.Flush{Verdict: engine.Confirmed}, nil
}

func (m *memory) CountTokens(_ context.Context, _ fleet.Endpoint, _, text string) (int, error) {
	return len(strings.Fields(text)), nil
}

func (m *memory) Send(_ context.Context, e fleet.Endpoint, _ []byte, timeout time.Duration) (loadcore.Record, error) {
	if m.down {
		time.Sleep(timeout)
		return loadcore.Record{Outcome: loadcore.Timeout, Ended: timeout}, nil
	}
	if e.Base == m.refuses {
		return loadcore.Record{Outcome: loadcore.HTTPError, Status: 400, Error: "unknown field stream_options"}, nil
	}
	time.Sleep(m.service[e.Base])
	return served(loadcore.Request{AskedPrompt: 8, AskedOutput: 1}, m.service[e.Base]), nil
}

func served(q loadcore.Request, end time.Duration) loadcore.Record {
	return loadcore.Record{
		Index: q.Index, Phase: q.Phase, Endpoint: q.Endpoint, Class: q.Class, Adapter: q.Adapter, BodySHA256: sha256.Sum256(q.Body), Outcome: loadcore.Completed, Status: 200, FinishReason: "length",
		Scheduled: q.Offset, Start: q.Offset, Sent: q.Offset, Ended: end, TTFT: end - q.Offset, E2EL: end - q.Offset, Chunks: 1,
		PromptTokens: q.AskedPrompt, OutputTokens: 1, CachedTokens: loadcore.NoCount, AskedPrompt: q.AskedPrompt, AskedOutput: q.AskedOutput,
	}
}

func (m *memory) Run(ctx context.Context, t fleet.Trial, sink fleet.Sink) (fleet.Outcome, error) {
	m.loads = append(m.loads, t.ID)
	if m.before != nil {
		m.before(t)
	}
	outcome := fleet.Outcome{Started: time.Now(), Histograms: new(stats.Histograms), Agents: []result.Agent{{Name: "memory", Requests: t.Slots.Len(), StampSource: "kernel"}}}
	records := make([]loadcore.Record, t.Slots.Len())
	var free time.Duration
	var requests []loadcore.Request
	var stored storetest.Load
	for i := range records {
		q, err := t.Request(i, nil)
		if err != nil {
			return outcome, err
		}
		q.Slot = t.Slots.At(i)
		stored.Entries = append(stored.Entries, result.Entry{Slot: q.Slot, BodySHA256: sha256.Sum256(q.Body), WorkSHA256: q.WorkSHA256})
		free = max(free, q.Offset) + m.service[t.Endpoints[0].Base]
		requests, records[i] = append(requests, q.Request), served(q.Request, free)
	}
	if m.serve != nil {
		records = m.serve(t, requests)
	}
	for i := range records {
		records[i].Agent, records[i].SendLag = "memory", m.delay
		outcome.Histograms.Add(&records[i])
	}
	if sink.Ready != nil {
		if err := sink.Ready(stored.Schedule); err != nil {
			return outcome, err
		}
	}
	select {
	case <-ctx.Done():
		return fleet.Outcome{}, ctx.Err()
	case <-time.After(free):
		return outcome, sink.Records(records)
	}
}

// ask is a study of one-token replies that are good within 200 ms. Each arm is at http://NAME.
func ask(kind spec.Kind, rates []spec.Number, arms ...string) Request {
	var r Request
	r.Kind, r.Load.Rates, r.Objectives.E2EL = kind, rates, new(200.0)
	r.Workload = loadcore.Workload{Dataset: "random", InputLen: 8, OutputLen: 1}
	for _, name := range arms {
		r.Arms = append(r.Arms, spec.Arm{Name: name, Endpoints: []string{"http://" + name}})
	}
	return r
}

func (m *memory) run(ctx context.Context, request Request, options Options) (Result, error) {
	return run(ctx, request, options, func(r *runner) { r.agents = m })
}

func (m *memory) mustRun(t *testing.T, request Request, options Options) Result {
	t.Helper()
	ended, err := m.run(t.Context(), request, options)
	if err != nil {
		t.Fatal(err)
	}
	return ended
}

func opened(t *testing.T, dir string) *store.Folder {
	t.Helper()
	folder, err := store.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	return folder
}

// inMemory runs a test in virtual time, with a folder that does not exist yet.
func inMemory(t *testing.T, test func(t *testing.T, m *memory, o Options)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newMemory(), Options{Dir: filepath.Join(t.TempDir(), "out")}) })
}
