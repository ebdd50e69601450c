package server

import (
	"archive/zip"
	"bytes"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/redact"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/loadcore"
)

func TestAdviceOnAMissingRouteStaysBelowTheAllowedPath(t *testing.T) {
	t.Parallel()
	e := newEngine(t, "")
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !strings.HasPrefix(r.URL.Path, "/team/"):
			t.Errorf("%s %s is outside --allow-target", r.Method, r.URL.Path)
			http.NotFound(w, r)
		case r.Method == http.MethodPost:
			http.NotFound(w, r)
		default:
			http.StripPrefix("/team", e.Config.Handler).ServeHTTP(w, r)
		}
	}))
	defer gateway.Close()
	s := start(t, Config{AllowTargets: []string{gateway.URL + "/team"}})
	if run := s.await(s.queue(bench(gateway.URL+"/team", 2)), "FAILED"); !strings.Contains(run.Reason, "404") {
		t.Errorf("it failed for another reason: %s", run.Reason)
	}
}

func TestAKeyThatIsGivenAgainCannotNameAFileOfTheService(t *testing.T) {
	t.Parallel()
	e := newEngine(t, "")
	s := start(t, Config{AllowTargets: []string{e.URL}})
	// The upload's name looks like the mark of a key, and that key is a path.
	key := strings.Repeat("/..", 30) + filepath.ToSlash(promptFile(t))
	keys := Keys{Header: http.Header{"Authorization": {"Bearer " + key}}}
	upload := filepath.Join(t.TempDir(), redact.Of(keys.Header).Mask(key))
	if err := os.Rename(promptFile(t), upload); err != nil {
		t.Fatal(err)
	}
	sub := bench(e.URL, 2)
	sub.Request.Workload, sub.Agents.Labels = loadcore.Workload{Path: upload}, []string{"name=late"}
	id := s.queue(sub)
	s.stop()
	config := s.config
	config.Fleet.LocalAgents = []study.LocalAgent{localAgent("late")}
	s = start(t, config)
	s.must(s.client.Resume(t.Context(), id, keys))
	s.await(id, "INVALID: a submitted run cannot name a file")
	if n := e.requests.Load(); n > 0 {
		t.Errorf("%d requests were sent", n)
	}
}

func TestAResumedRunHasWhatIsLeftOfItsTimeBudget(t *testing.T) {
	t.Parallel()
	e := newEngine(t, "")
	s := start(t, Config{AllowTargets: []string{e.URL}})
	sub := sweep(e.URL)
	sub.Options.TimeBudget = time.Hour
	id := s.midway(e, sub)
	// This is what a crash would leave.
	queue, err := s.index.queue()
	if err != nil || len(queue) != 1 || queue[0].Ticket.Spent <= 0 {
		t.Fatalf("the stored queue is %+v, %v", queue, err)
	}
	s.mu.Lock()
	s.jobs[0].ticket.Spent += 40 * time.Minute
	s.mu.Unlock()
	s.stop()
	close(e.open)
	s = s.restart()
	s.await(id, "MEASURED")
	if log := strings.Join(s.readLog(id), "\n"); !regexp.MustCompile(`\b(1\d|20)m\d+s of its time budget`).MatchString(log) {
		t.Errorf("of an hour, 40 minutes were spent:\n%s", log)
	}
}

func TestSpellingsOfAHostAreOneEngine(t *testing.T) {
	own := []netip.Addr{netip.MustParseAddr("192.0.2.1")}
	for spelling, want := range map[string]string{
		"::ffff:192.0.2.7": "192.0.2.7", "2001:DB8:0::01": "2001:db8::1", "GPU-1.": "gpu-1",
		"192.0.2.1": "localhost", "::ffff:0.0.0.0": "localhost", "127.0.0.2": "localhost",
	} {
		if got := engineHost(spelling, own); got != want {
			t.Errorf("%s is %s, not %s", spelling, got, want)
		}
	}
}

func TestAnEmptyFileCannotFillTheDiskWithFolders(t *testing.T) {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	if _, err := archive.Create(strings.Repeat("a/", 300) + "f"); err != nil || archive.Close() != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(t.TempDir(), "out")
	err := unpack(dir, &data, 1<<20)
	if made, _ := os.ReadDir(dir); err == nil || !strings.Contains(err.Error(), "folders deep") || len(made) > 0 {
		t.Errorf("made %v: %v", made, err)
	}
}

func TestAListOfFilesIsBoundedBeforeItIsInMemory(t *testing.T) {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for i := range mostListBytes/60_000 + 1 {
		if _, err := archive.CreateHeader(&zip.FileHeader{Name: strconv.Itoa(i), Comment: strings.Repeat("x", 60_000)}); err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	if err := unpack(filepath.Join(t.TempDir(), "out"), &data, 1<<30); err == nil || !strings.Contains(err.Error(), "list of files is past the limit of 32 MiB") {
		t.Error(err)
	}
}
