//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// trial is what a client needs to know for one run.
type trial struct {
	scenario
	placement
	repeat                  int
	tokenizer, dir, address string
}

func (t trial) url() string {
	if t.load.TLS {
		return "https://" + t.address
	}
	return "http://" + t.address
}

func (t trial) loadJSON() string {
	text, _ := json.Marshal(t.load) // plain numbers
	return string(text)
}

// pinned makes a command that runs on those cores, in a process group of its own that ends with ctx.
func pinned(ctx context.Context, cores []int, program string, arguments ...string) *exec.Cmd {
	list := strings.ReplaceAll(strings.Trim(fmt.Sprint(cores), "[]"), " ", ",")
	cmd := exec.CommandContext(ctx, "taskset", append([]string{"-c", list, program}, arguments...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// measure runs one client against a server of its own. The client's failure is a result, not an error.
func (b *bench) measure(ctx context.Context, t trial, c client, r *run) (err error) {
	if t.dir, err = os.MkdirTemp(b.scratch, c.name); err != nil {
		return err
	}
	defer os.RemoveAll(t.dir)
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute+3*time.Duration(float64(t.load.Requests)/t.load.Rate)*time.Second)
	defer cancel()
	server, err := b.startServer(context.WithoutCancel(ctx), t)
	if err != nil {
		return err
	}
	defer server.stop()
	t.address = server.address
	arguments, err := c.arguments(t)
	if err != nil {
		return err
	}
	var output bytes.Buffer
	cmd := pinned(ctx, t.clientCores, b.program(c, t.scenario), arguments...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = t.dir, slices.Concat(os.Environ(), peerEnvironment, c.environment), &output, &output
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return err
	}
	var exit error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		exit = cmd.Wait()
		r.Figures[runTime] = time.Since(began).Seconds()
		server.input.Close()
	}()
	summary, samples, err := server.follow(cmd.Process.Pid, t.cores()...)
	if err != nil {
		cancel()
	}
	if <-ended; err != nil {
		return err
	}

	r.Figures[peakMemory] = peakMegabytes(cmd)
	r.addServer(summary, samples, began, !c.ownSchedule && !t.poisson)
	if cpu, ok := r.Figures[cpuPerChunk]; ok {
		r.Figures[cpuPerRequest] = cpu * float64(t.load.Tokens)
	}
	if err = c.read(t, r, summary.TTFT, summary.ITL); err == nil && summary.Chunks < (t.load.Requests-1)*t.load.Tokens {
		err = fmt.Errorf("the server sent only %d chunks, and dropped %d streams", summary.Chunks, summary.Blocked)
	}
	if err == nil && t.readBack {
		err = readBack(ctx, b.program(c, t.scenario), t, r)
	}
	if err != nil {
		r.Failure = fmt.Sprintf("%v (exit: %v): %s", err, exit, output.Bytes()[max(output.Len()-1000, 0):])
	}
	return nil
}

func (r *run) addServer(summary Summary, samples []sample, began time.Time, even bool) {
	f := r.Figures
	f[serverLate], f[peakStreams] = summary.Late, float64(summary.PeakStreams)
	if summary.Requests > 0 {
		f[readyAfter] = summary.First.Sub(began).Seconds()
	}
	if even {
		f[arrivalError] = summary.Arrival
	}
	if len(samples) < 2 || samples[1].Chunks == samples[0].Chunks {
		return
	}
	from, to := samples[0], samples[1]
	busy := (to.client.cpu - from.client.cpu).Seconds() / to.client.at.Sub(from.client.at).Seconds()
	steady := to.At.Sub(from.At).Seconds()
	f[clientBusy], f[serverBusy] = 100*busy, 100*(to.CPU-from.CPU).Seconds()/steady
	f[stolen] = 100 * (to.stolen - from.stolen).Seconds() / steady
	f[cpuPerChunk] = 1e6 * busy * steady / float64(to.Chunks-from.Chunks)
	f[peakMemory] = max(f[peakMemory], to.client.megabytes)
}

func readBack(ctx context.Context, program string, t trial, r *run) error {
	for command, figure := range map[string]string{"report": reportTime, "verify": verifyTime} {
		cmd, began := pinned(ctx, t.clientCores, program, command, filepath.Join(t.dir, "folder")), time.Now()
		output, err := cmd.CombinedOutput()
		// report draws an INVALID trial too, and then exits with its state.
		if drawn := command == "report" && invalid(*r) && cmd.ProcessState.ExitCode() == 2; err != nil && !drawn {
			return fmt.Errorf("%s: %w: %.300s", command, err, output)
		}
		r.Figures[figure], r.Figures[peakMemory] = time.Since(began).Seconds(), max(r.Figures[peakMemory], peakMegabytes(cmd))
	}
	return nil
}

func peakMegabytes(cmd *exec.Cmd) float64 {
	return float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6
}

// server is a running reference server.
type server struct {
	cmd      *exec.Cmd
	input    interface{ Close() error }
	messages *json.Decoder
	address  string
}

// sample is the client's use of the machine at one of the server's marks.
type sample struct {
	Mark
	client usage
	stolen time.Duration // from each core
}

func (b *bench) startServer(ctx context.Context, t trial) (*server, error) {
	s := &server{cmd: pinned(ctx, t.serverCores, b.self, "serve", t.loadJSON())}
	s.cmd.Stderr, s.cmd.Env = os.Stderr, append(os.Environ(), fmt.Sprint("GOMAXPROCS=", len(t.serverCores)+1)) // handshakes need a P beside the loops'
	input, inputErr := s.cmd.StdinPipe()
	output, outputErr := s.cmd.StdoutPipe()
	if err := errors.Join(inputErr, outputErr); err != nil {
		return nil, err
	}
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	s.input, s.messages = input, json.NewDecoder(output)
	var first message
	if err := s.messages.Decode(&first); err != nil {
		s.stop()
		return nil, fmt.Errorf("the reference server did not start: %w", err)
	}
	s.address = first.Address
	return s, nil
}

// follow samples the client's process group at each mark, until the server sums up.
func (s *server) follow(group int, cores ...int) (summary Summary, samples []sample, err error) {
	for {
		var m message
		if err := s.messages.Decode(&m); err != nil {
			return summary, nil, fmt.Errorf("the reference server failed: %w", err)
		} else if m.Summary != nil {
			return *m.Summary, samples, nil
		}
		stat, err := os.ReadFile("/proc/stat")
		if err != nil {
			return summary, nil, err
		}
		samples = append(samples, sample{*m.Mark, usageOf(group, len(samples) > 0), stolenFrom(stat, cores...) / time.Duration(len(cores))})
	}
}

func (s *server) stop() {
	s.input.Close()
	_ = s.cmd.Wait() // follow has reported any failure
}
