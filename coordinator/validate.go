package coordinator

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/spec"
)

// mostPrompts keeps a mistyped count from exhausting memory.
const mostPrompts = 20_000_000

func validate(plan *spec.Spec, options *Options) error {
	var problems []error
	need := func(ok bool, format string, args ...any) {
		if !ok {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	load, protocol := &plan.Load, &plan.Protocol
	for _, rate := range load.Rates {
		need(rate > 0, "a rate must be above 0 requests a second, not %v", rate)
		need(!rate.IsInf() || !plan.Kind.Steady(), "a sweep's rates must be finite; for an unbounded rate, use bench")
	}
	for _, arm := range plan.Arms {
		need(strings.TrimSpace(arm.Name) != "" && len(arm.Name) <= 100, "an arm's name must have 1 to 100 characters")
	}
	need(plan.Kind.Steady() || len(plan.Arms) <= 1 && len(load.Rates) <= 1, "%s takes one arm and one rate; for more, use sweep", plan.Kind)
	need(load.Runs >= 1 && load.Runs <= 1000, "--runs must be from 1 to 1000, not %d", load.Runs)
	need(plan.Kind != spec.Bench || load.Runs == 1, "bench makes one run; for repeats, use sweep")
	need(load.NumPrompts >= 0 && load.NumPrompts <= mostPrompts, "--num-prompts must be from 1 to %d, not %d", mostPrompts, load.NumPrompts)
	for name, count := range map[string]*int{"warm-up": protocol.WarmupPrompts, "refill": protocol.RefillPrompts, "tail": protocol.TailPrompts} {
		need(count == nil || *count >= 0 && *count <= mostPrompts, "the number of %s prompts must be from 0 to %d", name, mostPrompts)
	}
	need(load.Burstiness > 0, "--burstiness must be above 0, not %v", load.Burstiness)
	need(load.MaxConcurrency >= 0, "--max-concurrency must be at least 1, not %d", load.MaxConcurrency)
	need(load.ProbeRate >= 0 && !math.IsInf(load.ProbeRate, 1), "--probe-request-rate must be 0 or more, not %v", load.ProbeRate)
	need(load.RequestTimeout > 0, "--request-timeout must be above 0")
	need(load.Path == "" || strings.HasPrefix(load.Path, "/") && !strings.ContainsAny(load.Path, "?# "),
		"--endpoint must be a path such as /v1/completions, not %q", load.Path)
	need(load.Routing == "random" || load.Routing == "round-robin", "--routing must be random or round-robin, not %q", load.Routing)
	need(slices.Contains([]string{"auto", "require", "off"}, protocol.Flush), "--flush must be auto, require or off, not %q", protocol.Flush)
	need(protocol.MaxLag >= 0, "--max-lag must be above 0")
	need(plan.Attainment > 0 && plan.Attainment <= 1, "--attainment must be above 0 and at most 1, not %v", plan.Attainment)
	if ramp := load.Ramp; ramp != nil {
		need(plan.Kind.Verbatim() && len(load.Rates) == 0, "a ramp replaces the rate of bench; leave --request-rate out")
		need(ramp.Strategy == "linear" || ramp.Strategy == "exponential", "--ramp-up-strategy must be linear or exponential, not %q", ramp.Strategy)
		need(ramp.StartRPS > 0 && ramp.StartRPS <= ramp.EndRPS && !math.IsInf(ramp.EndRPS, 1),
			"a ramp needs --ramp-up-start-rps above 0 and --ramp-up-end-rps at least as high")
	}
	need(options.Retries >= 0 && options.TimeBudget >= 0 && options.RemoteAgents >= 0, "--retries, --time-budget and --agents cannot be negative")
	need((options.RemoteAgents > 0) == (options.Listen != ""), "--listen ADDR and --agents N go together")
	return errors.Join(problems...)
}
