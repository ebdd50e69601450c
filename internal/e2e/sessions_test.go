package e2e

import (
	"context"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/sim"
)

func sessionEngine(t *testing.T, c sim.Config) string {
	c.CacheTokens = 1 << 20
	engine, err := sim.New(c)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(engine)
	t.Cleanup(func() { server.Close(); engine.Close() })
	return server.URL
}

const chatSessions = "--backend openai-chat --turns 4 --think-time 5ms --random-input-len 200 --random-output-len 40 --max-lag 60s --goodput ttft:60000"

// benchSessions sends 40 sessions from two agents, and verifies the folder.
func benchSessions(t *testing.T, url, more string) (file struct {
	Completed int `json:"completed"`
	Loadline  struct {
		Offered  int               `json:"offered"`
		Failures map[string]int    `json:"failures"`
		Sessions analysis.Sessions `json:"sessions"`
	} `json:"loadline"`
},
) {
	dir := t.TempDir()
	out, saved := filepath.Join(dir, "out"), filepath.Join(dir, "result.json")
	Run(t, 0, append(strings.Fields("bench --num-prompts 40 --request-rate 200 --local-agents 2 --save-result "+chatSessions+" "+more),
		"--base-url", url, "--out", out, "--result-filename", saved)...)
	Run(t, 0, "verify", out)
	data, err := os.ReadFile(saved)
	if err == nil {
		err = jsonio.Unmarshal(data, &file)
	}
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestAffinityKeepsSessionsOnTheirCache(t *testing.T) {
	t.Parallel()
	for flags, kept := range map[string]bool{"": false, "--session-header X-Session-ID": true, "--session-token-header X-Session-Token": true} {
		file := benchSessions(t, sessionEngine(t, sim.Config{Replicas: 8}), flags)
		// Prompts of 200, 440, 680 and 920 tokens repeat 0, 240, 480 and 720.
		s := file.Loadline.Sessions
		if file.Completed != 160 || s.Offered != 40 || s.Good != 40 || max(*s.Allowed-1440/2240.0, 1440/2240.0-*s.Allowed) > 0.01 || (s.Gap() < 0.05) != kept {
			t.Errorf("with %q: %d turns, %d good sessions, and %v cached of %v", flags, file.Completed, s.Good, *s.Reported, *s.Allowed)
		}
	}
}

func TestTurnsAfterAFailureAreOfferedAndNotGood(t *testing.T) {
	t.Parallel()
	file := benchSessions(t, sessionEngine(t, sim.Config{FailEvery: 7}), "")
	l := file.Loadline
	if failed := l.Failures["stream_error"]; l.Offered != 160 || l.Failures["skipped"] == 0 || file.Completed+failed+l.Failures["skipped"] != 160 || l.Sessions.Good != 40-failed {
		t.Errorf("%d completed, with %+v", file.Completed, l)
	}
}

func TestAnArmAddedLaterGetsTheSameSessions(t *testing.T) {
	t.Parallel()
	out := filepath.Join(t.TempDir(), "out")
	flags := "sweep --rates 100 --runs 1 --num-prompts 10 --refill-prompts 10 --tail-prompts 5 --flush off " + strings.Replace(chatSessions, "--turns 4", "--turns 2-5", 1)
	Run(t, 0, append(strings.Fields(flags), "--out", out, "--arm", "a="+sessionEngine(t, sim.Config{}))...)
	Run(t, 0, "sweep", "--out", out, "--arm", "b="+sessionEngine(t, sim.Config{})+","+sessionEngine(t, sim.Config{}))
	Run(t, 0, "verify", out)
	if full := Run(t, 0, "report", out, "--full").Out(); !strings.Contains(full, "cache hits") {
		t.Error(full)
	}
	var report analysis.Report
	if err := jsonio.Unmarshal([]byte(Run(t, 0, "report", out, "--format", "json").Out()), &report); err != nil {
		t.Fatal(err)
	}
	a, b := report.Arms[0].Points[0], report.Arms[1].Points[0]
	if a.Trials[0].WorkloadSHA256 != b.Trials[0].WorkloadSHA256 || b.Sessions.Offered != 10 || b.Sessions.Gap() > 0.05 {
		t.Errorf("the arms' loads differ, or sessions left their replica: %+v", b.Sessions)
	}
}

func TestSessionsPastAnAgentsMemoryAreRefused(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	// 3,000 sessions of 20,001 tokens take 638 MB.
	cmd := exec.CommandContext(ctx, Binary(), strings.Fields("bench --turns 2 --random-input-len 10000 --random-output-len 1 --num-prompts 3000 --base-url "+sessionEngine(t, sim.Config{}))...)
	cmd.Env = append(os.Environ(), "GOMEMLIMIT=200MiB")
	if said := StartCommand(t, cmd).Expect(2).String(); !strings.Contains(strings.Join(strings.Fields(said), " "), "this load needs 4 such agents") {
		t.Error(said)
	}
}
