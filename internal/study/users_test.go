package study

import (
	"bytes"
	"context"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/api"
	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
)

// batches serves a closed loop in steps. A step gives each running request a token, and takes the engine's service time and
// 1 ms for each of them. Past 16 at once it thrashes, and takes three times as long.
func (m *memory) batches(t *testing.T) func(fleet.Trial, []loadcore.Request) []loadcore.Record {
	return func(load fleet.Trial, requests []loadcore.Request) (records []loadcore.Record) {
		var running []*loadcore.Record
		for now := time.Duration(0); len(requests)+len(running) > 0; {
			for ; len(requests) > 0 && len(running) < load.MaxConcurrency && requests[0].Offset <= now; requests = requests[1:] {
				r := served(requests[0], 0)
				r.Start, r.Sent, r.OutputTokens = now, now, 0
				if r.AskedOutput != api.Completions.Asked(requests[0].Body) {
					t.Errorf("a request for %d tokens has the body %s", r.AskedOutput, requests[0].Body)
				}
				running = append(running, &r)
			}
			step := m.service[load.Endpoints[0].Base] + time.Duration(len(running))*time.Millisecond
			if now += step; len(running) > 16 {
				now += 2 * step
			}
			running = slices.DeleteFunc(running, func(r *loadcore.Record) bool {
				if r.OutputTokens++; r.OutputTokens == 1 {
					r.TTFT = now - r.Start
				}
				if r.Ended, r.E2EL = now, now-r.Start; r.OutputTokens == r.AskedOutput {
					records = append(records, *r)
				}
				return r.OutputTokens == r.AskedOutput
			})
		}
		return records
	}
}

func askUsers(users []int, arms ...string) Request {
	r := ask(spec.Sweep, nil, arms...)
	r.Load.Users, r.Load.Runs, r.Workload.OutputLen, r.Objectives.E2EL = users, 2, 32, nil
	return r
}

func TestUsersGetWhatTheStepsAllow(t *testing.T) {
	inMemory(t, func(t *testing.T, m *memory, o Options) {
		m.serve = m.batches(t)
		m.mustRun(t, askUsers([]int{8, 1}, "fast", "slow"), o)
		more := Request{}
		more.Kind, more.Load.Users = spec.Sweep, []int{32}
		r := m.mustRun(t, more, o).Report
		for i, fixed := range []float64{10, 40} {
			arm := r.Arms[i]
			for j, step := range []float64{fixed + 1, fixed + 8, 3 * (fixed + 32)} {
				p, users := arm.Points[j], []int{1, 8, 32}[j]
				near := func(got *float64, want float64) bool { return math.Abs(*got/want-1) < 1e-6 }
				if p.Users != users || p.Runs != 2 || !near(p.PerUser, 1000/step) || !near(p.Output, float64(users)*1000/step) || p.OutputInterval == nil {
					t.Errorf("%s with %d users: %v tokens/s each, and %v in all; a step takes %v ms", arm.Name, p.Users, *p.PerUser, *p.Output, step)
				}
				// 32 users make 254 tokens/s on the fast engine and 148 on the slow one, and 8 make 444 and 167.
				if *p.OnFrontier != (users < 32) {
					t.Errorf("%s with %d users: on the frontier is %v", arm.Name, users, *p.OnFrontier)
				}
			}
			if arm.Estimate != nil || arm.Capacity != nil || arm.Peak != nil {
				t.Errorf("a closed loop gave %s a capacity", arm.Name)
			}
		}
		if !r.Labelled(analysis.LabelClosedLoop) || r.Labelled(analysis.LabelUnfinished) || slices.ContainsFunc(r.Findings, func(f analysis.Finding) bool { return f.Doubt }) {
			t.Errorf("the labels are %v, and the warnings %q", r.Labels, r.Warnings)
		}
		var text bytes.Buffer
		err := report.WriteAll(&text, "text", []report.Source{{Report: r, GPUs: map[string]int{"fast": 4, "slow": 1}}}, report.Options{})
		if err != nil || !strings.Contains(text.String(), "111 output tokens/s a GPU with 8 users") {
			t.Errorf("%v:\n%s", err, &text)
		}
	})
}

func TestUsersStartStaggered(t *testing.T) {
	inMemory(t, func(t *testing.T, m *memory, o Options) {
		m.serve = func(load fleet.Trial, requests []loadcore.Request) []loadcore.Record {
			records := m.batches(t)(load, requests)
			ends := map[time.Duration]bool{}
			for _, r := range records {
				if r.Phase == loadcore.Window {
					ends[r.Ended] = true
				}
			}
			if !strings.Contains(load.ID, "warm-up") && (len(ends) != 80 || requests[0].Offset >= requests[7].Offset) {
				t.Errorf("the window's 80 replies end at %d instants, and the last user starts at %v", len(ends), requests[7].Offset)
			}
			return records
		}
		m.mustRun(t, askUsers([]int{8}, "fast"), o)
	})
}

func TestUsersWithoutALeadInAreDoubted(t *testing.T) {
	inMemory(t, func(t *testing.T, m *memory, o Options) {
		m.serve = m.batches(t)
		r := askUsers([]int{8}, "fast")
		r.Protocol.RefillPrompts = new(0)
		if found := m.mustRun(t, r, o).Report.Findings; !slices.ContainsFunc(found, func(f analysis.Finding) bool { return f.Code == "users_unsteady" && f.Doubt }) {
			t.Errorf("the findings are %+v", found)
		}
		r.Load.Rates = []spec.Number{5}
		if _, err := m.run(context.Background(), r, o); err == nil || !strings.Contains(err.Error(), "not both") {
			t.Errorf("with rates too: %v", err)
		}
	})
}
