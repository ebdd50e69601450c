package store_test

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/internal/store/storetest"
	"github.com/loadline/loadline/loadcore"
)

// resume continues a folder to a seal, and returns how many requests each attempt completed.
func resume(t *testing.T, dir string) (completed []int) {
	t.Helper()
	w := create(t, dir) // it refuses a crash that looks like damage
	seal(t, w, nil)
	must(t, w.Close())
	f := open(t, dir)
	if err := f.CheckSealed(); err != nil || !f.Finished || f.Files() != len(storetest.Files(t, dir))-1 {
		t.Fatalf("after resuming: %+v, %v", f, err)
	}
	for _, a := range f.Attempts {
		records := all(t, f.Records(&a))
		kept := len(slices.DeleteFunc(slices.Clone(records), func(r loadcore.Record) bool { return r.Outcome == loadcore.Lost }))
		if len(records) != a.Requests || kept < a.Requests && a.Verdict.State != result.Invalid {
			t.Fatalf("attempt %d is %s with %d records, %d of them not lost, for %d requests", a.Seq, a.Verdict.State, len(records), kept, a.Requests)
		}
		completed = append(completed, kept)
	}
	return completed
}

func TestATornBatchCostsOnlyItself(t *testing.T) {
	whole := t.TempDir()
	w := create(t, whole)
	must(t, w.AddPlan(storetest.Plan(12, "a")))
	l := storetest.NewLoad("a", 12)
	r := begin(t, w, l)
	name := store.AttemptPath(1, store.RecordsFile)
	var ends []int
	for batch := range slices.Chunk(l.Records[:8], 4) {
		must(t, r.AddRecords(batch))
		info, err := os.Stat(filepath.Join(whole, name))
		must(t, err)
		ends = append(ends, int(info.Size()))
	}
	for size, want := range map[int]int{0: 0, 5: 0, ends[0] - 1: 0, ends[0]: 4, ends[0] + 1: 4, ends[0] + 60: 4, ends[1] - 1: 4, ends[1]: 8} {
		// After a power cut, the space of a write can be there without its bytes.
		for _, zeros := range []int{0, 1000} {
			if zeros > 0 && (size == ends[0]-1 || size == ends[1]-1) {
				continue // a member ends in a zero, so this would mend it
			}
			dir := storetest.Copy(t, whole)
			storetest.Edit(t, dir, name, func(b []byte) []byte { return append(b[:size], make([]byte, zeros)...) })
			if got := resume(t, dir); !slices.Equal(got, []int{want}) {
				t.Errorf("cut at %d of %v, with %d zeros: %v completed, want %d", size, ends, zeros, got, want)
			}
		}
	}
}

func TestAnAttemptCountsOnlyWithItsWholeReceipt(t *testing.T) {
	whole := t.TempDir()
	w := create(t, whole)
	must(t, w.AddPlan(storetest.Plan(12, "a")))
	record(t, w, storetest.NewLoad("a", 12))
	for lacking, want := range map[int]result.State{1: result.Measured, 2: result.Invalid, 300: result.Invalid} {
		dir := storetest.Copy(t, whole)
		storetest.Edit(t, dir, store.ReceiptsFile, func(b []byte) []byte { return b[:len(b)-lacking] })
		if got := resume(t, dir); !slices.Equal(got, []int{12}) || open(t, dir).Attempts[0].Verdict.State != want {
			t.Errorf("lacking %d bytes: %v completed, %+v", lacking, got, open(t, dir).Attempts[0].Verdict)
		}
	}
}

func TestAStepThatNothingAcknowledgedIsUndone(t *testing.T) {
	dir := finished(t)
	for _, name := range []string{"plan-2.json", "manifest-2.json", "report.html.partial", "attempts/0003/schedule.jsonl.gz", "attempts/0003/attempt.json.partial"} {
		storetest.Edit(t, dir, name, func([]byte) []byte { return []byte("half") })
	}
	if got := resume(t, dir); !slices.Equal(got, []int{12, 12}) {
		t.Errorf("%v completed", got)
	}
}

// TestWriterProcess is the process that the next test kills. It prints each acknowledgement.
func TestWriterProcess(t *testing.T) {
	dir := os.Getenv("STORE_TEST_FOLDER")
	if dir == "" {
		t.Skip("run by TestAKillAtAnyMomentLosesNothingAcknowledged")
	}
	w := create(t, dir)
	for round := range 100 {
		must(t, w.AddPlan(storetest.Plan(6+round, "a")))
		l := storetest.NewLoad("a", 6)
		r := begin(t, w, l)
		for i := 2; i <= 6; i += 2 {
			must(t, r.AddRecords(l.Records[i-2:i]))
			fmt.Println(l.Attempt.Seq, i)
		}
		must(t, r.Finish(&l.Attempt, l.Histograms()))
		seal(t, w, map[string][]byte{store.ReportHTML: bytes.Repeat([]byte("x"), l.Attempt.Seq)})
	}
}

func TestAKillAtAnyMomentLosesNothingAcknowledged(t *testing.T) {
	dir := t.TempDir()
	acknowledged := map[int]int{}
	for round := range 12 {
		writer := exec.Command(os.Args[0], "-test.run=^TestWriterProcess$")
		writer.Env = append(os.Environ(), "STORE_TEST_FOLDER="+dir)
		out, err := writer.StdoutPipe()
		must(t, err)
		must(t, writer.Start())
		lines := bufio.NewScanner(out)
		for n := 0; lines.Scan(); n++ {
			var seq, count int
			if _, err := fmt.Sscan(lines.Text(), &seq, &count); err != nil {
				t.Errorf("the writer said %q", lines.Text())
			}
			acknowledged[seq] = count
			if n == round%3 {
				time.Sleep(time.Duration(round) * 700 * time.Microsecond)
				_ = writer.Process.Kill() // it may have failed, which its output shows
			}
		}
		_ = writer.Wait() // killed
	}
	completed := resume(t, dir)
	for seq, count := range acknowledged {
		if seq > len(completed) || completed[seq-1] < count {
			t.Errorf("attempt %d had %d records acknowledged; the folder has %v", seq, count, completed)
		}
	}
}
