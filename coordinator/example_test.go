package coordinator_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"time"

	"github.com/loadline/loadline/agent"
	"github.com/loadline/loadline/coordinator"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// oneToken stands in for an engine.
func oneToken(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/v1/completions" {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, `data: {"choices":[{"text":"a","finish_reason":"length"}]}`+"\n\ndata: [DONE]\n\n")
}

func ExampleSweep() {
	engine := httptest.NewServer(http.HandlerFunc(oneToken))
	defer engine.Close()
	dir, err := os.MkdirTemp("", "sweep")
	if err != nil {
		log.Print(err)
		return
	}
	defer os.RemoveAll(dir)

	inProcess := func(ctx context.Context, dial func(context.Context) (net.Conn, error)) error {
		return agent.Run(ctx, agent.Config{Dial: dial, Once: true})
	}
	outcome, err := coordinator.Sweep(context.Background(), coordinator.Experiment{
		Arms:       []coordinator.Arm{{Name: "mine", Endpoints: []string{engine.URL}}},
		Workload:   &loadcore.Workload{Dataset: "random", InputLen: 32, OutputLen: 1},
		Objectives: stats.Objectives{TTFT: new(500.0)},
		Rates:      []float64{100, 200},
		Runs:       1,
		// Leave these out for a real engine, and loadline sizes the trials itself.
		NumPrompts: 20, WarmupPrompts: new(0), RefillPrompts: new(5), MaxLag: 20 * time.Second,
	}, coordinator.Options{Dir: dir, LocalAgents: []coordinator.LocalAgent{inProcess}})

	// Package results reads the curve from dir, and verifies it.
	fmt.Println(outcome.State, err)
	// Output: MEASURED <nil>
}
