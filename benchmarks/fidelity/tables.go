//go:build linux

package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
)

// The figures of a run, by their headings. Times in milliseconds are 99th percentiles.
const (
	ttftError     = "TTFT error, ms"
	itlError      = "ITL error, ms"
	arrivalError  = "Arrival error, ms"
	sendLag       = "Send lag, ms"
	cpuPerChunk   = "CPU a chunk, µs"
	cpuPerRequest = "CPU a request, µs"
	clientBusy    = "Client busy, %"
	peakMemory    = "Memory, MB"
	peakStreams   = "Open streams"
	serverLate    = "Server late, ms"
	serverBusy    = "Server busy, %"
	stolen        = "Stolen, %" // the share of the cores that a hypervisor kept from this machine
	readyAfter    = "First request after, s"
	runTime       = "bench, s"
	reportTime    = "report, s"
	verifyTime    = "verify, s"
)

// A client is faithful while its medians stay within the first two limits.
// Past the third, the server is too late for the rate to say anything.
const (
	errorLimit   = 5
	arrivalLimit = 25
	serverLimit  = 5
)

// repeats are the runs of one point.
type repeats []run

func runsAt(runs []run, p point) repeats {
	return slices.DeleteFunc(slices.Clone(runs), func(r run) bool { return r.point != p })
}

func (rs repeats) values(figure string) (values []float64) {
	for _, r := range rs {
		if value, ok := r.Figures[figure]; ok {
			values = append(values, value)
		}
	}
	return values
}

func (rs repeats) median(figure string) float64 {
	if values := rs.values(figure); len(values) > 0 {
		return quantile(values, 0.5)
	}
	return 0
}

func (rs repeats) count(is func(run) bool) int {
	return len(rs) - len(slices.DeleteFunc(slices.Clone(rs), is))
}

func failed(r run) bool  { return r.Failure != "" }
func invalid(r run) bool { return r.State == "INVALID" }

// within reports whether most runs worked, and their medians keep to the limits.
func (rs repeats) within(ttft, arrival float64) bool {
	bad := rs.count(func(r run) bool { return failed(r) || invalid(r) })
	return 2*bad < len(rs) && math.Abs(rs.median(ttftError)) < ttft && rs.median(arrivalError) < arrival
}

func (rs repeats) serverKeptUp() bool { return rs.median(serverLate) < serverLimit }

func (rs repeats) faithful() bool { return rs.serverKeptUp() && rs.within(errorLimit, arrivalLimit) }

func (rs repeats) verdict() string {
	verdict := "unfaithful"
	if !rs.serverKeptUp() {
		verdict = "server limited"
	} else if rs.faithful() {
		verdict = "faithful"
	}
	if n := rs.count(invalid); n > 0 {
		verdict += fmt.Sprintf(", %d INVALID", n)
	}
	if n := rs.count(failed); n > 0 {
		verdict += fmt.Sprintf(", %d failed", n)
	}
	return verdict
}

// cell is the median, with the least and the greatest.
func (rs repeats) cell(figure string) string {
	values := rs.values(figure)
	if len(values) == 0 {
		return "-"
	}
	median, decimals := rs.median(figure), 0
	if math.Abs(median) < 2 {
		decimals = 2
	} else if math.Abs(median) < 20 {
		decimals = 1
	}
	return fmt.Sprintf("%.*f (%.*f to %.*f)", decimals, median, decimals, slices.Min(values), decimals, slices.Max(values))
}

func printTables(w io.Writer, runs []run) {
	for _, s := range scenarios {
		var points []point
		for _, r := range runs {
			if r.Scenario == s.name && r.Cores == 0 && !slices.Contains(points, r.point) {
				points = append(points, r.point)
			}
		}
		if len(points) == 0 {
			continue
		}
		slices.SortFunc(points, func(a, b point) int { return cmp.Or(cmp.Compare(a.Client, b.Client), a.Requests-b.Requests) })
		fmt.Fprintf(w, "## %s\n\nMedian (least to greatest).\n\n", s.title)
		headings := slices.Concat([]string{"Client", "Requests", "Requests/s", "Chunks/s", "Runs"}, s.columns, []string{stolen, "Verdict"})
		printRow(w, headings...)
		printRow(w, slices.Repeat([]string{"---"}, len(headings))...)
		for _, p := range points {
			rs := runsAt(runs, p)
			cells := []string{p.Client, strconv.Itoa(p.Requests), fmt.Sprint(p.Rate), fmt.Sprint(p.Rate * float64(s.load.Tokens)), strconv.Itoa(len(rs))}
			for _, figure := range s.columns {
				cells = append(cells, rs.cell(figure))
			}
			printRow(w, append(cells, rs.cell(stolen), rs.verdict())...)
		}
		if fmt.Fprintln(w); s.peers {
			printFaithfulRates(w, runs, points, s.load.Tokens)
		}
	}
}

// printFaithfulRates takes points in order of client and rate.
func printFaithfulRates(w io.Writer, runs []run, points []point, tokens int) {
	printRow(w, "Client", "Faithful rate, chunks/s")
	printRow(w, "---", "---")
	for _, c := range clients {
		rate := ""
		for _, p := range points {
			if p.Client != c.name {
				continue
			}
			switch rs := runsAt(runs, p); {
			case !rs.serverKeptUp():
			case rs.within(errorLimit, arrivalLimit):
				rate = fmt.Sprint("at least ", p.Rate*float64(tokens))
			default:
				rate = cmp.Or(strings.TrimPrefix(rate, "at least "), fmt.Sprint("under ", p.Rate*float64(tokens)))
			}
		}
		if rate != "" {
			printRow(w, c.name, rate)
		}
	}
	fmt.Fprintln(w)
}

func printRow(w io.Writer, cells ...string) { fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | ")) }
