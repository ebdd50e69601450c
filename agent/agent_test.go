package agent_test

import (
	"context"
	"log"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loadline/loadline/agent"
)

// Agents at work are tested beside the coordinator's fleet, and as processes in internal/e2e.

func TestABadConfigurationIsRefusedBeforeAnyDial(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for words, config := range map[string]agent.Config{
		"--join":           {Join: "http://localhost:1"},
		"HOST:PORT":        {Join: "localhost:0"},
		"--weight":         {Join: "localhost:1", Weight: math.NaN()},
		"--near":           {Join: "localhost:1", Near: []string{"ftp://gpu-1"}},
		"--allow-target":   {Join: "localhost:1", AllowTargets: []string{"*"}},
		"--spool-dir":      {Join: "localhost:1", SpoolDir: missing},
		"loadline keygen":  {Join: "localhost:1", CredentialsFile: missing},
		"--metrics-listen": {Join: "localhost:1", MetricsListen: "nonsense"},
	} {
		if err := agent.Run(ended, config); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want an error that names %s", err, words)
		}
	}
}

// An agent beside an engine, which serves one run after another until it is interrupted.
func ExampleRun() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	err := agent.Run(ctx, agent.Config{
		Join:            "head-node:7447",
		CredentialsFile: "keys/agent.pem",
		Near:            []string{"http://gpu-1:8000=http://127.0.0.1:8000"},
	})
	if err != nil {
		log.Print(err)
	}
}
