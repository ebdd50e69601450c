package agent_test

import (
	"context"
	"log"
	"math"
	"net"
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
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	join := listener.Addr().String()
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for words, config := range map[string]agent.Config{
		"--join":           {Join: "http://" + join},
		"HOST:PORT":        {Join: "127.0.0.1"},
		"--weight":         {Join: join, Weight: math.NaN()},
		"--near":           {Join: join, Near: []string{"ftp://gpu-1"}},
		"--allow-target":   {Join: join, AllowTargets: []string{"*"}},
		"--spool-dir":      {Join: join, SpoolDir: missing},
		"loadline keygen":  {Join: join, CredentialsFile: missing},
		"--metrics-listen": {Join: join, MetricsListen: "nonsense"},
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
