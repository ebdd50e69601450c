//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/loadline/loadline/stats"
)

// schedule sends one schedule through 1 agent, through 16, and through 1 again, which shows the noise.
func (b *bench) schedule(ctx context.Context, repeats int) error {
	const rate, seconds = 500, 10
	fmt.Printf("Arrivals at the server: %d Poisson requests at %d/s. Absolute differences in ms, p50 / p99 / max.\n\n", rate*seconds, rate)
	fmt.Println("| Repeat | 16 agents against 1 | 1 against 1 | 16 against the schedule | 1 against the schedule | Widest clock bound |")
	fmt.Println("|---|---|---|---|---|---|")
	for repeat := range repeats {
		var runs [3]*run
		for i, agents := range []int{1, 16, 1} {
			var err error
			if runs[i], err = b.run(ctx, load{agents: agents, rate: rate, seconds: seconds, tokens: 32}); err != nil {
				return err
			}
			if !slices.Equal(runs[i].scheduled, runs[0].scheduled) {
				return errors.New("the schedule changed with the number of agents")
			}
		}
		one, many, again := runs[0], runs[1], runs[2]
		fmt.Printf("| %d | %s | %s | %s | %s | %.2f |\n", repeat+1,
			differences(many.arrivals, one.arrivals), differences(again.arrivals, one.arrivals),
			differences(many.arrivals, many.scheduled), differences(one.arrivals, one.scheduled), 1e3*many.widestBound.Seconds())
	}
	fmt.Println()
	return nil
}

func differences(a, b []time.Duration) string {
	ms := make([]float64, len(a))
	for i := range a {
		ms[i] = 1e3 * (a[i] - b[i]).Abs().Seconds()
	}
	slices.Sort(ms)
	return fmt.Sprintf("%.2f / %.2f / %.2f", stats.Percentile(ms, 50), stats.Percentile(ms, 99), slices.Max(ms))
}
