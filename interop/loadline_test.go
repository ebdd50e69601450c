package interop

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/e2e"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/loadcore"
)

// TestMain builds loadline only if there is an engine to run it against.
func TestMain(m *testing.M) {
	if slices.ContainsFunc(engines, func(e product) bool { return os.Getenv(e.variable) != "" }) {
		os.Exit(e2e.Main(m))
	}
	os.Exit(m.Run())
}

// loadline starts a command line that has no quoting, and then any paths.
func loadline(t *testing.T, line string, paths ...string) *process {
	t.Helper()
	t.Log("loadline", line, strings.Join(paths, " "))
	return start(t, []string{"OPENAI_API_KEY=" + engineKey()}, e2e.Binary(), append(strings.Fields(line), paths...)...)
}

// measure runs a command that must succeed, and opens the result folder that it wrote.
func measure(t *testing.T, format string, values ...any) *store.Folder {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "result")
	return measured(t, loadline(t, fmt.Sprintf(format, values...)+" --out", dir), dir)
}

// measured is measure for a command that has been started.
func measured(t *testing.T, run *process, dir string) *store.Folder {
	t.Helper()
	run.wait(t)
	t.Log(run.output())
	loadline(t, "verify", dir).wait(t)
	folder, err := store.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	if key := engineKey(); key != "" {
		receipts, _ := os.ReadFile(filepath.Join(dir, "receipts.jsonl"))
		if strings.Contains(fmt.Sprint(run.output(), string(receipts), *folder.Plan, folder.Attempts), key) {
			t.Error("the API key was printed or stored")
		}
	}
	return folder
}

// totals are sums over records, by the server's own counts.
type totals struct {
	requests, promptTokens, outputTokens int
	agents                               map[string]int
}

// sum adds up every attempt that stands, and fails the test for each request that did not complete.
func sum(t *testing.T, folder *store.Folder) totals {
	t.Helper()
	all := totals{agents: map[string]int{}}
	for _, attempt := range folder.Attempts {
		if attempt.Verdict.State != result.Measured {
			t.Logf("attempt %d was set aside: %v", attempt.Seq, attempt.Verdict.Reasons)
			continue
		}
		for r, err := range folder.Records(&attempt) {
			if err != nil {
				t.Fatal(err)
			}
			if r.Outcome != loadcore.Completed {
				t.Errorf("request %d of attempt %d: %s: %s", r.Index, attempt.Seq, r.Outcome, r.Error)
			}
			all.requests++
			all.promptTokens += r.PromptTokens
			all.outputTokens += r.OutputTokens
			all.agents[r.Agent]++
		}
	}
	t.Logf("%+v", all)
	if all.requests == 0 {
		t.Fatal("no request was measured")
	}
	return all
}

func (all totals) checkPrompts(t *testing.T, each int, tolerance float64) {
	t.Helper()
	if asked := all.requests * each; math.Abs(float64(all.promptTokens-asked)) > tolerance*float64(asked) {
		t.Errorf("%d prompt tokens; asked for %d", all.promptTokens, asked)
	}
}

func (all totals) checkOutputs(t *testing.T, each int) {
	t.Helper()
	if asked := all.requests * each; all.outputTokens != asked {
		t.Errorf("%d output tokens; asked for %d", all.outputTokens, asked)
	}
}
