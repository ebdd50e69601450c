package study

import (
	"cmp"
	"fmt"
	"io"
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
	shown, err := jsonio.Marshal(r.plan.Workload)
	if err != nil {
		return err
	}
	var text strings.Builder
	line := func(format string, args ...any) { text.WriteString(plain.Line(fmt.Sprintf(format, args...)) + "\n") }
	line("Dry run: nothing is sent and nothing is stored.")
	line("")
	line("workload    %s", shown)
	line("objectives  %s, met by %g%% of offered requests", cmp.Or(r.plan.Objectives.String(), "none"), 100*r.plan.Attainment)
	line("agents      %d local, %d remote", len(options.LocalAgents), options.RemoteAgents)
	line("folder      %s", options.Dir)
	line("")
	line("Before the trials")
	for _, arm := range h.due {
		line("  %s: identify %s and send one preflight request to %s", arm, strings.Join(r.plan.Arm(arm).Endpoints, ", "), r.plan.Load.Path)
		if !r.frozen && h.needsBurst() {
			line("  %s: send growing bursts, to size the warm-up and the lead-in", arm)
		}
	}
	line("")
	line("Each trial: check readiness; warm up at its rate; drain; %s;", map[string]string{
		"auto": "flush if there is a route", "require": "flush", "off": "leave the cache as it is",
	}[r.plan.Protocol.Flush])
	line("send a lead-in, the measured window and a tail.")
	line("")
	if len(r.plan.Load.Rates) == 0 {
		line("Search each arm for its knee (grow, bracket, refine), then run one shuffled grid")
		line("around the knees: %d runs of each rate, %d requests in each window.", r.plan.Load.Runs, r.plan.Load.NumPrompts)
	} else {
		listTrials(&text, &r.plan.Protocol, h.pending())
	}
	_, err = io.WriteString(w, text.String())
	return err
}

func listTrials(w io.Writer, protocol *spec.Protocol, trials []*trial) {
	sized := len(protocol.Sizing) > 0
	count := func(given *int, n int) string {
		if given == nil && !sized {
			return "to size"
		}
		return fmt.Sprint(n)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "trial\tarm\trate\trun\twarm-up\tflush\tlead-in\twindow\ttail")
	for i, t := range trials {
		fmt.Fprintf(table, "%d\t%s\t%v/s\t%d\t%s\t%s\t%s\t%d in %.4g s\t%s\n", i+1, plain.Line(t.Arm), t.Rate, t.Run,
			count(protocol.WarmupPrompts, t.phases.Warmup), protocol.Flush, count(protocol.RefillPrompts, t.phases.LeadIn),
			t.window, float64(t.window)/float64(t.Rate), count(protocol.TailPrompts, t.phases.Tail))
	}
	table.Flush()
	caveat := ""
	if !sized {
		caveat = ", if the engines keep up with every rate"
	}
	fmt.Fprintf(w, "\n%d trials in about %v%s.\n", len(trials), totalTime(trials).Round(time.Second), caveat)
}
