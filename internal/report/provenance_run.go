package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

func (f facts) workload() []page.Fact {
	w := f.Plan.Workload
	length := func(tokens int, ratio float64, what string) string {
		return when(tokens > 0, strconv.Itoa(tokens)+when(ratio > 0, " ± "+target(ratio))+what)
	}
	var digests []string
	for _, t := range trials(f.Report) {
		digests = distinct(digests, t.WorkloadSHA256)
	}
	return slices.Concat(
		[]page.Fact{fact("dataset", join(" ", w.Dataset, w.Path, when(w.Chat, "as chat"), when(w.TokenIDs, "as token ids")))},
		known(
			fact("tokens", join(", ", length(w.InputLen, w.InputRangeRatio, " in"), length(w.OutputLen, w.OutputRangeRatio, " out"),
				length(w.PrefixLen, 0, " of shared prefix"), when(w.NumPrefixes > 0, strconv.Itoa(w.NumPrefixes)+" prefixes"),
				when(w.IgnoreEOS && !slices.Contains(f.Plan.Fit.Omit, "ignore_eos"), "EOS ignored"))),
			fact("seed", strconv.FormatInt(w.Seed, 10)), fact("fields", w.Fields),
			fact("adapters", plain.Some(w.LoRAModules, 8)), fact("left out", strings.Join(f.Plan.Fit.Omit, ", "))),
		minor(fact("file digest", w.FileSHA256), fact("route", f.Plan.Load.Path), fact("digest", when(len(digests) == 1, strings.Join(digests, "")))),
	)
}

func (f facts) load() []page.Fact {
	l := f.Plan.Load
	var rates []string
	for _, rate := range l.Rates {
		rates = append(rates, rateText(rate))
	}
	arrivals := "Gamma, burstiness " + l.Burstiness.String()
	switch {
	case l.SelfTimed:
		arrivals = "the trace's own"
	case f.Plan.Workload.Dataset == "trace":
		arrivals = "the trace's, scaled to the rate"
	case len(l.Rates) == 1 && l.Rates[0].IsInf():
		arrivals = "all at once"
	case l.Burstiness == 1:
		arrivals = "Poisson"
	case l.Burstiness.IsInf():
		arrivals = "even"
	}
	if l.Ramp != nil {
		arrivals += fmt.Sprintf(", %s ramp from %v to %v req/s", l.Ramp.Strategy, l.Ramp.StartRPS, l.Ramp.EndRPS)
	}
	replicated := slices.ContainsFunc(f.Plan.Arms, func(arm spec.Arm) bool { return len(arm.Endpoints) > 1 })
	return slices.Concat(
		[]page.Fact{fact("rates", suffixed(strings.Join(rates, ", "), " req/s"+when(f.Plan.Protocol.Searched, ", chosen by search")))},
		known(
			fact("size", when(l.NumPrompts > 0, when(f.Kind.Steady(), plain.Count(l.Runs, "run")+" of ")+plain.Count(l.NumPrompts, "request"))),
			fact("arrivals", arrivals),
			fact("concurrency", when(l.MaxConcurrency > 0, fmt.Sprintf("at most %d, divided among the agents", l.MaxConcurrency))),
			fact("routing", when(replicated, l.Routing)),
			fact("probes", when(l.ProbeRate > 0, fmt.Sprint(l.ProbeRate, " a second")))),
		minor(fact("concurrency", when(l.MaxConcurrency == 0, "no cap")), fact("timeout", when(l.RequestTimeout > 0, l.RequestTimeout.String()))),
	)
}

func (f facts) protocol() []page.Fact {
	var warmup, leadIn, tail []float64
	for _, t := range trials(f.Report) {
		warmup, leadIn, tail = append(warmup, float64(t.WarmupRequests)), append(leadIn, float64(t.LeadInRequests)), append(tail, float64(t.TailRequests))
	}
	sweep := f.Kind.Steady()
	replies := func(c result.Cache) (texts []string) {
		for _, reply := range c.Replies {
			texts = append(texts, join(" ", reply.Request, "→", strconv.Itoa(reply.Status), brief(reply.Body, 100)))
		}
		return texts
	}
	canaries := func(c result.Cache) (texts []string) {
		for _, canary := range c.Canaries {
			texts = append(texts, fmt.Sprintf("%d tokens cached before, %d after", canary.CachedBefore, canary.CachedAfter))
		}
		return texts
	}
	return slices.Concat(
		known(
			fact("order", when(sweep, fmt.Sprintf("shuffled, seed %d", f.Plan.Protocol.OrderSeed))),
			fact("unscored requests", join(", ", suffixed(extent(warmup, whole), " warm-up"),
				when(sweep, suffixed(extent(leadIn, whole), " lead-in")), when(sweep, suffixed(extent(tail, whole), " tail")))),
			fact("flush", f.Plan.Protocol.Flush)),
		f.evidence("cache", func(c result.Cache) []string { return distinct(nil, string(c.State)) }),
		known(f.evidence("flush replies", replies)...),
		minor(f.evidence("canaries", canaries)...),
	)
}

// evidence counts what say makes of each attempt's flush: for all arms together, unless they differ in kind.
func (f facts) evidence(name string, say func(result.Cache) []string) []page.Fact {
	all, byArm := tally{}, map[string]tally{}
	for _, arm := range f.Plan.Arms {
		byArm[arm.Name] = tally{}
	}
	for _, t := range attempts(f.Report) {
		for _, text := range say(t.Cache) {
			if own := byArm[t.Arm]; own != nil {
				all[text]++
				own[text]++
			}
		}
	}
	if !slices.ContainsFunc(f.Plan.Arms, func(arm spec.Arm) bool { return len(byArm[arm.Name]) != len(all) }) {
		return []page.Fact{fact(name, all.String())}
	}
	return f.byArm(name, func(arm spec.Arm) string { return byArm[arm.Name].String() })
}

func (f facts) results() []page.Fact {
	var counted int
	var worst *analysis.Trial
	var bound time.Duration
	for _, t := range trials(f.Report) {
		if t.State != result.Measured {
			continue
		}
		counted++
		if t.ClientDelay != nil && (worst == nil || t.ClientDelay.P99 > worst.ClientDelay.P99) {
			worst = t
		}
		for _, part := range t.Agents {
			bound = max(bound, part.Agent.Clock.Bound)
		}
	}
	delay, objectives := "", objectivesText(f.Objectives)
	if worst != nil {
		delay = fmt.Sprintf("%s ms at worst (limit %s)", p99(worst.ClientDelay), figure(worst.MaxLag))
	}
	if objectives == "" {
		objectives = "none"
	}
	denominator := "the steady-state window"
	if !f.Kind.Steady() {
		denominator = "the time until the last request ends"
	}
	aside := len(attempts(f.Report)) - counted - len(f.Search)
	return slices.Concat(
		minor(fact("objectives", objectives)),
		known(
			fact("first scored under", when(f.Plan.Objectives.String() != f.Objectives.String(), objectivesText(f.Plan.Objectives))),
			fact("attainment target", when(f.Kind.Steady(), target(f.Attainment))),
			fact("rates divide by", denominator),
			fact("attempts", join(", ", strconv.Itoa(counted)+" counted", when(aside > 0, strconv.Itoa(aside)+" set aside"),
				when(len(f.Search) > 0, strconv.Itoa(len(f.Search))+" for the search"))),
			fact("p99 client delay", delay)),
		minor(fact("clock bound", when(bound > 0, millis(bound)+" ms at worst"))),
	)
}
