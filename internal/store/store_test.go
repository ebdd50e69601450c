package store_test

import (
	"bytes"
	"crypto/ed25519"
	"iter"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/internal/store/storetest"
	"github.com/loadline/loadline/loadcore"
)

var must = storetest.Must

func create(t testing.TB, dir string) *store.Writer {
	t.Helper()
	w, err := store.Create(dir, store.Options{})
	must(t, err)
	t.Cleanup(func() { w.Close() })
	return w
}

func open(t testing.TB, dir string) *store.Folder {
	t.Helper()
	f, err := store.Open(dir)
	must(t, err)
	return f
}

func begin(t testing.TB, w *store.Writer, l *storetest.Load) *store.Recording {
	t.Helper()
	r, err := w.Begin(&l.Attempt, l.Schedule)
	must(t, err)
	return r
}

func record(t testing.TB, w *store.Writer, l *storetest.Load) {
	t.Helper()
	r := begin(t, w, l)
	for batch := range slices.Chunk(l.Records, 5) {
		must(t, r.AddRecords(batch))
	}
	must(t, r.Finish(&l.Attempt, l.Histograms()))
}

func seal(t testing.TB, w *store.Writer, derived map[string][]byte) {
	t.Helper()
	_, err := w.Seal(store.Seal{Finished: true, Verdict: result.Verdict{State: result.Measured}, Derived: derived})
	must(t, err)
}

// finished is a sealed folder of two attempts.
func finished(t testing.TB) string {
	dir := t.TempDir()
	w := create(t, dir)
	must(t, w.AddPlan(storetest.Plan(12, "a", "b")))
	record(t, w, storetest.NewLoad("a", 12))
	record(t, w, storetest.NewLoad("b", 12))
	seal(t, w, map[string][]byte{store.ReportHTML: []byte("<p>")})
	must(t, w.Close())
	return dir
}

func all[T any](t testing.TB, rows iter.Seq2[T, error]) []T {
	t.Helper()
	var values []T
	for value, err := range rows {
		must(t, err)
		values = append(values, value)
	}
	return values
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "folder")
	w := create(t, dir)
	must(t, w.AddPlan(storetest.Plan(40, "a")))
	l := storetest.NewLoad("a", 40)
	l.Attempt.Rate = spec.Number(math.Inf(1))
	l.Records[7].Text = "line\nbreak <&> \u2028"
	r := begin(t, w, l)
	var group sync.WaitGroup
	for batch := range slices.Chunk(l.Records, 10) {
		group.Go(func() {
			if err := r.AddRecords(batch); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	samples := []result.Sample{{Offset: -1, Agent: "local", Source: "engine", Values: map[string]float64{"running": 2}}}
	must(t, r.AddSamples(samples))
	must(t, r.Finish(&l.Attempt, l.Histograms()))
	seal(t, w, nil)

	f := open(t, dir)
	if !f.Finished || len(f.Problems) > 0 || len(f.Chain) != 3 || !reflect.DeepEqual(f, w.Folder()) {
		t.Fatalf("the reader sees %+v, and the writer %+v", f, w.Folder())
	}
	a := &f.Attempts[0]
	records := all(t, f.Records(a))
	slices.SortFunc(records, func(a, b loadcore.Record) int { return a.Index - b.Index })
	schedule := all(t, f.Schedule(a))
	stored, err := f.Samples(a)
	must(t, err)
	if !reflect.DeepEqual(records, l.Records) || !reflect.DeepEqual(schedule, l.Entries) || !reflect.DeepEqual(stored, samples) {
		t.Error("records, schedule or samples came back different")
	}
	merged, err := f.Histograms(a)
	must(t, err)
	must(t, merged.Agree(l.Histograms(), false))
}

func TestEachRequestHasExactlyOneOutcome(t *testing.T) {
	w := create(t, t.TempDir())
	must(t, w.AddPlan(storetest.Plan(4, "a")))
	l := storetest.NewLoad("a", 4)
	r := begin(t, w, l)
	must(t, r.AddRecords(l.Records[2:3]))
	wantError(t, r.AddRecords(l.Records), "request 2 already has an outcome")
	wantError(t, r.AddRecords([]loadcore.Record{{Index: 4}}), "not in the schedule")
	wantError(t, r.Finish(&l.Attempt, l.Histograms()), "request 0 has no outcome")
	must(t, r.AddRecords(l.Records[:2]))
	must(t, r.AddRecords(l.Records[3:]))
	must(t, r.Finish(&l.Attempt, l.Histograms()))
	wantError(t, r.AddSamples([]result.Sample{{}}), "no longer")
}

func TestAnArmIsAddedWithoutChangingAnyEvidence(t *testing.T) {
	dir := finished(t)
	before := storetest.Copy(t, dir)
	storetest.Edit(t, dir, "notes.txt", func([]byte) []byte { return []byte("mine") })
	w := create(t, dir)
	must(t, w.AddPlan(storetest.Plan(12, "a", "b", "c")))
	record(t, w, storetest.NewLoad("c", 12))
	if f := w.Folder(); f.Finished || f.Seal == nil || len(f.PlanOf(&f.Attempts[1]).Arms) != 2 || len(f.PlanOf(&f.Attempts[2]).Arms) != 3 {
		t.Errorf("between seals: %+v", f)
	}
	seal(t, w, map[string][]byte{store.ReportJSON: []byte("{}")})
	for _, name := range storetest.Files(t, before) {
		was, _ := os.ReadFile(filepath.Join(before, name))
		is, _ := os.ReadFile(filepath.Join(dir, name))
		if kept := bytes.HasPrefix(is, was); kept == (name == store.ReportHTML) {
			t.Errorf("%s: kept is %v", name, kept)
		}
	}
	if notes, err := open(t, dir).Derived("notes.txt"); err != nil || string(notes) != "mine" {
		t.Errorf("the seal does not anchor the operator's file: %q, %v", notes, err)
	}
}

func TestOneWriterAtATime(t *testing.T) {
	dir := t.TempDir()
	w := create(t, dir)
	_, err := store.Create(dir, store.Options{})
	wantError(t, err, "another loadline is writing")
	must(t, w.Close())
	wantError(t, w.AddPlan(storetest.Plan(1, "a")), "closed")
	create(t, dir)
}

func TestAForeignFolderIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	storetest.Edit(t, dir, "plan.json", func([]byte) []byte { return []byte("mine") })
	_, err := store.Create(dir, store.Options{})
	wantError(t, err, "not a result folder")
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the folder now holds %v", entries)
	}
}

func TestAWriterThatStoresNothingChangesNothing(t *testing.T) {
	parent := t.TempDir()
	must(t, create(t, filepath.Join(parent, "new", "folder")).Close())
	if entries, err := os.ReadDir(parent); err != nil || len(entries) > 0 {
		t.Errorf("it left %v, %v", entries, err)
	}
	for name, owed := range map[string]bool{"listed": false, "killed": true} {
		dir := storetest.Copy(t, "../../results/testdata/release1/"+name)
		before := contents(t, dir)
		w := create(t, dir)
		must(t, w.Close())
		if _, err := os.Stat(filepath.Join(dir, ".lock")); err == nil || w.Changed() || !maps.Equal(before, contents(t, dir)) {
			t.Errorf("%s was changed by opening it", name)
		}
		// Taking up its own plan settles a crash, and does nothing more.
		w = create(t, dir)
		must(t, w.AddPlan(w.Folder().Plan))
		if w.Changed() != owed || maps.Equal(before, contents(t, dir)) == owed || len(w.Folder().Plans) != len(open(t, "../../results/testdata/release1/"+name).Plans) {
			t.Errorf("%s: changed is %v, with %d plans", name, w.Changed(), len(w.Folder().Plans))
		}
	}
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	for name, from := range map[string]string{"receipts.jsonl": `"format":2`, "plan.json": `"format": 2`} {
		dir := finished(t)
		storetest.Edit(t, dir, name, func(b []byte) []byte { return bytes.ReplaceAll(b, []byte(from), []byte(`"format":7`)) })
		_, err := store.Open(dir)
		wantError(t, err, "result format 7")
		_, err = store.Create(dir, store.Options{})
		wantError(t, err, "result format 7")
	}
}

func TestDamagedEvidenceIsNamedFeedsNothingAndStopsAWriter(t *testing.T) {
	whole := finished(t)
	for _, name := range storetest.Files(t, whole) {
		if !strings.HasPrefix(name, "attempts/0001") {
			continue
		}
		dir := storetest.Copy(t, whole)
		early := open(t, dir)
		storetest.Edit(t, dir, name, func(b []byte) []byte { b[len(b)/2]++; return b })
		f := open(t, dir)
		if len(f.Problems) != 1 || !strings.Contains(f.Problems[0], name) || len(f.Attempts) != 1 || f.Attempts[0].Arm != "b" {
			t.Errorf("%s: problems %q, %d attempts", name, f.Problems, len(f.Attempts))
		}
		_, err := store.Create(dir, store.Options{})
		wantError(t, err, name)
		if strings.HasSuffix(name, store.RecordsFile) {
			for _, err := range early.Records(&early.Attempts[0]) {
				wantError(t, err, name)
			}
		}
	}
}

func TestAWriterRefusesAChainThatLostReceipts(t *testing.T) {
	for _, keep := range []int{0, 1} {
		dir := finished(t)
		storetest.Edit(t, dir, store.ReceiptsFile, func(b []byte) []byte { return bytes.Join(bytes.SplitAfter(b, []byte("\n"))[:keep], nil) })
		_, err := store.Create(dir, store.Options{})
		wantError(t, err, "has no receipt")
	}
}

func TestAFolderKeepsItsSigner(t *testing.T) {
	key, other := ed25519.NewKeyFromSeed(make([]byte, 32)), ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, 32))
	_, err := store.Create(finished(t), store.Options{SignKey: key})
	wantError(t, err, "is unsigned")
	dir := t.TempDir()
	for range 2 {
		w, err := store.Create(dir, store.Options{SignKey: key})
		must(t, err)
		must(t, w.AddPlan(storetest.Plan(1, "a")))
		must(t, w.Close())
	}
	for _, wrong := range []ed25519.PrivateKey{nil, other} {
		_, err = store.Create(dir, store.Options{SignKey: wrong})
		wantError(t, err, "is signed by the key")
	}
}

func BenchmarkRecords(b *testing.B) {
	const n = 10_000
	l := storetest.NewLoad("a", n)
	for i := range l.Records {
		l.Records[i].Gaps = make([]uint32, 100)
		for j := range 100 {
			l.Records[i].Gaps[j] = uint32(9000 + (i*7919+j*j*104729)%2000)
		}
	}
	w := create(b, b.TempDir())
	must(b, w.AddPlan(storetest.Plan(n, "a")))
	b.Run("write", func(b *testing.B) {
		for b.Loop() {
			r := begin(b, w, l)
			for batch := range slices.Chunk(l.Records, 1000) {
				must(b, r.AddRecords(batch))
			}
			l.Attempt.Verdict.State = result.Failed
			must(b, r.Finish(&l.Attempt, nil))
		}
		b.ReportMetric(float64(n*b.N)/b.Elapsed().Seconds(), "records/s")
	})
	b.Run("read", func(b *testing.B) {
		f := w.Folder()
		for b.Loop() {
			for _, err := range f.Records(&l.Attempt) {
				if err != nil {
					b.Fatal(err)
				}
			}
		}
		b.ReportMetric(float64(n*b.N)/b.Elapsed().Seconds(), "records/s")
	})
}

func TestALaterFileMustLieOutsideTheFolder(t *testing.T) {
	for file, outside := range map[string]bool{"out": false, "out/a/b.svg": false, "./x/../out/r.json": false, "out.json": true, "out/../r.json": true, ".": true} {
		if err := store.CheckOutside("out/", file); (err == nil) != outside {
			t.Errorf("%s: %v", file, err)
		}
	}
}
