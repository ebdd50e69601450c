package study

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/stats"
)

// askMix has a large class that is good within 10 s, and a small one that must not wait for the fast engine at all.
func askMix(kind spec.Kind, rates []spec.Number, arms ...string) Request {
	r := ask(kind, rates, arms...)
	r.Objectives.E2EL = new(10_000.0)
	r.Classes = []spec.Class{
		{Name: "batch", Share: 19, Workload: r.Workload},
		{Name: "chat", Share: 1, Workload: r.Workload, Objectives: stats.Objectives{E2EL: new(10.0)}},
	}
	return r
}

func TestClassesGetTheirShares(t *testing.T) {
	mix := []spec.Class{{Share: 0.7}, {Share: 0.25}, {Share: 0.05}}
	for _, oneByOne := range []bool{false, true} {
		const n = 10_000
		classes, counts := assignClasses(mix, n, oneByOne, 1), make([]float64, 3)
		for _, class := range classes {
			counts[class]++
		}
		for i, class := range mix {
			allowed := map[bool]float64{true: 4 * math.Sqrt(n*class.Share*(1-class.Share)), false: 1e-6}[oneByOne]
			if math.Abs(counts[i]-n*class.Share) > allowed || slices.IsSorted(classes) {
				t.Errorf("one by one %v: the counts are %v", oneByOne, counts)
			}
		}
	}
}

func TestALevelPassesOnlyIfEveryClassDoes(t *testing.T) {
	inMemory(t, func(t *testing.T, m *memory, o Options) {
		// An arrival waits as often as the engine is busy: 2% of the time at 2/s, and 50% at 50/s.
		r := askMix(spec.Sweep, []spec.Number{2, 50}, "fast")
		r.Load.Runs, r.Load.NumPrompts = 1, 1000
		arm := m.mustRun(t, r, o).Report.Arms[0]
		light, busy := arm.Points[0], arm.Points[1]
		batch, chat := busy.Classes[0], busy.Classes[1]
		if batch.Offered != 950 || batch.Good != 950 || chat.Offered != 50 || math.Abs(*chat.Attainment-0.5) > 0.2 || busy.Good != 950+chat.Good {
			t.Errorf("at 50/s batch is %+v and chat %+v", batch, chat)
		}
		if !light.Passes || busy.Passes || *busy.Attainment < 0.95 || *arm.CapacityRate != 2 || arm.Weakest.Class != "chat" || arm.Weakest.Rate != 50 {
			t.Errorf("2/s passes: %v; 50/s passes: %v, with %v good; the weakest is %+v", light.Passes, busy.Passes, *busy.Attainment, arm.Weakest)
		}

		for name, want := range map[string]string{"chat": "<nil>", "batch": "chat"} {
			s, err := report.OpenFolder(o.Dir, analysis.Options{Classes: map[string]stats.Objectives{name: {E2EL: new(5000.0)}}})
			if err != nil {
				t.Fatal(err)
			}
			if got := fmt.Sprint(s.Report.Arms[0].Weakest); !strings.Contains(got, want) || !s.Report.Labelled(analysis.LabelRescored) {
				t.Errorf("with %s rescored, the weakest is %s", name, got)
			}
		}
		if _, err := report.OpenFolder(o.Dir, analysis.Options{Classes: map[string]stats.Objectives{"cht": {}}}); err == nil {
			t.Error("a misspelt class was passed over")
		}
	})
}

func TestAMixResumesWithItsHeadersAndTheSameLoad(t *testing.T) {
	inMemory(t, func(t *testing.T, m *memory, o Options) {
		r := askMix(spec.Sweep, []spec.Number{5}, "fast")
		r.Load.Runs, r.Load.NumPrompts = 1, 100
		r.Classes[1].Headers, r.ClassHeaders = []string{"X-Tenant"}, map[string]http.Header{"chat": {"X-Tenant": {"gold"}}}
		r.Classes[0].Workload.LoRAModules, r.Classes[0].Workload.LoRARoundRobin = []string{"sql", "law"}, true
		m.before = func(load fleet.Trial) {
			for _, slot := range load.Slots.All() {
				q, _ := load.Request(slot.Index, nil)
				model, tenant := [][]string{{"?", "sql", "law"}, {"m"}}[slot.Class][slot.Adapter], []string{"", "gold"}[slot.Class]
				if got := load.Endpoints[slot.Endpoint].Header.Get("X-Tenant"); got != tenant || !strings.Contains(string(q.Body), `"model":"`+model+`"`) {
					t.Fatalf("%+v has the tenant %q and the body %s", slot, got, q.Body)
				}
			}
		}
		m.mustRun(t, r, o)

		later := Request{}
		later.Kind, later.Arms = spec.Sweep, ask(spec.Sweep, nil, "slow").Arms
		if _, err := m.run(t.Context(), later, o); err == nil || !strings.Contains(err.Error(), "X-Tenant") {
			t.Errorf("without the header's value: %v", err)
		}
		later.ClassHeaders, later.Classes = r.ClassHeaders, slices.Clone(r.Classes)
		later.Classes[1].Share = 2
		if _, err := m.run(t.Context(), later, o); err == nil || !strings.Contains(err.Error(), "chat.share") {
			t.Errorf("with another share: %v", err)
		}
		later.Classes = nil
		arms := m.mustRun(t, later, o).Report.Arms
		first, second := arms[0].Points[0], arms[1].Points[0]
		if first.Trials[0].WorkloadSHA256 != second.Trials[0].WorkloadSHA256 || first.Endpoints[0].Offered != 100 {
			t.Error("the arms got different loads, or a record names a copy of its endpoint")
		}
		if got := second.Adapters; len(got) != 2 || got[0].Name != "sql" || got[0].Offered != 48 || got[1].Offered != 47 {
			t.Errorf("95 requests in turn gave the adapters %+v", got)
		}
	})
}
