//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"
	"golang.org/x/sys/unix"
)

func main() {
	var cli struct {
		Run   runCmd   `cmd:"" default:"withargs" help:"Run the benchmark and print its tables."`
		Serve serveCmd `cmd:"" hidden:""`
		Floor floorCmd `cmd:"" hidden:""`
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := kong.Parse(&cli, kong.BindTo(ctx, (*context.Context)(nil))).Run()
	if stop(); err != nil {
		log.Fatal(err)
	}
}

type runCmd struct {
	Loadline  string            `type:"path" help:"The loadline binary. By default it is built from this module."`
	Baseline  string            `type:"path" help:"Another loadline binary, to take turns with the first."`
	Peer      map[string]string `placeholder:"NAME=PATH" help:"An installed peer: vllm, vllm-rs, guidellm, aiperf or inference-perf."`
	Tokenizer string            `type:"path" help:"A folder with a Hugging Face tokenizer, which the peers need."`
	Only      []string          `placeholder:"SCENARIO" help:"Run only these: chunks, poisson, tls, requests, streams, prompts, scale."`
	Cores     bool              `help:"Find loadline's faithful rate on 1, 2, 4 and more cores, for chunks and for requests."`
	Clients   []string          `help:"Run only these clients."`
	Rates     []float64         `help:"Requests a second, in place of each scenario's own."`
	Seconds   []float64         `help:"Seconds of arrivals, in place of each scenario's own."`
	Repeats   int               `default:"5" help:"Runs of each client at each rate."`
	Tries     int               `default:"3" help:"Tries for a run in which the hypervisor takes under 1% of the cores."`
	Log       string            `type:"path" help:"A JSON Lines file that keeps every run. Those already in it are not run again."`
	ServerCPU int               `default:"0" help:"The server's core."`
	ClientCPU int               `default:"1" help:"The client's core."`
}

func (c *runCmd) Run(ctx context.Context) error {
	scratch, err := os.MkdirTemp("", "fidelity")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if c.Loadline == "" {
		c.Loadline = filepath.Join(scratch, "loadline")
		if out, err := exec.CommandContext(ctx, "go", "build", "-o", c.Loadline, "github.com/loadline/loadline/cmd/loadline").CombinedOutput(); err != nil {
			return fmt.Errorf("building loadline: %w: %s", err, out)
		}
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	b := &bench{runCmd: c, self: self, scratch: scratch}
	if err := b.load(); err != nil {
		return err
	}
	err = b.runAll(ctx)
	printTables(os.Stdout, b.runs)
	printScaling(os.Stdout, b.runs)
	return err
}

// serveCmd prints its address, then its marks, and its summary once its input ends.
type serveCmd struct {
	Load string `arg:""`
}

func (c *serveCmd) Run(ctx context.Context) error {
	load, err := parseLoad(c.Load)
	if err != nil {
		return err
	}
	out := json.NewEncoder(os.Stdout)
	server, address, err := listen(load, runtime.NumCPU(), func(mark Mark) { _ = out.Encode(message{Mark: &mark}) })
	if err != nil {
		return err
	}
	if err := out.Encode(message{Address: address.String()}); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	go func() { _, _ = io.Copy(io.Discard, os.Stdin); cancel() }()
	summary, err := server.Serve(ctx)
	if err != nil {
		return err
	}
	return out.Encode(message{Summary: &summary})
}

// message is one line from the server.
type message struct {
	Address string
	Mark    *Mark
	Summary *Summary
}

type floorCmd struct {
	Load    string `arg:""`
	Address string `arg:""`
	Result  string `arg:""`
}

func (c *floorCmd) Run() error {
	load, err := parseLoad(c.Load)
	if err != nil {
		return err
	}
	ttft, err := runFloor(c.Address, load)
	if err != nil {
		return err
	}
	return os.WriteFile(c.Result, fmt.Appendf(nil, `{"completed":%d,"p99_ttft_ms":%v}`, load.Requests, ttft), 0o600)
}

// parseLoad also readies the process to keep time: no collector, and no growing of the descriptor table.
func parseLoad(text string) (load Load, err error) {
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(4 << 30)
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) == nil {
		_, _ = unix.FcntlInt(0, unix.F_DUPFD, int(min(limit.Cur, 1<<16))-1)
	}
	return load, json.Unmarshal([]byte(text), &load)
}
