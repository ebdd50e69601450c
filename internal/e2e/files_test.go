package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func written(t *testing.T, rows string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "rows.jsonl")
	if err := os.WriteFile(file, []byte(rows), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestAFileTooShortForALeadInIsRefusedBeforeAnyTrial(t *testing.T) {
	t.Parallel()
	file, dir := written(t, strings.Repeat(`{"prompt":"hello"}`+"\n", 12)), folder(t)
	p := loadline(t, 2, "sweep --arm a=%s --dataset-name custom --dataset-path %s --no-oversample --rates 50 --num-prompts 10 "+
		"--warmup-prompts 2 --refill-prompts 3 --tail-prompts 2 --out %s", bare(t, reply).URL, file, dir)
	says(t, p.Err(), "a lead-in of 3", "12 rows")
	if _, err := os.Stat(dir); err == nil {
		t.Error("the refused run left a folder")
	}
}

func TestTraceRowsOfOneInstantAreSpreadAtTheRateThatIsSwept(t *testing.T) {
	t.Parallel()
	file, dir := written(t, strings.Repeat(`{"timestamp":0,"input_length":20,"output_length":4}`+"\n", 10)), folder(t)
	loadline(t, 0, "sweep --arm a=%s --dataset-name timed_trace --dataset-path %s --rates 30 --runs 1 --burstiness inf "+
		"--warmup-prompts 0 --refill-prompts 0 --tail-prompts 0 --max-lag 20s --out %s", bare(t, reply).URL, file, dir)
	f := open(t, dir)
	offsets := map[int64]bool{}
	for record, err := range f.Records(&f.Attempts[0]) {
		if err != nil {
			t.Fatal(err)
		}
		offsets[int64(record.Scheduled)] = true
	}
	if len(offsets) != 10 {
		t.Errorf("10 requests fell at %d instants", len(offsets))
	}
}
