package study

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/spec"
)

func TestABaselineGivesItsLoadAndItsGatesTellASlowerEngine(t *testing.T) {
	inMemory(t, func(t *testing.T, m *memory, o Options) {
		first := short([]spec.Number{5, 10}, "slow")
		first.Load.Runs, first.Load.NumPrompts, first.Load.Burstiness, first.Protocol.RefillPrompts = 3, 400, 1, new(100)
		m.mustRun(t, first, o)
		baseline := o.Dir
		for service, want := range map[time.Duration]string{40 * time.Millisecond: "pass", 44 * time.Millisecond: "regressed"} {
			var again Request
			again.Kind, again.Baseline, m.service["http://slow"], o.Dir = spec.Sweep, baseline, service, filepath.Join(t.TempDir(), "new")
			m.mustRun(t, again, o)
			if a, b := opened(t, baseline).Attempts, opened(t, o.Dir).Attempts; len(a) != len(b) || a[5].WorkloadSHA256 != b[5].WorkloadSHA256 {
				t.Errorf("the baseline has %d attempts and this %d, or their loads differ", len(a), len(b))
			}
			var summary strings.Builder
			_, missed, err := report.Request{
				Format: "summary", Baseline: baseline, Require: []string{"e2el-p50-rise", "e2el-p99-rise:5%"},
				ReadFiles: func([]string, analysis.Options, []string) ([]report.Source, error) { return nil, nil },
			}.Run(t.Context(), []string{o.Dir}, &summary, io.Discard)
			if err != nil || missed != (want == "regressed") || strings.Count(strings.ToLower(summary.String()), want) != 2 {
				t.Errorf("with %v a request, want %s twice: %v\n%s", service, want, err, &summary)
			}
			again.Load.NumPrompts, o.Dir = 7, filepath.Join(t.TempDir(), "other")
			if _, err := m.run(t.Context(), again, o); !strings.Contains(fmt.Sprint(err), "contradicts the baseline") {
				t.Errorf("another window gave %v", err)
			}
		}
	})
}
