//go:build linux

package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/loadline/loadline/stats"
)

// cost is the coordinator's, in seconds of CPU and in megabytes.
type cost struct{ trialCPU, totalCPU, memory float64 }

// scale adds agents to a base trial, then records, and puts each rise in the coordinator's cost down to what was added.
func (b *bench) scale(ctx context.Context, repeats int) error {
	const seconds = 10
	loads := []load{{10, 10_000, seconds, true}, {1000, 10_000, seconds, true}, {1000, 100_000, seconds, true}}
	runs := make([][]*run, len(loads))
	for range repeats {
		for i, l := range loads {
			r, err := b.run(ctx, l)
			if err != nil {
				return err
			}
			runs[i] = append(runs[i], r)
		}
	}
	fmt.Printf("The coordinator in trials of %d s, with every request accounted for. All agents but one are simulated. Medians of %d, with the range.\n\n", seconds, repeats)
	fmt.Println("| Agents | Requests | CPU during the load (s) | CPU in all (s) | Peak memory (MB) | Widest clock bound (ms) |")
	fmt.Println("|---|---|---|---|---|---|")
	costs := make([]cost, len(loads))
	for i, l := range loads {
		fmt.Printf("| %d | %d |", l.agents, l.requests())
		costs[i].trialCPU = cell(runs[i], "%.2f", func(r *run) float64 { return r.trialCPU.Seconds() })
		costs[i].totalCPU = cell(runs[i], "%.2f", func(r *run) float64 { return r.totalCPU.Seconds() })
		costs[i].memory = cell(runs[i], "%.0f", func(r *run) float64 { return float64(r.memory) / 1e6 })
		cell(runs[i], "%.1f", func(r *run) float64 { return 1e3 * r.widestBound.Seconds() })
		fmt.Println()
	}
	perAgent := costs[1].over(costs[0], loads[1].agents-loads[0].agents)
	perRecord := costs[2].over(costs[1], loads[2].requests()-loads[1].requests())
	agentCores := perAgent.trialCPU / seconds
	fmt.Printf("\nEach agent: %.2f ms of CPU a second during the load, and %.2f MB.\n", 1e3*agentCores, perAgent.memory)
	fmt.Printf("Each record: %.1f us of CPU during the load, %.1f us in all, and %.0f bytes.\n", 1e6*perRecord.trialCPU, 1e6*perRecord.totalCPU, 1e6*perRecord.memory)
	for _, rate := range []float64{10, 100, 1000, 10000} {
		fmt.Printf("At %v requests/s an agent, one core of the coordinator is full at %.0f agents.\n", rate, 1/(agentCores+rate*perRecord.trialCPU))
	}
	return nil
}

// over is the cost of each of the things by which c exceeds base.
func (c cost) over(base cost, things int) cost {
	n := float64(things)
	return cost{(c.trialCPU - base.trialCPU) / n, (c.totalCPU - base.totalCPU) / n, (c.memory - base.memory) / n}
}

// cell prints one figure of the runs, and returns its median.
func cell(runs []*run, format string, figure func(*run) float64) float64 {
	var values []float64
	for _, r := range runs {
		values = append(values, figure(r))
	}
	slices.Sort(values)
	median := stats.Percentile(values, 50)
	fmt.Printf(" "+format+" ("+format+"-"+format+") |", median, values[0], values[len(values)-1])
	return median
}
