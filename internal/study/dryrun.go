package study

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// DryRun writes every step that Run would take. It sends nothing and stores nothing.
func DryRun(w io.Writer, request Request, options Options) error {
	r, err := resolve(request, options)
	if err != nil {
		return err
	}
	defer r.prompts.Close()
	var attempts []result.Attempt
	if r.frozen {
		attempts = r.stored.Attempts
	}
	r.settleWindow()
	h, err := r.startingHistory(attempts)
	if err != nil {
		return err
	}
	var text strings.Builder
	line := func(format string, args ...any) { text.WriteString(plain.Line(fmt.Sprintf(format, args...)) + "\n") }
	line("Dry run: nothing is sent and nothing is stored.")
	line("")
	for _, class := range r.plan.Mix() {
		shown, err := jsonio.Marshal(class.Workload)
		if err != nil {
			return err
		}
		if class.Name != "" {
			line("class       %s, %.4g%% of the arrivals", class.Name, 100*class.Share)
		}
		line("workload    %s", shown)
		line("objectives  %s, met by %g%% of offered requests", cmp.Or(class.Objectives.String(), "none"), 100*r.plan.Attainment)
	}
	line("agents      %d local, %d remote", len(options.LocalAgents), options.RemoteAgents)
	line("folder      %s", options.Dir)
	line("")
	line("Before the trials")
	for _, arm := range h.due {
		if r.plan.Kind.Launched() {
			line("  %s: in its turn, start %s", arm, options.Launcher.Command(arm, r.plan.Arm(arm).Endpoints[0]))
			continue
		}
		line("  %s: identify %s and send one preflight request to %s", arm, strings.Join(r.plan.Arm(arm).Endpoints, ", "), r.plan.Load.Path)
		if !r.frozen && h.needsBurst() {
			line("  %s: send growing bursts, to size the warm-up and the lead-in", arm)
		}
	}
	line("")
	warm := map[bool]string{true: " warm up at its rate; drain;"}[r.plan.Kind.Grid()]
	line("Each trial: check readiness and identity; time the idle engine;%s %s;", warm, map[string]string{
		"auto": "flush if there is a route", "require": "flush", "off": "leave the cache as it is",
	}[r.plan.Protocol.Flush])
	line("send a lead-in, the measured window and a tail; time the idle engine again.")
	line("")
	switch goal := r.plan.Goal; {
	case r.plan.Kind.Launched():
		line("Measure each setting's capacity roughly, start those that could be the best again for a closer look,")
		line("and then the winner, to measure it on fresh traffic to within %g%%. Some trials overload the engine on purpose.", 100*goal.Precision)
		line("The times below are for measuring every setting in full, which a tune seldom needs. They leave out the engine's starts.")
		listPrices(&text, h, request.Guess)
	case r.plan.Kind.Steered():
		line("Raise each arm's rate until it falls behind, then measure near its knee until the interval is within %g%%,", 100*goal.Precision)
		if goal.MaxRate > 0 {
			line("or %d requests are measured. It may be overloaded on purpose, but never above %g/s.", goal.MaxRequests, goal.MaxRate)
		} else {
			line("or %d requests are measured. Overload it once or more on purpose; --max-rate sets a limit.", goal.MaxRequests)
		}
		listPrices(&text, h, request.Guess)
	case len(r.plan.Load.Levels()) == 0:
		line("Search each arm for its knee, as capacity does but roughly, then run one shuffled grid")
		line("around the knees: %d runs of each rate, %d requests in each window.", r.plan.Load.Runs, r.plan.Load.NumPrompts)
		listPrices(&text, h, request.Guess)
	default:
		if request.Guess.Throughput > 0 || len(r.plan.Load.Users) > 0 && request.Guess.Latency > 0 {
			price(r.plan, request.Guess)
		}
		listTrials(&text, &r.plan.Protocol, h.pending())
	}
	_, err = io.WriteString(w, text.String())
	return err
}

// listPrices gives the time for the guessed engine, or for several if there is no guess.
func listPrices(w io.Writer, h history, guess spec.Sizing) {
	throughputs := []float64{guess.Throughput}
	if guess.Throughput == 0 {
		throughputs = []float64{1, 5, 25, 100}
		defer fmt.Fprintln(w, "--mu RATE and --latency TIME give the time for your engine.")
	}
	fmt.Fprintln(w)
	for _, guess.Throughput = range throughputs {
		took, budget := price(h.draft(), guess), cmp.Or(h.budget, math.MaxInt64)
		fmt.Fprintf(w, "If an engine serves %g requests/s when saturated: about %s, and at most %s.\n",
			guess.Throughput, plain.Roughly(min(took.Likely, budget).Seconds()), plain.Roughly(min(took.Most, budget).Seconds()))
	}
}

func listTrials(w io.Writer, protocol *spec.Protocol, trials []*trial) {
	sized := len(protocol.Sizing) > 0
	count := func(given *int, n int) string {
		if given == nil && !sized && trials[0].Users == 0 {
			return "to size"
		}
		return fmt.Sprint(n)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "trial\tarm\trate\trun\twarm-up\tflush\tlead-in\twindow\ttail")
	for i, t := range trials {
		load, window := t.Rate.String()+"/s", fmt.Sprintf("%d in %.4g s", t.window, float64(t.window)/float64(t.Rate))
		if t.Users > 0 {
			load, window = t.Level().String(), fmt.Sprint(t.window)
		}
		fmt.Fprintf(table, "%d\t%s\t%s\t%d\t%s\t%s\t%s\t%s\t%s\n", i+1, plain.Line(t.Arm), load, t.Run,
			count(protocol.WarmupPrompts, t.phases.Warmup), protocol.Flush, count(protocol.RefillPrompts, t.phases.LeadIn),
			window, count(protocol.TailPrompts, t.phases.Tail))
	}
	table.Flush()
	caveat := ""
	if !sized {
		caveat = ", if the engines keep up with every rate; --mu RATE and --latency TIME give the time for yours"
	}
	if !sized && len(trials) > 0 && trials[0].Users > 0 {
		caveat = ", and about 30 times a request's latency for each; --latency TIME gives the time for your engine"
	}
	fmt.Fprintf(w, "\n%d trials in about %v%s.\n", len(trials), totalTime(trials).Round(time.Second), caveat)
}
