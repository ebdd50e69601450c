// Command coverage measures how often the capacity interval holds the truth. It
// runs the product's own steering and estimator against simulated engines, in
// virtual time. docs/capacity-method.md has the results.
package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
)

func main() {
	seeds := flag.Int("seeds", 200, "measurements of each engine")
	first := flag.Uint64("first", 10_001, "seed of the first measurement; those below 10,000 were used in tuning")
	only := flag.String("engines", "", "engines to measure, with commas between (default all)")
	ways := flag.String("modes", "capacity", "any of capacity, minute, sweep and listed, with commas between")
	long := flag.Int("truth", 2_000_000, "requests in each of the long runs that find an engine's true capacity")
	tune := flag.Bool("tune", false, "measure how well loadline tune chooses among 12 settings instead; docs/tune.md has the results")
	flag.Parse()
	var chosen []model
	for _, m := range slices.Concat(tuned(), heldOut()) {
		if *only == "" || slices.Contains(strings.Split(*only, ","), m.name) {
			chosen = append(chosen, m)
		}
	}
	names := strings.Split(*ways, ",")
	if *seeds < 1 || *long < 10_000 || len(chosen) == 0 || slices.ContainsFunc(names, func(name string) bool { return modes[name] == nil }) {
		fmt.Fprintln(os.Stderr, "nothing to run: -seeds must be at least 1 and -truth 10000, -engines must name one in tuned.go or heldout.go, and -modes must be as -help lists them")
		os.Exit(2)
	}
	if *tune {
		if err := tuneTable(os.Stdout, *seeds, *first, *long); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	truths := map[string]float64{}
	for _, mode := range names {
		fmt.Printf("\n%s, %d seeds\n\n%s\n", mode, *seeds, header)
		var all score
		gates := []string{gatesHeader}
		for _, m := range chosen {
			if truths[m.name] == 0 {
				truths[m.name] = m.truth(*long)
			}
			s := m.score(mode, truths[m.name], *first, *seeds)
			fmt.Println(s.row(m.name, m.about, fmt.Sprintf("%.4g", truths[m.name])))
			all, gates = append(all, s...), append(gates, s.gates(m.name))
		}
		fmt.Println(all.row("all", "", ""))
		fmt.Printf("\nThe gate capacity-drop:5%%, on pairs of those measurements\n\n%s\n", strings.Join(gates, "\n"))
	}
}
