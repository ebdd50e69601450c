package fleet_test

import (
	"bytes"
	"context"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/loadline/loadline/agent"
	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/wire"
	"github.com/loadline/loadline/loadcore"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// brittle is a connection that breaks once it has read its allowance.
type brittle struct {
	net.Conn
	allowance int
	breaks    *atomic.Int64
}

func (b *brittle) Read(p []byte) (int, error) {
	n, err := b.Conn.Read(p)
	if b.allowance -= n; b.allowance < 0 {
		b.breaks.Add(1)
		_ = b.Close()
		return 0, net.ErrClosed
	}
	return n, err
}

func padded(trial fleet.Trial, size int) fleet.Trial {
	trial.Request = func(index int, buf []byte) (fleet.Request, error) {
		return fleet.Request{Request: loadcore.Request{Body: append(append(buf, body(index)...), bytes.Repeat([]byte(" "), size)...)}}, nil
	}
	return trial
}

func TestAShardLargerThanAnyConnectionLastsArrivesWhole(t *testing.T) {
	t.Parallel()
	f := open(t, fleet.Config{})
	var breaks atomic.Int64
	start(t, agent.Config{Dial: func(ctx context.Context) (net.Conn, error) {
		conn, err := f.DialLocal(ctx)
		return &brittle{Conn: conn, allowance: 3 << 20, breaks: &breaks}, err
	}})
	wait(t, f, 1)
	// The coordinator holds each record's digest against the body that it made.
	run(t.Context(), t, f, padded(evenTrial(80, ms, newEngine(t, 0).URL), 100<<10), nil).mustBeWhole(t)
	if breaks.Load() < 2 {
		t.Errorf("the connection broke %d times", breaks.Load())
	}
}

func TestABodyPastTheLimitIsRefusedByName(t *testing.T) {
	t.Parallel()
	trial := padded(evenTrial(1, ms, newEngine(t, 0).URL), wire.MaxBody)
	if _, err := localFleet(t, agent.Config{}).Run(t.Context(), trial, fleet.Sink{}); err == nil || !strings.Contains(err.Error(), "32 MiB") {
		t.Errorf("got %v", err)
	}
}

// Not parallel, as it reads the heap of the whole process.
func TestMemoryDoesNotGrowWithTheBytesOfAShard(t *testing.T) {
	const requests, size = 2000, 100 << 10
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	f, before := localFleet(t, agent.Config{}), heap()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var grown int64
	_, err := f.Run(ctx, padded(evenTrial(requests, 1000*ms, newEngine(t, 0).URL), size), fleet.Sink{Ready: func(result.Entries) error {
		grown = heap() - before
		cancel()
		return nil
	}})
	if err != nil || grown == 0 || grown > requests*size/2 {
		t.Errorf("with %d MB of bodies ready the heap had grown by %d MB; error %v", requests*size>>20, grown>>20, err)
	}
}

func TestOneAgentOfAHostSamplesItsGPUs(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in for nvidia-smi is a shell script")
	}
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	if err := os.WriteFile(filepath.Join(dir, "nvidia-smi"), []byte("#!/bin/sh\necho '3, 1980, 2619, 61, 512.5, 97, Stand-in'\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	trial := evenTrial(3000, 20*ms, newEngine(t, 0).URL)
	trial.Sample = true
	var samples []result.Sample
	ctx, enough := context.WithCancel(t.Context())
	defer enough()
	_, err := localFleet(t, agent.Config{Name: "a"}, agent.Config{Name: "b"}).Run(ctx, trial, fleet.Sink{
		Samples: func(more []result.Sample) error {
			for _, sample := range more {
				if sample.Source == "gpu" {
					samples = append(samples, sample)
				}
			}
			if len(samples) >= 2 {
				enough()
			}
			return nil
		},
	})
	if err != nil || len(samples) < 2 {
		t.Fatalf("samples %v, error %v", samples, err)
	}
	for _, s := range samples {
		if s.Agent != "a" || s.Index != 3 || s.Name != "Stand-in" || s.Values["power_w"] != 512.5 || s.Offset < 0 {
			t.Errorf("%+v", s)
		}
	}
}
