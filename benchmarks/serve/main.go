// Command serve measures what `loadline serve` must hold: a long history, many
// live views, and run after run. It runs the real binary, all on loopback.
//
//	go build -o loadline ./cmd/loadline && go run ./benchmarks/serve ./loadline
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"time"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/server"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
)

const token = "benchmark"

func main() {
	var b bench
	only := flag.String("only", "", "run one benchmark: history, views or memory")
	flag.IntVar(&b.stored, "stored", 5000, "runs in the history")
	flag.IntVar(&b.viewers, "views", 20, "live views")
	flag.IntVar(&b.repeats, "repeats", 5, "runs with the views, and as many without")
	flag.IntVar(&b.runs, "runs", 200, "runs over which memory is followed")
	flag.Parse()
	parts := map[string][]func(context.Context) error{"": {b.history, b.views, b.memory}, "history": {b.history}, "views": {b.views}, "memory": {b.memory}}[*only]
	if b.binary = flag.Arg(0); flag.NArg() != 1 || parts == nil || min(b.stored, b.viewers, b.repeats, b.runs) < 1 {
		fmt.Fprintln(os.Stderr, "usage: serve [-only history|views|memory] [-stored N] [-views N] [-repeats N] [-runs N] PATH_OF_LOADLINE")
		os.Exit(2)
	}
	if err := b.measure(parts); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type bench struct {
	binary, engine, data           string
	stored, viewers, repeats, runs int
	client                         *server.Client
	stop                           func()
}

// measure gives each part a service of its own.
func (b *bench) measure(parts []func(context.Context) error) (err error) {
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt)
	defer cancel()
	var stopEngine func()
	if b.engine, stopEngine, err = b.start(ctx, "sim", "--listen", "127.0.0.1:0"); err != nil {
		return err
	}
	defer stopEngine()
	for _, part := range parts {
		if b.data, err = os.MkdirTemp("", "loadline-serve-"); err != nil {
			return err
		}
		if err = b.serve(ctx); err == nil {
			err = part(ctx)
			b.stop()
		}
		if err := errors.Join(err, os.RemoveAll(b.data)); err != nil {
			return err
		}
	}
	return nil
}

// start runs a command until stop, and returns the first URL that it prints.
func (b *bench) start(ctx context.Context, args ...string) (url string, stop func(), err error) {
	cmd := exec.CommandContext(ctx, b.binary, append([]string{"--log-level", "warn"}, args...)...)
	from, to := io.Pipe()
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "LOADLINE_TOKEN="+token), to, to
	if err := cmd.Start(); err != nil {
		return "", func() {}, err
	}
	ended := make(chan struct{})
	go func() { to.CloseWithError(cmd.Wait()); close(ended) }()
	stop = func() { _ = cmd.Process.Kill(); <-ended }
	var said []string
	for lines := bufio.NewScanner(from); lines.Scan(); said = append(said, lines.Text()) {
		if url = regexp.MustCompile(`http://[\d.:]+`).FindString(lines.Text()); url != "" {
			go func() { _, _ = io.Copy(os.Stderr, from) }()
			return url, stop, nil
		}
	}
	return "", stop, fmt.Errorf("loadline %s ended: %q", args[0], said)
}

func (b *bench) serve(ctx context.Context) (err error) {
	var url string
	if url, b.stop, err = b.start(ctx, "serve", "--data", b.data, "--http", "127.0.0.1:0", "--allow-target", b.engine); err == nil {
		b.client, err = server.NewClient(url, token)
	}
	return err
}

func (b *bench) get(ctx context.Context, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, b.client.URL+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", path, data)
	}
	return data, err
}

// submit queues one load point. Client delay is to be measured, so it spoils no run.
func (b *bench) submit(ctx context.Context, rate spec.Number, requests int) (string, error) {
	sub := &server.Submission{Name: "nightly"}
	sub.Request.Spec = spec.Spec{
		Kind: spec.Bench, Arms: []spec.Arm{{Name: "sim", Endpoints: []string{b.engine}}}, Workload: loadcore.Workload{Dataset: "random", InputLen: 64, OutputLen: 4},
		Load: spec.Load{Rates: []spec.Number{rate}, NumPrompts: requests}, Protocol: spec.Protocol{MaxLag: time.Minute, WarmupPrompts: new(0)},
	}
	run, err := b.client.Submit(ctx, sub)
	return run.ID, err
}

type silent struct{}

func (silent) Line(string)              {}
func (silent) Progress(server.Progress) {}

// finish waits for a run, which must stand.
func (b *bench) finish(ctx context.Context, id string) error {
	run, err := b.client.Follow(ctx, id, silent{})
	if err == nil && run.State != result.Measured {
		err = fmt.Errorf("run %s is %s: %s", id, run.State, run.Reason)
	}
	return err
}
