//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"slices"
)

// stolenLimit is a percentage. Past it, the hypervisor alone decides a 99th percentile.
const stolenLimit = 1

// point is one client at one load.
type point struct {
	Scenario string
	Client   string
	Rate     float64
	Requests int
	Cores    int `json:",omitempty"` // the client's, in a search over cores
}

// run is one repeat of a point.
type run struct {
	point
	Repeat  int
	State   string `json:",omitempty"` // loadline's own verdict
	Failure string `json:",omitempty"`
	Figures map[string]float64
}

type bench struct {
	*runCmd
	self, scratch string
	runs          []run
}

// load checks the names that were given, and reads the runs of earlier invocations.
func (b *bench) load() error {
	for name := range b.Peer {
		if !slices.ContainsFunc(clients, func(c client) bool { return c.name == name }) {
			return fmt.Errorf("unknown peer %q; see --help", name)
		} else if b.Tokenizer == "" {
			return errors.New("the peers need --tokenizer")
		}
	}
	for _, name := range b.Only {
		if !slices.ContainsFunc(scenarios, func(s scenario) bool { return s.name == name }) {
			return fmt.Errorf("unknown scenario %q; see --help", name)
		}
	}
	data, err := os.ReadFile(b.Log)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for line := range bytes.Lines(data) {
		var r run
		if err := json.Unmarshal(line, &r); err != nil {
			return fmt.Errorf("%s: %w", b.Log, err)
		}
		b.runs = append(b.runs, r)
	}
	return nil
}

func (b *bench) runAll(ctx context.Context) error {
	for _, s := range scenarios {
		if len(b.Only) > 0 && !slices.Contains(b.Only, s.name) {
			continue
		}
		if len(b.Rates) > 0 {
			s.rates = b.Rates
		}
		if len(b.Seconds) > 0 {
			s.seconds = b.Seconds
		}
		climb := b.climb
		if b.Cores {
			climb = b.climbCores
		}
		for _, seconds := range s.seconds {
			if err := climb(ctx, s, seconds); err != nil {
				return err
			}
		}
	}
	return nil
}

// climb raises the rate. The clients take turns, so that a change in the
// machine falls on all alike; a peer leaves once it is far past its limit.
func (b *bench) climb(ctx context.Context, s scenario, seconds float64) error {
	entrants := slices.DeleteFunc(slices.Clone(clients), func(c client) bool { return b.program(c, s) == "" })
	for _, rate := range s.rates {
		s.load.Rate, s.load.Requests = rate, int(rate*seconds)
		at := func(c client) point { return point{s.name, c.name, rate, s.load.Requests, 0} }
		for repeat := range b.Repeats {
			for turn := range entrants {
				c := entrants[(turn+repeat)%len(entrants)]
				t := trial{scenario: s, placement: placement{[]int{b.ServerCPU}, []int{b.ClientCPU}}, repeat: repeat, tokenizer: b.Tokenizer}
				if err := b.runOnce(ctx, t, c, at(c)); err != nil {
					return err
				}
			}
		}
		entrants = slices.DeleteFunc(entrants, func(c client) bool {
			return b.Peer[c.name] != "" && !runsAt(b.runs, at(c)).within(2*errorLimit, 2*arrivalLimit)
		})
	}
	return nil
}

// program returns the path of a client, or "" if it takes no part in the scenario.
func (b *bench) program(c client, s scenario) string {
	switch {
	case len(b.Clients) > 0 && !slices.Contains(b.Clients, c.name):
		return ""
	case c.name == "loadline":
		return b.Loadline
	case c.name == "baseline":
		return b.Baseline
	case b.Cores:
		return ""
	case c.name == "floor" && s.floor:
		return b.self
	case s.peers:
		return b.Peer[c.name]
	}
	return ""
}

func (b *bench) runOnce(ctx context.Context, t trial, c client, p point) error {
	if slices.ContainsFunc(b.runs, func(r run) bool { return r.point == p && r.Repeat == t.repeat }) {
		return nil
	}
	r, err := calmest(b.Tries, func() (run, error) {
		r := run{point: p, Repeat: t.repeat, Figures: map[string]float64{}}
		if err := b.measure(ctx, t, c, &r); err != nil || ctx.Err() != nil {
			return r, errors.Join(context.Cause(ctx), err)
		}
		log.Printf("%s, %s on cores %v at %v/s: error %.2f ms, %.0f%% busy, %.1f%% stolen %s %s",
			p.Scenario, p.Client, t.clientCores, p.Rate, r.Figures[ttftError], r.Figures[clientBusy], r.Figures[stolen], r.State, r.Failure)
		return r, nil
	})
	if err != nil {
		return err
	}
	if b.runs = append(b.runs, r); b.Log == "" {
		return nil
	}
	file, err := os.OpenFile(b.Log, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(r), file.Close())
}

// calmest repeats a run that the hypervisor disturbed, and returns the one that
// it disturbed least. What the client reported has no part in the choice.
func calmest(tries int, try func() (run, error)) (run, error) {
	best, err := try()
	for ; err == nil && tries > 1 && best.Figures[stolen] > stolenLimit; tries-- {
		var next run
		if next, err = try(); next.Figures[stolen] < best.Figures[stolen] {
			best = next
		}
	}
	return best, err
}
