package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/shell"
)

const serviceToken = "the-team's-token"

func withToken(t *testing.T, args ...string) *Process {
	t.Helper()
	cmd := exec.Command(Binary(), args...)
	cmd.Env = append(os.Environ(), "LOADLINE_TOKEN="+serviceToken, "OPENAI_API_KEY=")
	return StartCommand(t, cmd)
}

func TestAServiceOutlivesAKillAndItsClientsNeverKnow(t *testing.T) {
	t.Parallel()
	engine := Start(t, "sim", "--listen", "127.0.0.1:0").Await(`http://[\d.:]+`)
	data, out, prompts := t.TempDir(), filepath.Join(t.TempDir(), "out"), filepath.Join(t.TempDir(), "prompts.jsonl")
	service := withToken(t, "serve", "--data", data, "--http", "127.0.0.1:0", "--listen", "127.0.0.1:0", "--agents", "1", "--allow-target", engine)
	url, join := service.Await(`serving on (\S+)\s`), service.JoinAddress()
	Start(t, "agent", "--join", join, "--name", "remote", "--label", "zone=a")
	if err := os.WriteFile(prompts, []byte(strings.Repeat(`{"prompt": "one two three"}`+"\n", 5)), 0o666); err != nil {
		t.Fatal(err)
	}
	common := []string{"--server", url, "--arm", "e=" + engine, "--dataset-path", prompts, "--output-len", "2", "--goodput", "e2el:60000", "--max-lag", "1m", "--num-prompts", "20"}
	sweep := withToken(t, append([]string{"sweep", "--rates", "40", "--runs", "3", "--warmup-prompts", "0", "--refill-prompts", "0", "--tail-prompts", "0",
		"--agent-label", "zone=a", "--out", out, "--format", "json"}, common...)...)
	sweep.Await(`run \S+: http`)
	id := strings.TrimSpace(withToken(t, append([]string{"bench", "--detach"}, common...)...).Expect(0).Out())
	sweep.Await(`trial 1 of 3.* good`)
	if err := os.Remove(prompts); err != nil || service.Process.Kill() != nil {
		t.Fatal(err)
	}
	service.ExitCode()
	withToken(t, "serve", "--data", data, "--http", strings.TrimPrefix(url, "http://"), "--listen", join, "--agents", "1", "--allow-target", engine).Await("serving on")

	var report struct {
		State string
		Arms  []struct{ Points []struct{ Runs, Good int } }
	}
	if err := json.Unmarshal([]byte(sweep.Expect(0).Out()), &report); err != nil || report.State != "MEASURED" || report.Arms[0].Points[0].Good != 3*20 {
		t.Fatalf("%v: %s", err, sweep)
	}
	Run(t, 0, "verify", out)
	withToken(t, "runs", "show", id, "--wait", "--server", url).Expect(0)
	pulled := filepath.Join(t.TempDir(), "pulled")
	withToken(t, "runs", "pull", id, "--out", pulled, "--server", url).Expect(0)
	var list struct{ Runs []struct{ ID, State string } }
	listed := withToken(t, "runs", "list", "--format", "json", "--server", url).Expect(0)
	if err := json.Unmarshal([]byte(listed.Out()), &list); err != nil || len(list.Runs) != 2 || list.Runs[1].ID != id || list.Runs[1].State != "MEASURED" {
		t.Errorf("%v: %s", err, listed)
	}
	if again := withToken(t, "runs", "push", pulled, "--server", url).Expect(0); strings.TrimSpace(again.Out()) != id {
		t.Errorf("a folder that is already there: %s", again)
	}
	for want, args := range map[string][]string{
		"may not reach":          {"bench", "--server", url, "--base-url", url},
		"cannot go to a service": {"sweep", "--server", url, "--manifest", "m.json"},
		"need --server":          {"capacity", "--detach"},
		"there is no run":        {"runs", "cancel", "nothing", "--server", url},
	} {
		if refused := withToken(t, args...).Expect(2); !strings.Contains(refused.Err(), want) {
			t.Errorf("want %q: %s", want, refused)
		}
	}
}

func TestTheFormIsTheCommand(t *testing.T) {
	t.Parallel()
	engine := Start(t, "sim", "--listen", "127.0.0.1:0").Await(`http://[\d.:]+`)
	url := withToken(t, "serve", "--data", t.TempDir(), "--http", "127.0.0.1:0", "--allow-target", engine).Await(`serving on (\S+)\s`)
	ask := func(method, path string, body, answer any) {
		t.Helper()
		data, _ := json.Marshal(body)
		request, _ := http.NewRequestWithContext(t.Context(), method, url+"/api/v1"+path, strings.NewReader(string(data)))
		request.Header.Set("Authorization", "Bearer "+serviceToken)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if data, _ = io.ReadAll(response.Body); json.Unmarshal(data, answer) != nil || response.StatusCode > 201 {
			t.Fatalf("%s: %s", path, data)
		}
	}
	type form struct {
		Kind   string            `json:"kind"`
		Values map[string]string `json:"values"`
	}
	type checked struct {
		Errors []struct{ Field, Message string }
		Time   struct {
			Likely float64 `json:"likely_s"`
		}
		Command string
	}
	check := func(f form) (c checked) { ask("POST", "/form/check", f, &c); return c }

	var offered struct {
		Presets []form
		Fields  []struct {
			Name  string
			Kinds []string
		}
	}
	ask("GET", "/form", nil, &offered)
	for _, preset := range offered.Presets {
		if preset.Values["arm"] = engine; len(check(preset).Errors) > 0 {
			t.Errorf("%v: %v", preset, check(preset).Errors)
		}
	}
	for _, kind := range []string{"capacity", "sweep", "bench"} {
		help := Run(t, 0, kind, "--help").Out()
		for _, field := range offered.Fields {
			if slices.Contains(field.Kinds, kind) && (!strings.Contains(help, "--"+field.Name+"=") || strings.Contains(help, "--"+field.Name+"=FILE")) {
				t.Errorf("%s has no --%s, or it names a file", kind, field.Name)
			}
		}
	}

	var wrong []string
	for _, e := range check(form{"capacity", map[string]string{"arm": "a=" + url, "goodput": "soon", "precision": "200%", "attainment": "7", "seed": "1"}}).Errors {
		wrong = append(wrong, e.Field)
	}
	if !slices.Equal(wrong, []string{"arm", "attainment", "goodput", "precision"}) {
		t.Errorf("errors beside %q", wrong)
	}

	const name = `-it's "$HOME"; --out=x`
	sound := form{"bench", map[string]string{"arm": engine, "run-name": name, "request-rate": "2", "num-prompts": "200", "api-key": "sk-form-91c7e0", "rates": "not of bench"}}
	c := check(sound)
	// 200 requests at 2 a second.
	if len(c.Errors) > 0 || c.Time.Likely < 100 || c.Time.Likely > 110 || strings.Contains(c.Command, "sk-form") {
		t.Fatalf("%+v", c)
	}
	words, err := shell.Fields(c.Command, nil)
	if err != nil {
		t.Fatal(err)
	}
	type run struct{ Name, Workload string }
	var byCommand, byForm run
	ask("GET", "/runs/"+strings.TrimSpace(withToken(t, append(words[1:], "--detach")...).Expect(0).Out()), nil, &byCommand)
	if ask("POST", "/form", sound, &byForm); byForm != byCommand || byForm.Name != name {
		t.Errorf("the form queued %+v, and its command %+v", byForm, byCommand)
	}
}
