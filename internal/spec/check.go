package spec

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

const (
	// MostPrompts is the longest trial that fits in 4 GB, and largestStudy the most requests of all its windows.
	MostPrompts  = 2_000_000
	largestStudy = 20_000_000
	// longestBench is for made-up prompts, which keep no rows, in a run that fits no model to its records.
	longestBench = 10_000_000
	mostTrials   = 10_000
	highestRate  = 1_000_000
	longestTrial = 30 * 24 * time.Hour
)

// problems gathers everything that is wrong, so that one run names it all, but no more than can be read.
type problems []error

func (p *problems) need(ok bool, format string, args ...any) {
	if !ok && len(*p) < 20 {
		*p = append(*p, fmt.Errorf(format, args...))
	}
}

// Check names every setting that is out of range, or that the kind cannot take.
func (p *Spec) Check() error {
	var found problems
	need, load, protocol := found.need, &p.Load, &p.Protocol
	p.checkSize(&found)
	p.checkGoal(&found)
	if err := CheckObjectives(p.Workload, p.Strictest()); err != nil {
		found = append(found, err)
	}
	p.checkSessions(&found)
	p.checkClasses(&found)
	p.checkUsers(&found)
	for _, arm := range p.Arms {
		need(strings.TrimSpace(arm.Name) != "" && len(arm.Name) <= 100, "an arm's name must have 1 to 100 characters")
	}
	need(p.Kind.Steady() || len(p.Arms) <= 1 && len(load.Rates) <= 1, "%s takes one arm and one rate; for more, use sweep", p.Kind)
	need(load.Runs >= 1 && load.Runs <= 1000, "--runs must be from 1 to 1000, not %d", load.Runs)
	need(p.Kind.Grid() || load.Runs == 1, "%s makes one run; for repeats, use sweep", p.Kind)
	for name, count := range map[string]*int{"warm-up": protocol.WarmupPrompts, "refill": protocol.RefillPrompts, "tail": protocol.TailPrompts} {
		need(count == nil || *count >= 0 && *count <= MostPrompts, "the number of %s prompts must be from 0 to %d", name, MostPrompts)
	}
	need(load.Burstiness > 0, "--burstiness must be above 0, not %v", load.Burstiness)
	need(load.MaxConcurrency >= 0, "--max-concurrency must be at least 1, not %d", load.MaxConcurrency)
	need(load.ProbeRate >= 0 && load.ProbeRate <= highestRate, "--probe-request-rate must be from 0 to %d, not %v", highestRate, load.ProbeRate)
	need(load.RequestTimeout > 0, "--request-timeout must be above 0")
	need(load.Path == "" || strings.HasPrefix(load.Path, "/") && !strings.ContainsAny(load.Path, "# "),
		"--endpoint must be a path such as /v1/completions, not %q", load.Path)
	need(load.Routing == "random" || load.Routing == "round-robin" || load.Routing == PerTurn, "--routing must be random or round-robin, or per-turn for sessions, not %q", load.Routing)
	need(slices.Contains([]string{"auto", "require", "off"}, protocol.Flush), "--flush must be auto, require or off, not %q", protocol.Flush)
	need(!p.Kind.Staged() || protocol.Flush != "off", "carryover compares runs with and without a flush, so it cannot take --flush off")
	need(protocol.MaxLag >= 0, "--max-lag must be above 0")
	need(p.Attainment > 0 && p.Attainment <= 1, "--attainment must be above 0 and at most 1, not %v", p.Attainment)
	if ramp := load.Ramp; ramp != nil {
		need(p.Kind.Verbatim() && len(load.Rates) == 0, "a ramp replaces the rate of bench; leave --request-rate out")
		need(ramp.Strategy == "linear" || ramp.Strategy == "exponential", "--ramp-up-strategy must be linear or exponential, not %q", ramp.Strategy)
		need(ramp.StartRPS > 0 && ramp.StartRPS <= ramp.EndRPS && !math.IsInf(ramp.EndRPS, 1),
			"a ramp needs --ramp-up-start-rps above 0 and --ramp-up-end-rps at least as high")
	}
	return errors.Join(found...)
}

// checkSize holds a study to what can end, and fit in memory.
func (p *Spec) checkSize(found *problems) {
	need, load, protocol := found.need, &p.Load, &p.Protocol
	window, most := cmp.Or(load.NumPrompts, DefaultWindow), MostPrompts
	if p.Kind.Verbatim() && p.Workload.Path == "" && !p.HasSessions() && len(p.Classes) == 0 {
		most = longestBench
	}
	need(window > 0 && window <= most, "--num-prompts must be from 1 to %d, not %d", most, window)
	requests := window + givenOr(protocol.RefillPrompts, 0) + givenOr(protocol.TailPrompts, 0)
	for _, rate := range load.Rates[:min(len(load.Rates), mostTrials)] {
		need(rate > 0, "a rate must be above 0 requests a second, not %v", rate)
		need(!rate.IsInf() || !p.Kind.Steady(), "a sweep's rates must be finite; for an unbounded rate, use bench")
		need(p.Goal.MaxRate == 0 || float64(rate) <= p.Goal.MaxRate, "the rate %v is above --max-rate %v", rate, p.Goal.MaxRate)
		need(rate <= highestRate || rate.IsInf() || !p.Kind.Steady(), "a rate must be at most %d requests a second, not %g", highestRate, float64(rate))
		need(!(rate > 0) || float64(requests)/float64(rate) <= longestTrial.Seconds(),
			"%d requests at %g a second would take longer than the limit of 30 days; raise the rate", requests, float64(rate))
	}
	trials := len(p.Arms) * max(len(load.Levels()), 1) * load.Runs
	need(trials <= mostTrials, "the arms, rates and runs make %d trials, and the limit is %d", trials, mostTrials)
	need(trials > mostTrials || window > most || trials*window <= largestStudy,
		"%d trials of %d requests are more than the limit of %d requests in one folder", trials, window, largestStudy)
	need(window > most || requests <= most, "a trial's lead-in, window and tail make %d requests, and the limit is %d", requests, most)
}

func (p *Spec) checkGoal(found *problems) {
	need, goal := found.need, p.Goal
	need(goal.MaxRate >= 0 && goal.MaxRate <= highestRate, "--max-rate must be above 0 and at most %d, not %v", highestRate, goal.MaxRate)
	if p.Kind.Steered() {
		need(goal.Precision >= 0.001 && goal.Precision < 1, "--precision must be at least 0.1%% and below 100%%, not %g%%", 100*goal.Precision)
		need(goal.MaxRequests >= 50 && goal.MaxRequests <= MostPrompts, "--num-prompts must be from 50 to %d for a capacity, not %d", MostPrompts, goal.MaxRequests)
		need(p.Load.MaxConcurrency == 0, "a capacity is that of an open loop, so it cannot take --max-concurrency; --max-rate bounds the load")
		need(p.Attainment < 1, "no run can show that every request is good; give --attainment below 1, such as 0.99")
	}
}

// CheckObjectives refuses those that the workload's API gives no time for.
func CheckObjectives(w loadcore.Workload, o stats.Objectives) error {
	route := workload.API(w)
	if o.E2EL = nil; route.Streams() || o.Empty() {
		return nil
	}
	return fmt.Errorf("%s answers without a stream, so it cannot be judged by %s; give only an e2el objective, such as --goodput e2el:200",
		route.Path, strings.ReplaceAll(o.String(), " ", " or "))
}
