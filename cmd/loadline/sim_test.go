package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/sim"
)

func TestSimFlagsDefaultToTheDefaultModel(t *testing.T) {
	for _, dialect := range sim.Dialects() {
		var line commandLine
		if _, err := parse(&line, []string{"sim", "--dialect", dialect}, &console{stdout: io.Discard, stderr: io.Discard}); err != nil {
			t.Fatal(err)
		}
		if c := line.Sim.Config; c.Model != sim.DefaultModel() || c.ContextTokens != sim.DefaultContextTokens || c.Names[0] != sim.DefaultName {
			t.Errorf("got %+v", c)
		}
	}
}

func TestSimPrintsItsURLAndStopsCleanly(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	printed, stdout := io.Pipe()
	code := make(chan int, 1)
	go func() {
		defer stdout.Close()
		code <- run(ctx, []string{"sim", "--listen", "127.0.0.1:0"}, &console{stdout: stdout, stderr: io.Discard, getenv: os.Getenv})
	}()
	url, err := bufio.NewReader(printed).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.Get(strings.TrimSpace(url) + "/health")
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	interrupt()
	if got := <-code; got != exitOK || response.StatusCode != http.StatusOK {
		t.Errorf("status %d, exit code %d", response.StatusCode, got)
	}
}
