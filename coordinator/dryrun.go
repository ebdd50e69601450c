package coordinator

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
	"github.com/loadline/loadline/internal/sizing"
	"github.com/loadline/loadline/internal/spec"
)

// DryRun writes every step that Sweep would take. It sends nothing and stores nothing.
func DryRun(w io.Writer, e Experiment, o Options) error {
	s, err := newSession(spec.Sweep, e, o)
	if err != nil {
		return err
	}
	defer s.prompts.Close()
	var attempts []result.Attempt
	if s.frozen {
		attempts = s.stored.Attempts
	}
	arms, err := s.dueArms(attempts)
	if err != nil {
		return err
	}
	s.plan.Load.NumPrompts = cmp.Or(s.plan.Load.NumPrompts, s.defaultWindow())

	var text strings.Builder
	line := func(format string, args ...any) { text.WriteString(plain.Line(fmt.Sprintf(format, args...)) + "\n") }
	line("Dry run: nothing is sent and nothing is stored.")
	line("")
	shown, err := jsonio.Marshal(s.plan.Workload)
	if err != nil {
		return err
	}
	line("workload    %s", shown)
	line("objectives  %s, met by %g%% of offered requests", cmp.Or(s.plan.Objectives.String(), "none"), 100*s.plan.Attainment)
	line("agents      %d local, %d remote", len(o.LocalAgents), o.RemoteAgents)
	line("folder      %s", o.Dir)
	line("")
	line("Before the trials")
	for _, arm := range arms {
		line("  %s: identify %s and send one preflight request to %s", arm.Name, strings.Join(arm.Endpoints, ", "), s.plan.Load.Path)
		if !s.frozen && s.needsBurst() {
			line("  %s: send growing bursts, to size the warm-up and the lead-in", arm.Name)
		}
	}
	line("")
	line("Each trial: check readiness; warm up at its rate; drain; %s;", map[string]string{
		"auto": "flush if there is a route", "require": "flush", "off": "leave the cache as it is",
	}[s.plan.Protocol.Flush])
	line("send a lead-in, the measured window and a tail.")
	line("")
	if len(s.plan.Load.Rates) == 0 {
		line("Search each arm for its knee (grow, bracket, refine), then run one shuffled grid")
		line("around the knees: %d runs of each rate, %d requests in each window.", s.plan.Load.Runs, s.plan.Load.NumPrompts)
	} else {
		s.listTrials(&text, s.pending(attempts))
	}
	_, err = io.WriteString(w, text.String())
	return err
}

func (s *session) listTrials(w io.Writer, trials []result.Trial) {
	protocol := &s.plan.Protocol
	sized := len(protocol.Sizing) > 0
	count := func(given *int, n int) string {
		if given == nil && !sized {
			return "to size"
		}
		return fmt.Sprint(n)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "trial\tarm\trate\trun\twarm-up\tflush\tlead-in\twindow\ttail")
	var total time.Duration
	for i, trial := range trials {
		rate, window := float64(trial.Rate), s.plan.Load.NumPrompts
		phases := sizing.Counts(s.plan, rate)
		total += sizing.TrialTime(s.plan, trial.Arm, rate, window)
		fmt.Fprintf(table, "%d\t%s\t%v/s\t%d\t%s\t%s\t%s\t%d in %.4g s\t%s\n", i+1, plain.Line(trial.Arm), trial.Rate, trial.Run,
			count(protocol.WarmupPrompts, phases.Warmup), protocol.Flush, count(protocol.RefillPrompts, phases.LeadIn),
			window, float64(window)/rate, count(protocol.TailPrompts, phases.Tail))
	}
	table.Flush()
	caveat := ""
	if !sized {
		caveat = ", if the engines keep up with every rate"
	}
	fmt.Fprintf(w, "\n%d trials in about %v%s.\n", len(trials), total.Round(time.Second), caveat)
}
