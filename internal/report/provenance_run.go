package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/spec"
)

func datasetText(w loadcore.Workload) string {
	return join(" ", w.Dataset, w.Path, when(w.Chat, "as chat"), when(w.TokenIDs, "as token ids"))
}

func (f *facts) lengthTexts(w loadcore.Workload) []string {
	length := func(tokens int, ratio float64, what string) string {
		if w.RangeStyle == "inferencex" && ratio > 0 {
			return when(ratio < 1, target(ratio)+" to 100% of ") + strconv.Itoa(tokens) + what
		}
		return when(tokens > 0, strconv.Itoa(tokens)+when(ratio > 0, " ± "+target(ratio))+what)
	}
	return []string{length(w.InputLen, w.InputRangeRatio, " in"), length(w.OutputLen, w.OutputRangeRatio, " out"),
		length(w.PrefixLen, 0, " of shared prefix"), length(w.NumPrefixes, 0, " prefixes"),
		when(w.IgnoreEOS && !slices.Contains(f.plan.Fit.Omit, workload.API(w).ForcingField()), "EOS ignored")}
}

func (f *facts) workload() {
	w := f.plan.Workload
	digests := distinct(nil, collect(trials(f.Report), func(t *analysis.Trial) string { return t.WorkloadSHA256 })...)
	f.want("dataset", datasetText(w))
	f.add("tokens", f.lengthTexts(w)...)
	f.classFacts()
	f.add("sessions", suffixed(w.Turns, " turns"), when(w.ThinkTime != "", "thinking "+w.ThinkTime), when(w.MaxThinkTime != "", "pauses of at most "+w.MaxThinkTime),
		when(f.plan.Load.SessionHeader != "", "named in "+f.plan.Load.SessionHeader), when(f.plan.Load.SessionTokenHeader != "", "returning "+f.plan.Load.SessionTokenHeader))
	f.add("requests hold", workload.Shape(w))
	f.add("media digest", w.Media.SHA256)
	f.add("seed", strconv.FormatInt(w.Seed, 10))
	f.add("fields", w.Fields)
	f.add("adapters", plain.Some(w.LoRAModules, 8))
	f.add("left out", f.plan.Fit.Omit...)
	f.add("file digest", w.FileSHA256)
	f.add("route", f.plan.Load.Path)
	if len(digests) == 1 {
		f.add("digest", digests...)
	}
}

func (f *facts) load() {
	l := f.plan.Load
	arrivals := "Gamma, burstiness " + l.Burstiness.String()
	switch {
	case len(l.Users) > 0:
		arrivals = "closed loop, with a staggered start"
	case l.SelfTimed:
		arrivals = "the trace's own"
	case workload.Timed(f.plan.Workload):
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
	f.add("users", collect(l.Users, strconv.Itoa)...)
	f.add("rates", suffixed(join(", ", collect(l.Rates, rateText)...), " "+loadUnit(f.Report)), when(f.plan.Protocol.Searched, "chosen by search"))
	f.add("size", when(l.NumPrompts > 0, when(f.plan.Kind.Grid(), plain.Count(l.Runs, "run")+" of ")+when(len(l.Users) > 0, "10 requests a user, and at least ")+plain.Count(l.NumPrompts, strings.TrimSuffix(counted(f.Report), "s"))))
	f.add("arrivals", arrivals)
	f.add("concurrency", cmp.Or(when(l.MaxConcurrency == 0, "no cap"), fmt.Sprintf("at most %d, divided among the agents", l.MaxConcurrency)))
	f.add("routing", when(slices.ContainsFunc(f.plan.Arms, func(arm spec.Arm) bool { return len(arm.Endpoints) > 1 }), l.Routing))
	f.add("probes", when(l.ProbeRate > 0, fmt.Sprint(l.ProbeRate, " a second")))
	f.add("timeout", when(l.RequestTimeout > 0, l.RequestTimeout.String()))
}

func (f *facts) protocol() {
	var warmup, leadIn, tail []float64
	for _, t := range trials(f.Report) {
		warmup, leadIn, tail = append(warmup, float64(t.WarmupRequests)), append(leadIn, float64(t.LeadInRequests)), append(tail, float64(t.TailRequests))
	}
	f.add("order", when(f.plan.Kind.Grid(), fmt.Sprintf("shuffled, seed %d", f.plan.Protocol.OrderSeed)))
	f.add("unscored requests", suffixed(extent(warmup, whole), " warm-up"),
		when(f.plan.Kind.Steady() && len(tail) > 0, extent(leadIn, whole)+" lead-in, "+extent(tail, whole)+" tail"))
	f.add("flush", f.plan.Protocol.Flush)

	// evidence counts what say makes of each attempt's flush.
	evidence := func(name string, say func(result.Cache) []string) {
		f.byArm(f.add, name, func(arm spec.Arm) string {
			var texts []string
			for _, t := range attempts(f.Report) {
				if t.Arm == arm.Name {
					texts = append(texts, say(t.Cache)...)
				}
			}
			return tally(texts)
		})
	}
	evidence("cache", func(c result.Cache) []string { return distinct(nil, string(c.State)) })
	evidence("cache, not verified", func(c result.Cache) []string { return distinct(nil, c.Advice) })
	evidence("flush replies", func(c result.Cache) []string {
		return collect(c.Replies, func(r result.Reply) string {
			return join(" ", r.Request, "→", strconv.Itoa(r.Status), brief(r.Body, 100))
		})
	})
	evidence("canaries", func(c result.Cache) []string {
		return collect(c.Canaries, func(c result.Canary) string {
			return fmt.Sprintf("%d tokens cached before, %d after", c.CachedBefore, c.CachedAfter)
		})
	})
}

func (f *facts) results() {
	r := f.Report
	counted, delay, limit, bound := 0, -1.0, 0.0, time.Duration(0)
	for _, t := range trials(r) {
		if t.State != result.Measured {
			continue
		}
		if counted++; t.ClientDelay != nil && t.ClientDelay.P99 > delay {
			delay, limit = t.ClientDelay.P99, t.MaxLag
		}
		for _, part := range t.Agents {
			bound = max(bound, part.Agent.Clock.Bound)
		}
	}
	aside := len(attempts(r)) - counted - len(r.Search)
	f.add("objectives", cmp.Or(goodText(r), "none"))
	f.add("first scored under", when(plannedText(f.plan) != scoringText(r), cmp.Or(when(len(r.Classes) > 0, plannedText(f.plan)), objectivesText(f.plan.Objectives))))
	f.add("attainment target", when(r.Kind.Steady(), target(r.Attainment)))
	f.add("rates divide by", cmp.Or(when(r.Kind.Steady(), "the steady-state window"), "the time until the last request ends"))
	f.add("attempts", strconv.Itoa(counted)+" counted", when(aside > 0, strconv.Itoa(aside)+" set aside"),
		when(len(r.Search) > 0, strconv.Itoa(len(r.Search))+" for the search"))
	f.add("p99 client delay", when(delay >= 0, fmt.Sprintf("%s ms at worst (limit %s)", Figure(delay), Figure(limit))))
	f.add("clock bound", when(bound > 0, Figure(millis(bound))+" ms at worst"))
}
