//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"
)

// rungs bounds a search over cores. Each is √2 times the rate of the one before.
const rungs = 14

// placement is the cores of one run.
type placement struct{ serverCores, clientCores []int }

func (p placement) cores() []int {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.serverCores, p.clientCores))))
}

// usableCores lists as many of the cores in the affinity mask as a container's quota pays for.
func usableCores() (cores []int, err error) {
	var mask unix.CPUSet
	err = unix.SchedGetaffinity(0, &mask)
	for core := 0; len(cores) < min(mask.Count(), runtime.GOMAXPROCS(0)); core++ {
		if mask.IsSet(core) {
			cores = append(cores, core)
		}
	}
	return cores, err
}

// placements doubles the client's cores up to half of all, and gives the server up to twice as many others.
// A host that is too small to double them once has the two share every core.
func placements(cores []int) (all []placement) {
	for n := 1; 2*n <= len(cores); n *= 2 {
		all = append(all, placement{cores[n:min(3*n, len(cores))], cores[:n]})
	}
	if len(all) < 2 {
		all = append(all, placement{cores, cores})
	}
	return all
}

// climbCores raises the rate until it is no longer faithful, then goes on from the last that was with more cores.
func (b *bench) climbCores(ctx context.Context, s scenario, seconds float64) error {
	cores, err := usableCores()
	for _, c := range clients {
		if err != nil || s.least == 0 || b.program(c, s) == "" {
			continue
		}
		rung := 0
		for _, place := range placements(cores) {
			for from := rung; rung < rungs; rung++ {
				s.load.Rate = 10 * math.Round(s.least*math.Pow(math.Sqrt2, float64(rung))/10)
				s.load.Requests = int(s.load.Rate * seconds)
				p := point{s.name, c.name, s.load.Rate, s.load.Requests, len(place.clientCores)}
				for repeat := range b.Repeats {
					if err := b.runOnce(ctx, trial{scenario: s, placement: place, repeat: repeat}, c, p); err != nil {
						return err
					}
				}
				if !runsAt(b.runs, p).faithful() {
					rung = max(rung-1, from)
					break
				}
			}
		}
	}
	return err
}

// printScaling has a row for each number of cores. The runs of a search are in order of rate.
func printScaling(w io.Writer, runs []run) {
	columns := []string{ttftError, sendLag, cpuPerRequest, clientBusy, serverLate, serverBusy}
	for _, s := range scenarios {
		var searches [][]point
		for _, r := range runs {
			if r.Scenario != s.name || r.Cores == 0 {
				continue
			}
			if n := len(searches); n == 0 || searches[n-1][0].Client != r.Client || searches[n-1][0].Cores != r.Cores {
				searches = append(searches, nil)
			}
			searches[len(searches)-1] = append(searches[len(searches)-1], r.point)
		}
		if len(searches) == 0 {
			continue
		}
		fmt.Fprintf(w, "## %s, over cores\n\nThe highest faithful rate. On a host with under four cores, the last row shares them with the server.\n\n", s.title)
		headings := slices.Concat([]string{"Client", "Cores", "Requests/s", "Chunks/s"}, columns, []string{"At the next rate"})
		printRow(w, headings...)
		printRow(w, slices.Repeat([]string{"---"}, len(headings))...)
		for _, points := range searches {
			var best repeats
			cells, next := []string{points[0].Client, fmt.Sprint(points[0].Cores), "none", "none"}, "-"
			for _, p := range slices.Compact(points) {
				if rs := runsAt(runs, p); rs.faithful() {
					best, cells[2], cells[3] = rs, fmt.Sprintf("%.0f", p.Rate), fmt.Sprintf("%.0f", p.Rate*float64(s.load.Tokens))
				} else {
					next = fmt.Sprintf("%.0f/s: %s, error %.1f ms", p.Rate, rs.verdict(), rs.median(ttftError))
				}
			}
			for _, figure := range columns {
				cells = append(cells, best.cell(figure))
			}
			printRow(w, append(cells, next)...)
		}
		fmt.Fprintln(w)
	}
}
