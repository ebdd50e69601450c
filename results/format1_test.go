package results_test

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/internal/store/storetest"
	"github.com/loadline/loadline/results"
)

// format1 is a signed sweep of two simulators, as the real binary wrote it. It stands for the
// folders that users hold, so it is never made again: if a test of it fails, mend the change.
const format1 = "testdata/format1"

var must = storetest.Must

func TestAFolderOfFormat1StillVerifies(t *testing.T) {
	key, err := store.LoadPublicKey(format1 + ".pub")
	must(t, err)
	_, err = results.Verify(t.Context(), format1, results.Trust{PublicKey: key})
	must(t, err)
}

// release1 holds a folder of each kind that release 1 wrote. Like format1, they are never made again.
const release1 = "testdata/release1"

func TestEveryFolderOfRelease1VerifiesAndGivesItsPoints(t *testing.T) {
	for name := range strings.FieldsSeq("arms bench cancelled carryover interrupted listed lump manifest refused replay searched signed trace") {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(release1, name)
			var then struct {
				State string
				Arms  []struct{ Points []results.Point }
			}
			published, err := os.ReadFile(filepath.Join(dir, store.ReportJSON))
			must(t, errors.Join(err, json.Unmarshal(published, &then)))
			v := holds(t, dir, results.Trust{})
			if v.State != then.State || !strings.Contains(strings.Join(v.Unchecked, "\n"), "which method 1 made") {
				t.Errorf("sealed as %s; now %+v", then.State, v)
			}
			folder, err := results.Open(dir)
			must(t, err)
			now, err := folder.Report()
			must(t, err)
			for i, arm := range then.Arms {
				if want := slices.DeleteFunc(arm.Points, func(p results.Point) bool { return p.Runs == 0 }); !slices.Equal(now.Arms[i].Points, want) {
					t.Errorf("arm %d has the points %v, and had %v", i, now.Arms[i].Points, want)
				}
			}
		})
	}
	fails(t, filepath.Join(release1, "killed"), results.Trust{}, "without a seal")
}

func TestAFolderOfFormat1StillReports(t *testing.T) {
	f, err := store.Open(format1)
	must(t, err)
	figures, err := report.Analyze(f, analysis.Options{})
	must(t, err)
	for _, format := range []string{"text", "markdown", "json", "csv", "html", "svg"} {
		var out strings.Builder
		if err := report.Write(&out, format, figures, report.Options{}); err != nil || !strings.Contains(out.String(), "second") {
			t.Errorf("%s: %v\n%.500s", format, err, &out)
		}
	}
}

// goodRequests counts from the files with the standard library alone, as an outside reader would.
func goodRequests(t *testing.T, seq int) (good int) {
	file, err := os.Open(filepath.Join(format1, store.AttemptPath(seq, store.RecordsFile)))
	must(t, err)
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	must(t, err)
	for lines := json.NewDecoder(unpacked); ; {
		var r struct {
			Phase, Outcome string
			TTFT           float64 `json:"ttft_ns"`
			E2EL           float64 `json:"e2el_ns"`
			Tokens         float64 `json:"output_tokens"`
		}
		if err := lines.Decode(&r); errors.Is(err, io.EOF) {
			return good
		} else if err != nil {
			t.Fatal(err)
		}
		if r.Phase == "window" && r.Outcome == "completed" && r.TTFT <= 70e6 && (r.E2EL-r.TTFT)/(r.Tokens-1) <= 50e6 {
			good++
		}
	}
}

func TestTheCurveIsWhatTheRecordsGive(t *testing.T) {
	folder, err := results.Open(format1)
	must(t, err)
	curves, err := folder.Report()
	if err != nil || len(curves.Arms) != 2 {
		t.Fatal(curves, err)
	}
	for _, arm := range curves.Arms {
		peak := 0.0
		for _, p := range arm.Points {
			good := 0
			for _, a := range folder.Attempts() {
				if a.Arm == arm.Name && a.Rate == p.Rate && a.State == "MEASURED" {
					good += goodRequests(t, a.Seq)
				}
			}
			// Two runs of 20 requests last 40/rate seconds.
			want := float64(good) * p.Rate / 40
			if peak = max(peak, want); p.Good != good || p.Offered != 40 || p.Goodput != want {
				t.Errorf("%s: %+v, want %d good and a goodput of %v", arm.Name, p, good, want)
			}
		}
		if len(arm.Points) != 2 || arm.Peak.Value != peak || arm.Peak.Interval == nil {
			t.Errorf("%+v, want a peak of %v", arm, peak)
		}
	}
}

func TestDamageAndUnknownAttemptsAreErrors(t *testing.T) {
	folder, err := results.Open(format1)
	must(t, err)
	for _, err = range folder.Records(results.Attempt{Seq: 99}) {
		break
	}
	if err == nil {
		t.Error("an attempt that is not there gave no error")
	}
	dir, name := storetest.Copy(t, format1), store.AttemptPath(2, store.RecordsFile)
	storetest.Edit(t, dir, name, func(b []byte) []byte { return b[1:] })
	if _, err := results.Open(dir); err == nil || !strings.Contains(err.Error(), name) {
		t.Errorf("got %v", err)
	}
}
