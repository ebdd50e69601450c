package main

import (
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/loadline/loadline/internal/capacity"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/loadcore"
)

const (
	// nearBest is how far below the best a winner's true capacity may be.
	nearBest = 0.03
	// startup is the seconds that an engine takes to start, for the column that counts them.
	startup = 60
	// hopeless is the share of the best, by full measurements, below which a setting's truth is not worked out unless it wins.
	hopeless = 0.9
)

// grid is twelve settings of one engine.
type grid struct {
	name     string
	settings []model
}

func grids() []grid {
	chat := spread(850, 105, 0.6)
	batching, memory, ladder := grid{name: "slots × prefill chunk"}, grid{name: "KV cache × slots"}, grid{name: "steps of 3%"}
	add := func(g *grid, objectives string, lengths sizes, serve engine) {
		g.settings = append(g.settings, model{name: fmt.Sprint(g.name, len(g.settings)), objectives: objectives, sizes: lengths, serve: serve})
	}
	for i := range 12 {
		add(&batching, "ttft:500 tpot:25", chat, gpu([]int{8, 16, 32, 64}[i/3], func(b *batcher) { b.chunked, b.budget = true, []int{128, 512, 4096}[i%3] }))
		add(&memory, "ttft:1000 tpot:50", spread(400, 160, 0.4), gpu([]int{16, 32, 64, 128}[i%4], func(b *batcher) { b.kv = []int{12_000, 24_000, 48_000}[i/4] }))
		add(&ladder, "ttft:500 tpot:50", chat, gpu(64, func(b *batcher) {
			cost := math.Pow(1.03, float64(11-i))
			b.slowdown = func(float64) float64 { return cost }
		}))
	}
	return []grid{batching, memory, ladder}
}

// played is what one tune of a grid came to.
type played struct {
	seconds float64
	starts  int
	// fresh and selection are the winner's trials after it was chosen, and before.
	winner           int
	fresh, selection []capacity.Trial
}

// tune follows the product's own strategy. As in the product, settings share the traffic of each trial.
func (g *grid) tune(seed uint64) (played, error) {
	plan, sessions := spec.Default(spec.Tune), map[string]*session{}
	plan.Objectives = g.settings[0].goal().Objectives
	for i := range g.settings {
		m := &g.settings[i]
		plan.Arms, sessions[m.name] = append(plan.Arms, spec.Arm{Name: m.name}), m.start(seed)
	}
	p, running, before := played{}, "", 0
	err := study.SimulateTune(plan, func(arm, load string, trial capacity.Plan) capacity.Trial {
		s := sessions[arm]
		if arm != running {
			p.starts, running = p.starts+1, arm
		}
		if !plan.Arm(arm).Won() {
			before = -1
		} else if before <= 0 {
			before = len(s.trials)
		}
		s.rng = rand.New(rand.NewPCG(seed, uint64(crc32.ChecksumIEEE([]byte(load)))))
		began := s.clock
		s.run(trial, loadcore.UnscaledArrivals)
		p.seconds += s.clock - began
		return s.trials[len(s.trials)-1]
	})
	if p.winner = slices.IndexFunc(plan.Arms, func(a spec.Arm) bool { return a.Won() }); p.winner >= 0 {
		trials := sessions[plan.Arms[p.winner].Name].trials
		p.selection, p.fresh = trials[:before], trials[before:]
	}
	return p, err
}

// inFull measures every setting as `loadline capacity` does.
func (g *grid) inFull(seed uint64) (seconds float64, rates []float64) {
	for i := range g.settings {
		steps := g.settings[i].start(seed).measure(capacity.Limits{})
		last := steps[len(steps)-1]
		seconds, rates = seconds+last.clock, append(rates, last.Estimate.Rate)
	}
	return seconds, rates
}

// tuneTable prints a row for each grid.
func tuneTable(w io.Writer, runs int, firstSeed uint64, truthRequests int) error {
	fmt.Fprintf(w, "| Settings | Next best | Winner within %g%% | Worst winner | Time | With starts of %d s | Starts | Interval holds | Error when chosen | Error afresh |\n", 100*nearBest, startup)
	fmt.Fprintln(w, "|---|---|---|---|---|---|---|---|---|---|")
	for _, g := range grids() {
		if err := g.row(w, runs, firstSeed, truthRequests); err != nil {
			return fmt.Errorf("%s: %w", g.name, err)
		}
	}
	return nil
}

func (g *grid) row(w io.Writer, runs int, firstSeed uint64, truthRequests int) error {
	full, rates := g.inFull(firstSeed)
	truths := make([]float64, len(rates))
	truthOf := func(i int) float64 {
		if truths[i] == 0 {
			truths[i] = g.settings[i].truth(truthRequests)
		}
		return truths[i]
	}
	for i, rate := range rates {
		if rate > hopeless*slices.Max(rates) {
			truthOf(i)
		}
	}
	var near, held int
	var seconds, starts, chosenError, freshError float64
	best, worst, n := slices.Max(truths), 1.0, float64(runs)
	for run := range uint64(runs) {
		p, err := g.tune(firstSeed + run)
		if err != nil {
			return err
		}
		truth, goal := truthOf(p.winner), g.settings[0].goal()
		fresh := capacity.Estimate(p.fresh, goal)
		if truth >= (1-nearBest)*best {
			near++
		}
		if fresh.Low <= truth && truth <= fresh.High {
			held++
		}
		worst, seconds, starts = min(worst, truth/best), seconds+p.seconds/n, starts+float64(p.starts)/n
		chosenError, freshError = chosenError+(capacity.Estimate(p.selection, goal).Rate/truth-1)/n, freshError+(fresh.Rate/truth-1)/n
	}
	slices.Sort(rates)
	last := len(rates) - 1
	fmt.Fprintf(w, "| %s | %.0f%%, %.0f%%, %.0f%% | %d of %d | %.1f%% | %.0f%% of %.0f min | %.0f%% | %.1f | %d of %d | %+.1f%% | %+.1f%% |\n",
		g.name, 100*rates[last-1]/rates[last], 100*rates[last-2]/rates[last], 100*rates[last-3]/rates[last], near, runs, 100*worst, 100*seconds/full, full/60,
		100*(seconds+startup*starts)/(full+startup*float64(len(truths))), starts, held, runs, 100*chosenError, 100*freshError)
	return nil
}
