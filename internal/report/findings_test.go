package report

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"text/template"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/internal/store/storetest"
)

// The tests of analysis fill these in with real values.
func TestEverySentenceParses(t *testing.T) {
	for code, sentence := range findingSentences {
		if _, err := template.New(string(code)).Funcs(findingWords()).Parse(sentence); err != nil {
			t.Error(err)
		}
	}
}

func TestDamagedEvidenceFeedsNoFigure(t *testing.T) {
	dir := t.TempDir()
	w, err := store.Create(dir, store.Options{})
	storetest.Must(t, err)
	storetest.Must(t, w.AddPlan(storetest.Plan(20, "a", "b")))
	for _, arm := range []string{"a", "b"} {
		load := storetest.NewLoad(arm, 20)
		recording, err := w.Begin(&load.Attempt, load.Schedule)
		storetest.Must(t, err)
		storetest.Must(t, recording.AddRecords(load.Records))
		storetest.Must(t, recording.Finish(&load.Attempt, load.Histograms()))
	}
	storetest.Must(t, w.Close())
	before, err := store.Open(dir)
	storetest.Must(t, err)
	storetest.Must(t, os.Truncate(filepath.Join(dir, store.AttemptPath(2, store.RecordsFile)), 100))
	after, err := store.Open(dir)
	storetest.Must(t, err)

	for _, folder := range []*store.Folder{before, after} {
		r, err := Analyze(folder, analysis.Options{})
		storetest.Must(t, err)
		if r.State != result.Invalid || !strings.Contains(strings.Join(r.Reasons, "\n"), store.RecordsFile) {
			t.Errorf("the report is %s: %q", r.State, r.Reasons)
		}
		if sound, damaged := r.Arms[0].PeakGoodput, r.Arms[1].PeakGoodput; sound == nil || *sound != 7.5 || damaged != nil {
			t.Errorf("the sound arm's goodput is %v, and the damaged one's %v", sound, damaged)
		}
	}
}
