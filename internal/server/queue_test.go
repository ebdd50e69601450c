package server

import (
	"context"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/loadline/loadline/agent"
	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/wire"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/results"
)

func TestTheBoardSharesNothingAndStarvesNobody(t *testing.T) {
	anywhere, _ := wire.ParsePolicy(nil, nil)
	b := board{engines: map[string]string{"busy:1": "running"}, promised: map[uint64]string{}}
	b.book = hostBook{"busy": {"busy"}, "x": {"x"}, "y": {"y"}, "z": {"z"}}
	for i, zone := range []string{"a", "a", "b", "c"} {
		b.agents = append(b.agents, fleet.Agent{Agent: result.Agent{Name: zone}, ID: uint64(i), Labels: []string{"zone=" + zone}, Policy: anywhere, Present: true})
	}
	b.agents[0].Owner = "running"
	for _, c := range []struct {
		id, engine, label string
		count             int
		ids               []uint64
		why               string
	}{
		{"absent", "x:1", "zone=z", 0, nil, "waits for agents: it needs 1 that may reach its engines, with zone=z, and has 0"},
		{"same engine", "busy:1", "zone=b", 0, nil, "waits for the engine at busy:1, after run running"},
		{"large", "y:1", "zone=a", 0, nil, "waits for agent a, after run running"},
		{"small", "z:1", "zone=a", 1, nil, "waits for agent a, after run large"},
		{"behind large", "y:1", "zone=c", 0, nil, "waits for the engine at y:1, after run large"},
		{"apart", "x:1", "name=b", 0, []uint64{2}, ""},
	} {
		ids, _, why := b.place(demand{id: c.id, targets: []string{"http://" + c.engine}, endpoints: []string{"http://" + c.engine}, Choice: Choice{c.count, []string{c.label}}})
		if why != c.why || why == "" && !slices.Equal(ids, c.ids) {
			t.Errorf("%s: agents %v, %q", c.id, ids, why)
		}
	}
}

func TestAnEngineIsKnownByWhereItsAgentsReachIt(t *testing.T) {
	book := hostBook{"pool": {"pool"}, "gpu-1": {"gpu-1", "192.0.2.1"}, "gpu-2": {"gpu-2"}, thisHost: {thisHost}}
	for _, c := range []struct{ target, host, near, want string }{
		{"http://pool:1", "gpu-1", "http://pool:1=http://127.0.0.1:8000", "192.0.2.1:8000 gpu-1:8000 pool:1"},
		{"http://pool:2", "gpu-2", "http://pool:2=http://localhost:8000", "gpu-2:8000 pool:2"},
		{"http://pool:3", "gpu-2", "http://pool:3=https://gpu-1", "192.0.2.1:443 gpu-1:443 pool:3"},
		{"http://[::1]:8000", "gpu-2", "http://pool:1", "gpu-2:8000 localhost:8000"},
	} {
		policy, _ := wire.ParsePolicy([]string{c.near}, nil)
		if got := book.engines([]string{c.target}, []fleet.Agent{{Agent: result.Agent{Host: c.host}, Policy: policy}}); strings.Join(got, " ") != c.want {
			t.Errorf("%s from %s, near %s: %v", c.target, c.host, c.near, got)
		}
	}
}

func TestAnAliasOfAnEngineWaitsForIt(t *testing.T) {
	t.Parallel()
	e, alias := newEngine(t, "").held(), newEngine(t, "")
	beside := func(ctx context.Context, dial func(context.Context) (net.Conn, error)) error {
		return agent.Run(ctx, agent.Config{Name: "beside", Near: []string{alias.URL + "=" + e.URL}, Dial: dial})
	}
	s := start(t, Config{AllowTargets: []string{e.URL, alias.URL}, Fleet: study.Options{LocalAgents: []study.LocalAgent{localAgent("far"), beside}}})
	first := s.queue(bench(alias.URL, 3))
	s.await(first, "RUNNING")
	second := s.queue(bench(e.URL, 3))
	s.await(second, "QUEUED: waits for the engine")
	close(e.open)
	if before, after := s.await(first, "MEASURED"), s.await(second, "MEASURED"); slices.Equal(before.Agents, after.Agents) || alias.requests.Load() > 0 {
		t.Errorf("agents %v and %v", before.Agents, after.Agents)
	}
}

func TestAQueuedRunWhoseFolderWasDeletedCanBeCancelled(t *testing.T) {
	t.Parallel()
	e := newEngine(t, "")
	s, sub := start(t, Config{AllowTargets: []string{e.URL}}), bench(e.URL, 3)
	sub.Agents.Labels = []string{"name=absent"}
	id := s.queue(sub)
	if err := os.RemoveAll(s.path(id)); err != nil {
		t.Fatal(err)
	}
	if run := s.must(s.client.Cancel(t.Context(), id)); run.State != Cancelled || !run.Done {
		t.Errorf("%+v", run)
	}
}

func TestRunsOverlapOnlyIfTheyShareNothing(t *testing.T) {
	t.Parallel()
	first, second := newEngine(t, "").held(), newEngine(t, "")
	s := start(t, Config{AllowTargets: []string{"127.0.0.1", "localhost"}, Fleet: study.Options{LocalAgents: []study.LocalAgent{localAgent("a", "zone=a"), localAgent("b", "zone=b")}}})
	on := func(base, label string) string {
		sub := bench(base, 3)
		sub.Agents.Labels = []string{label}
		return s.queue(sub)
	}
	held := on(first.URL, "zone=a")
	s.await(held, "RUNNING")
	sameEngine, apart := on(strings.Replace(first.URL, "127.0.0.1", "localhost", 1), "zone=b"), on(second.URL, "zone=b")
	if run := s.await(apart, "MEASURED"); !slices.Equal(run.Agents, []string{"b"}) {
		t.Errorf("agents %v", run.Agents)
	}
	sameAgent, unwanted := on(second.URL, "zone=a"), on(second.URL, "zone=a")
	s.await(sameEngine, "QUEUED: waits for the engine")
	s.await(sameAgent, "QUEUED: waits for agent a")
	if run := s.must(s.client.Cancel(t.Context(), unwanted)); run.State != Cancelled || !run.Started.IsZero() {
		t.Errorf("cancelled in the queue: %+v", run)
	}
	close(first.open)
	for _, id := range []string{held, sameEngine, sameAgent} {
		s.await(id, "MEASURED")
	}
	if _, metrics := s.do("GET", "/metrics", ""); !strings.Contains(metrics, `loadline_serve_runs{state="MEASURED"} 4`) {
		t.Errorf("metrics:\n%s", metrics)
	}
}

// pulled is a run's folder, which must verify.
func (s *service) pulled(id string) *store.Folder {
	s.t.Helper()
	dir := filepath.Join(s.t.TempDir(), "pulled")
	if err := s.client.Pull(s.t.Context(), id, dir); err != nil {
		s.t.Fatal(err)
	}
	if _, err := results.Verify(s.t.Context(), dir, results.Trust{}); err != nil {
		s.t.Fatal(err)
	}
	folder, err := store.Open(dir)
	if err != nil {
		s.t.Fatal(err)
	}
	return folder
}

// midway queues a sweep, and holds its engine once a trial has ended.
func (s *service) midway(e *engine, sub *Submission) string {
	sub.Request.Load.Runs = 3
	id := s.queue(sub)
	eventually(s.t, func() (bool, any) {
		run := s.must(s.client.Run(s.t.Context(), id))
		return run.HasReport, run
	})
	e.held()
	return id
}

func TestAStoppedServiceGoesOnAndAsksForTheKeysThatItNeverStored(t *testing.T) {
	t.Parallel()
	const key, inURL = "sk-own-5f1c9e27ab", "sk-url-83d0c4aa71"
	e := newEngine(t, key)
	s := start(t, Config{AllowTargets: []string{e.URL}, Keys: map[string]string{"ENGINE_KEY": key}})
	own, named, query := sweep(e.URL), bench(e.URL, 2), bench(e.URL+"?api_key="+inURL, 2)
	own.Keys.Header = http.Header{"Authorization": {"Bearer " + key}}
	named.KeyNames, query.KeyNames = map[string]string{"e": "ENGINE_KEY"}, map[string]string{"e": "ENGINE_KEY"}
	named.Request.Workload = loadcore.Workload{Path: promptFile(t)}
	ids := []string{s.midway(e, own), s.queue(named), s.queue(query)}

	s.stop()
	close(e.open)
	s = s.restart()
	s.await(ids[1], "MEASURED")
	s.await(ids[2], "WAITING: it lost its key")
	if run := s.await(ids[0], "WAITING: it lost its key"); !slices.Equal(run.LostKeys, []KeyName{{Header: "Authorization"}}) {
		t.Errorf("lost %v", run.LostKeys)
	}
	for i, keys := range map[int]Keys{0: own.Keys, 2: {Header: http.Header{"Authorization": {"Bearer " + inURL}}}} {
		if _, err := s.client.Resume(t.Context(), ids[i], Keys{}); err == nil || !strings.Contains(err.Error(), "still lacks") {
			t.Errorf("resumed without a key: %v", err)
		}
		s.must(s.client.Resume(t.Context(), ids[i], keys))
		s.await(ids[i], "MEASURED")
	}
	folder := s.pulled(ids[0])
	if measured := slices.DeleteFunc(folder.Attempts, func(a result.Attempt) bool { return a.Verdict.State != result.Measured }); len(measured) != 9 || !folder.Finished {
		t.Errorf("%d trials stand, of 3 rates and 3 runs", len(measured))
	}
	if files := append(holding(s.config.Data, key), holding(s.config.Data, inURL)...); len(files) > 0 {
		t.Errorf("a key is in %v", files)
	}
}

type notes struct{ lines []string }

func (n *notes) Line(text string) { n.lines = append(n.lines, text) }
func (*notes) Progress(Progress)  {}

func TestARunIsWatchedAndCancelledAndKeepsWhatItMeasured(t *testing.T) {
	t.Parallel()
	e := newEngine(t, "")
	s := start(t, Config{AllowTargets: []string{e.URL}})
	id := s.midway(e, sweep(e.URL))
	if status, body := s.do("GET", "/api/v1/runs/"+id+"/report?format=svg", ""); status != 200 || !strings.Contains(body, "<svg") {
		t.Errorf("the curve so far: %d %s", status, body)
	}
	if status, _ := s.do("GET", "/api/v1/runs/"+id+"/folder", ""); status != 409 {
		t.Errorf("a folder that is being written: %d", status)
	}
	stream := s.respond("GET", "/api/v1/runs/"+id+"/events", "")
	defer stream.Body.Close()
	s.must(s.client.Cancel(t.Context(), id))
	var events strings.Builder
	_ = stream.Write(&events)
	for _, want := range []string{"event: line\nid: 1\n", "event: figures", "event: progress", `"state":"RUNNING"`, `"state":"CANCELLED"`} {
		if !strings.Contains(events.String(), want) {
			t.Errorf("no %q in:\n%s", want, &events)
		}
	}
	var late notes
	if run := s.must(s.client.Follow(t.Context(), id, &late)); run.State != Cancelled || !strings.Contains(strings.Join(late.lines, "\n"), "trial 1 of 9") {
		t.Errorf("a late client saw %s and %q", run.State, late.lines)
	}
	if folder := s.pulled(id); len(folder.Attempts) == 0 || folder.Finished {
		t.Errorf("%d attempts, finished %v", len(folder.Attempts), folder.Finished)
	}
}

func TestTheIndexIsMadeAgainFromTheFolders(t *testing.T) {
	t.Parallel()
	e, locked := newEngine(t, ""), newEngine(t, "sk-unknown-1234")
	s := start(t, Config{AllowTargets: []string{"127.0.0.1"}})
	short, long := bench(e.URL, 3), bench(e.URL, 3)
	short.Name, long.Name, long.Request.Workload.InputLen = "100% <b>Short</b>", "long", 16
	ids := []string{s.queue(short), s.queue(long), s.queue(bench(locked.URL, 3))}
	s.await(ids[2], "FAILED")

	for query, want := range map[string][]string{"": ids, "q=%25+SHORT": ids[:1], "state=failed": ids[2:], "state=active": {}, "endpoint=" + e.URL: ids[:2], "until=2001-01-01": {},
		"kind=sweep": {}, "kind=bench&since=2001-01-01T00:00:00Z&state=failed&state=measured": ids} {
		if got := s.list(query); !slices.EqualFunc(got, want, func(r Run, id string) bool { return r.ID == id }) {
			t.Errorf("%s: %+v", query, got)
		}
	}
	compare := "/api/v1/compare?run=" + ids[0] + "&run=" + ids[1]
	if _, body := s.do("GET", compare, ""); !strings.Contains(body, `"comparable":false,"differences":[{"setting":"input_len","values":["8","16"]}]`) {
		t.Errorf("comparison: %s", body)
	}
	if _, body := s.do("GET", compare+"&format=html", ""); !strings.Contains(body, "NOT COMPARABLE") || strings.Contains(body, "<b>Short") {
		t.Errorf("comparison: %s", body)
	}

	other, folder := start(t, Config{}), s.pulled(ids[0])
	pushed := other.must(other.client.Push(t.Context(), folder.Dir, "pushed", "ana"))
	if again := other.must(other.client.Push(t.Context(), folder.Dir, "twice", "ana")); pushed.State != result.Measured || pushed.Head != folder.Head || again.ID != pushed.ID {
		t.Errorf("pushed %+v, then %+v", pushed, again)
	}
	_ = os.WriteFile(filepath.Join(folder.Dir, store.AttemptPath(1, store.RecordsFile)), []byte("changed"), 0o666)
	if _, err := other.client.Push(t.Context(), folder.Dir, "", ""); err == nil || !strings.Contains(err.Error(), "does not verify") {
		t.Errorf("a changed folder: %v", err)
	}

	before := s.list("")
	s.stop()
	if err := os.Remove(filepath.Join(s.config.Data, indexFile)); err != nil {
		t.Fatal(err)
	}
	s = s.restart()
	eventually(t, func() (bool, any) { return reflect.DeepEqual(s.list(""), before), s.list("") })
	s.stop()
	_ = os.RemoveAll(s.path(ids[0]))
	if after := s.restart().list(""); !reflect.DeepEqual(after, before[1:]) {
		t.Errorf("with a folder removed: %+v", after)
	}
}

func TestAnIndexOfALaterReleaseIsLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a #1%.db")
	x, err := openIndex(path)
	if err != nil {
		t.Fatal(err)
	}
	if _, err = x.db.Exec("PRAGMA user_version = 99"); err != nil || x.db.Close() != nil {
		t.Fatal(err)
	}
	if _, err := openIndex(path); err == nil || !strings.Contains(err.Error(), "newer release") {
		t.Error(err)
	}
}
