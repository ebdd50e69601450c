//go:build linux

package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/loadline/loadline/stats"
)

// scale adds agents to a base trial, and then records. All agents but one are simulated.
func (b *bench) scale(ctx context.Context, repeats int) error {
	return b.costs(ctx, repeats, load{10, 10_000, 10, 32, true}, load{1000, 10_000, 10, 32, true}, load{1000, 100_000, 10, 32, true})
}

// requests has one process make, send, store and judge millions of short requests. Nothing in it is simulated.
func (b *bench) requests(ctx context.Context, repeats int) error {
	return b.costs(ctx, repeats, load{rate: 10_000, seconds: 100 * b.millions, tokens: 2})
}

// records is quicker than requests, and leaves out an agent's costs: all agents but one are simulated.
func (b *bench) records(ctx context.Context, repeats int) error {
	return b.costs(ctx, repeats, load{10, 100_000, 10 * b.millions, 2, true})
}

// costs prints the medians of each load's runs, with their range.
func (b *bench) costs(ctx context.Context, repeats int, loads ...load) error {
	fmt.Println("| Agents | Requests | CPU during the load, s | bench: CPU, s | MB | report: CPU, s | MB | verify: CPU, s | MB | Widest clock bound, ms |\n|---|---|---|---|---|---|---|---|---|---|")
	for _, l := range loads {
		var columns [8][]float64
		for range repeats {
			r, err := b.run(ctx, l)
			if err != nil {
				return err
			}
			for i, figure := range [...]float64{
				r.trialCPU.Seconds(), r.bench.seconds, r.bench.megabytes, r.report.seconds, r.report.megabytes, r.verify.seconds, r.verify.megabytes, 1e3 * r.widestBound.Seconds(),
			} {
				columns[i] = append(columns[i], figure)
			}
		}
		fmt.Printf("| %d | %d |", l.agents, l.requests())
		for _, values := range columns {
			slices.Sort(values)
			fmt.Printf(" %.1f (%.1f-%.1f) |", stats.Percentile(values, 50), values[0], values[len(values)-1])
		}
		fmt.Println()
	}
	return nil
}
