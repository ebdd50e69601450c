package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/sim"
)

const twoClasses = `
- name: chat
  share: 75%
  goodput: [ttft:5000]
  random_input_len: 20
  priority: -1
  header: {X-Tenant: gold-HUSH-tenant}
- name: batch
  share: 0.25
  goodput: {e2el: 0}
  model: sql
  api-key-env: OTHER
  extra-body: {top_k: 5}
`

func TestEachClassIsSentAndJudgedAsItsOwn(t *testing.T) {
	t.Parallel()
	server, home, mix := simulated(t, sim.Config{Names: []string{"base", "sql"}}), t.TempDir(), saved(t, "mix.yaml", twoClasses)
	discreet(t, home, 0, "sweep --arm a=%s --model base --mix %s --rates 200 --runs 1 --out out %s --num-prompts 40", server.URL, mix, quick)
	for _, r := range server.requests(isLoad) {
		got := fmt.Sprint(len(strings.Fields(r.Prompt)) <= 20, r.header.Values("X-Tenant"), r.header.Values("Authorization"),
			strings.Count(r.body, `"priority":-1`), strings.Count(r.body, `"model":"sql"`), strings.Count(r.body, `"top_k":5`))
		if got != "true [gold-HUSH-tenant] [Bearer "+apiKey+"] 1 0 0" && got != "false [] [Bearer "+armKey+"] 0 1 1" {
			t.Fatalf("a request is of neither class: %s", got)
		}
	}
	classes := func(flags ...string) string {
		var report struct {
			Arms []struct {
				Points []struct {
					Passes  bool
					Classes []struct {
						Name          string
						Offered, Good int
					}
				}
			}
		}
		if err := json.Unmarshal([]byte(Run(t, 0, append([]string{"report", filepath.Join(home, "out"), "--format", "json"}, flags...)...).Out()), &report); err != nil {
			t.Fatal(err)
		}
		return fmt.Sprint(report.Arms[0].Points[0].Classes)
	}
	if got := classes(); got != "[{chat 30 30} {batch 10 0}]" {
		t.Errorf("the classes are %s", got)
	}
	if got := classes("--goodput", "batch=e2el:9000"); got != "[{chat 30 30} {batch 10 10}]" {
		t.Errorf("rescored, the classes are %s", got)
	}
	prints(t, discreet(t, home, 0, "report out"), "The class batch fails first")
	discreet(t, home, 3, "report out --require attainment:0.5")
	discreet(t, home, 0, "verify out")
	prints(t, discreet(t, home, 0, "bench --base-url %s --model base --mix %s --num-prompts 8 %s", server.URL, mix, small), "0 of 2 (0.0%)")
}

func TestAMixRunsFromItsManifest(t *testing.T) {
	t.Parallel()
	server, dir := speaking(t, "vllm"), t.TempDir()
	mix := saved(t, "mix.json", `[{"name": "a", "share": 2, "output-len": 3.0, "temperature": 0.5}, {"name": "b jobs", "share": 1, "goodput": ["e2el:9000"], "priority": 3}]`)
	manifest := saved(t, "m.json", declare(t, "--arm", "a="+server.URL, "--mix", mix))
	prints(t, Run(t, 2, "sweep", "--manifest", manifest, "--temperature", "1"), "the class a.workload.fields.temperature")
	Run(t, 0, "sweep", "--manifest", manifest, "--out", dir)
	Run(t, 0, "verify", dir)
	prints(t, Run(t, 0, "report", dir, "--goodput", "b_jobs=e2el:0"), "The class b jobs fails first")
}

func TestABadMixIsRefusedByName(t *testing.T) {
	t.Parallel()
	server := speaking(t, "vllm")
	for mix, want := range map[string]string{
		`name: a`:                                "list of 1 to 32 classes",
		`- {name: a}`:                            "a name and a share",
		`- {name: a, share: 1, request-rate: 5}`: `"request-rate" is no key`,
		`- {name: a, share: 1, output-len: [1, 2]}`:                                "exactly one value",
		`- {name: a, share: 1, output-len: many}`:                                  "--output-len",
		`- {name: a, share: 1, goodput: [itl:5]}`:                                  `class "a": unknown objective`,
		`- {name: a, share: -1}`:                                                   "above 0",
		"- {name: a, share: 0.9}\n- {name: b, share: 0.2}":                         "add up to 1.1",
		"[{name: a, share: 1}, {name: a, share: 1}]":                               "two classes are named",
		"- {name: a, share: 1}\n- {name: b, share: 1, backend: openai-embeddings}": "one route",
	} {
		prints(t, Run(t, 2, "bench", "--base-url", server.URL, "--mix", saved(t, "mix.yaml", mix)), want)
	}
}
