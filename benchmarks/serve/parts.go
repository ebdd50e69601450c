package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/server"
)

// history stores one real run many times over, has the service list the copies, and starts it again after a kill.
func (b *bench) history(ctx context.Context) error {
	id, err := b.submit(ctx, 200, 20)
	if err := errors.Join(err, b.finish(ctx, id)); err != nil {
		return err
	}
	b.stop()
	for i := 1; i < b.stored; i++ {
		if err := linkTree(filepath.Join(b.data, "runs", id), filepath.Join(b.data, "runs", fmt.Sprintf("copy-%05d", i))); err != nil {
			return err
		}
	}
	fmt.Printf("\nWith %d stored runs:\n\n| What | Median | Slowest |\n|---|---|---|\n", b.stored)
	timed := func(what string, repeats int, work func() error) error {
		took := make([]time.Duration, repeats)
		for i := range took {
			began := time.Now()
			if err := work(); err != nil {
				return err
			}
			took[i] = time.Since(began).Round(100 * time.Microsecond)
		}
		slices.Sort(took)
		fmt.Printf("| %s | %v | %v |\n", what, took[repeats/2], took[repeats-1])
		return nil
	}
	restart := func() error {
		b.stop()
		err := b.serve(ctx)
		for deadline := time.Now().Add(5 * time.Minute); err == nil && time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
			var data []byte
			var list server.List
			if data, err = b.get(ctx, "/api/v1/runs"); err == nil && jsonio.Unmarshal(data, &list) == nil && list.Total == b.stored {
				return nil
			}
		}
		return errors.Join(errors.New("the history never became whole"), err)
	}
	err = errors.Join(timed("making the index from the folders", 1, restart), timed("from a kill to the first page of the history", 5, restart))
	for _, path := range []string{
		"runs", fmt.Sprint("runs?offset=", max(b.stored-50, 0)), "runs?q=nightly+sim&state=MEASURED", "runs?q=nothing", "runs?limit=1000",
		"engines", "engines/capacity?endpoint=" + url.QueryEscape(b.engine),
	} {
		err = errors.Join(err, timed("`"+path+"`", 20, func() error { _, err := b.get(ctx, "/api/v1/"+path); return err }))
	}
	return err
}

func linkTree(from, to string) error {
	return fs.WalkDir(os.DirFS(from), ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir():
			return os.Mkdir(filepath.Join(to, name), 0o777)
		}
		return os.Link(filepath.Join(from, name), filepath.Join(to, name))
	})
}

// views runs in turn with and without live views. The agent is the service's own, which is the worst case.
func (b *bench) views(ctx context.Context) error {
	delays := map[int][][]float64{}
	for range b.repeats {
		for _, viewers := range []int{0, b.viewers} {
			id, err := b.submit(ctx, 500, 2500)
			if err != nil {
				return err
			}
			var open errgroup.Group
			for range viewers {
				open.Go(func() error { return b.finish(ctx, id) })
			}
			time.Sleep(6 * time.Second) // so that a run without views is not watched while it sends
			if err := errors.Join(open.Wait(), b.finish(ctx, id)); err != nil {
				return err
			}
			var report analysis.Report
			data, err := b.get(ctx, "/api/v1/runs/"+id+"/report")
			if err := errors.Join(err, jsonio.Unmarshal(data, &report)); err != nil {
				return err
			}
			delay := report.Arms[0].Points[0].ClientDelay
			delays[viewers] = append(delays[viewers], []float64{delay.P50, delay.P99})
		}
	}
	fmt.Printf("\nClient delay in ms at 500 requests/s, as the median (least to most) of %d runs:\n\n| Live views | p50 | p99 |\n|---|---|---|\n", b.repeats)
	for _, viewers := range []int{0, b.viewers} {
		fmt.Printf("| %d |", viewers)
		for column := range 2 {
			var all []float64
			for _, run := range delays[viewers] {
				all = append(all, run[column])
			}
			slices.Sort(all)
			fmt.Printf(" %.3f (%.3f to %.3f) |", all[len(all)/2], all[0], all[len(all)-1])
		}
		fmt.Println()
	}
	return nil
}

// memory follows each run and opens its report, as a user would.
func (b *bench) memory(ctx context.Context) error {
	fmt.Print("\nThe service after so many runs:\n\n| Runs | Resident MiB | Heap goal MiB | Goroutines | Open files |\n|---|---|---|---|---|\n")
	for n := 1; n <= b.runs; n++ {
		id, err := b.submit(ctx, 1000, 50)
		if err := errors.Join(err, b.finish(ctx, id)); err != nil {
			return err
		}
		if _, err := b.get(ctx, "/api/v1/runs/"+id+"/report?format=html"); err != nil {
			return err
		}
		if n%max(b.runs/8, 1) != 0 {
			continue
		}
		metrics, err := b.get(ctx, "/metrics")
		if err != nil {
			return err
		}
		gauge := func(name string) (value float64) {
			if found := regexp.MustCompile(`(?m)^` + name + ` (\S+)`).FindSubmatch(metrics); found != nil {
				value, _ = strconv.ParseFloat(string(found[1]), 64)
			}
			return value
		}
		fmt.Printf("| %d | %.0f | %.0f | %.0f | %.0f |\n", n,
			gauge("process_resident_memory_bytes")/(1<<20), gauge("go_memstats_next_gc_bytes")/(1<<20), gauge("go_goroutines"), gauge("process_open_fds"))
	}
	return nil
}
