package capacity

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/loadline/loadline/stats"
)

// Goal defines the capacity that is sought.
type Goal struct {
	Objectives stats.Objectives
	// Classes, for a mix, has the objectives of each in their place.
	Classes []stats.Objectives
	// Attainment is the share of requests that must be good.
	Attainment float64
	// Burstiness is the shape of the Gamma gaps between arrivals. Zero means 1, which is Poisson.
	Burstiness float64
}

// Kind says how much of a Result is known.
type Kind string

// The kinds of result.
const (
	Unknown Kind = "unknown"  // nothing has been measured
	None    Kind = "none"     // too many requests miss even under the lightest load; Rate, Low and High are 0
	AtLeast Kind = "at_least" // no rate was too much for the engine; High is 0
	Bounded Kind = "bounded"
)

// Doubt is a reason to read an estimate with care. The interval already allows for it, as far as the trials can.
type Doubt string

// The doubts, gravest first.
const (
	Collapse      Doubt = "collapse"       // under backlog the engine serves less than it otherwise carries, so that bounds the capacity
	Crowding      Doubt = "crowding"       // the longer its queue, the less the engine serves
	Drift         Doubt = "drift"          // the engine's speed changed during the trials, by Result.Drift
	Extrapolated  Doubt = "extrapolated"   // few requests were sent at rates near the estimate
	FewEpisodes   Doubt = "few_episodes"   // the misses came in a few bursts that load does not explain, such as stalls
	Timeouts      Doubt = "timeouts"       // requests timed out in every overload, which hides the throughput under backlog
	BacklogUnseen Doubt = "backlog_unseen" // the engine was never overloaded, so it may collapse when it is
)

// Result is a capacity in requests a second, with its 95% interval.
type Result struct {
	Kind            Kind
	Rate, Low, High float64
	// Backlog is the throughput under backlog, which Rate never exceeds; 0 if there was none.
	Backlog float64
	// Drift is how much slower the engine became, as a share; negative if faster.
	Drift float64
	// Requests counts the measured requests: those of the trials' windows.
	Requests int
	Doubts   []Doubt
	// Binding lists the class of a mix that misses first, and then any that cannot be told from it.
	Binding []int
}

// Precision is half the interval's width as a share of the rate, and infinite unless the result is Bounded.
func (r Result) Precision() float64 {
	if r.Kind != Bounded {
		return math.Inf(1)
	}
	return (r.High - r.Low) / 2 / r.Rate
}

// Estimate reads the capacity off one arm's trials, given in the order in which they ran.
func Estimate(trials []Trial, goal Goal) Result {
	a, _ := assessAll(trials, goal)
	// So few requests could all be good by luck, at any rate.
	if math.Pow(goal.Attainment, float64(a.Requests)) > 0.05 && goal.Attainment < 1 {
		a.Low = 0
	}
	return a.Result
}

// assessment is a result with the workings that Next steers by.
type assessment struct {
	Result
	backlog backlog
	// capped says that the backlog's throughput is an end of the interval.
	capped bool
	slots  int
	// quiet is the requests, at rates up to about the estimate, that found the engine quiet.
	// They are counted only until some trial has clearly passed.
	quiet tally
	// knee is where the engine misses the target when it starts idle, whatever it serves under backlog.
	knee knee
}

func assess(trials []Trial, goal Goal) (a assessment) {
	trials = slices.DeleteFunc(slices.Clone(trials), func(t Trial) bool { return t.judged == 0 || !(t.rate > 0) || math.IsInf(t.rate, 1) })
	for i := range trials {
		a.Requests += trials[i].measured
	}
	if len(trials) == 0 {
		a.Kind = Unknown
		return a
	}
	// No finite run can show that every request is good.
	share := clamp(1-goal.Attainment, 1e-4, 0.99)
	top := topRate(trials)
	unstrained := keptUp(trials, top, share)
	trials = nearest(trials, goal.Attainment)
	if !anyCompleted(trials) {
		a.Kind = None
		return a
	}
	t := fit(trials)
	sizes := t.sizes(trials)
	a.slots = t.slots
	own := slices.DeleteFunc(slices.Clone(sizes), func(j job) bool { return j.aside })
	if len(own)*rarestClass < len(sizes) {
		a.Kind = unjudged(trials, share)
		return a
	}
	l := t.limits(goal.Objectives, own, share)
	// The twin needs more traffic to judge a small class as well.
	thinning := min(len(sizes)/len(own), 20)
	burstiness := cmp.Or(goal.Burstiness, 1)
	simulate := func(stalls stalling, most int) *steady {
		return t.simulate(sizes, stalls, min(max(10*len(sizes), 10_000)*thinning, most)+min(20*t.slots, most), thinning, burstiness, share, &l)
	}
	stalls := stallingOf(trials, min(top, 0.9/t.meanWork(sizes)))
	s := simulate(stalls, 200_000)
	a.backlog = t.findBacklog(trials, sizes, burstiness)
	if hopeless(trials, cmp.Or(a.backlog.rate, s.knee), share) {
		a.Kind = None
		return a
	}

	k := t.locate(trials, sizes, s, l, a.backlog, share)
	a.knee = k
	work := t.workOf(sizes)
	sampling := z95 * work.standardError() / work.mean // the sizes seen are only a sample of the workload
	unseen := math.Hypot(sampling, z95*k.twinError)
	a.Kind, a.Rate = Bounded, math.Exp(k.mid)
	below, above := math.Hypot(k.mid-k.low, unseen), math.Hypot(k.high-k.mid, unseen)
	var ifOftener float64
	if len(stalls.lengths) > 0 {
		least, most := stalls.bounds()
		ifOftener = math.Log(s.knee / simulate(most, 40_000).knee)
		below, above = math.Hypot(below, ifOftener), math.Hypot(above, math.Log(simulate(least, 40_000).knee/s.knee))
	}
	a.Low, a.High = a.Rate/math.Exp(below), a.Rate*math.Exp(above)
	a.High = min(a.High, max(a.Rate, swamped(trials)))
	switch {
	case a.backlog.rate > 0:
		a.capAtBacklog(s, sampling)
	case unstrained:
		a.Kind, a.Rate, a.Low, a.High = AtLeast, min(a.Rate, top), min(a.Low, top), 0
	}
	a.allowForDrift(t.drift(trials, a.Rate))
	if !anyPassed(trials, share) {
		a.quiet = quietBelow(trials, 1.15*a.Rate)
	}
	if a.quiet.mayExceed(share) {
		a.Low = 0 // nothing shows that any rate would pass
	}
	if a.Kind == Bounded && requestsNear(trials, a.Rate) < 100 {
		a.Doubts = append(a.Doubts, Extrapolated)
	}
	if a.Kind == Bounded && (k.bursty || stalls.few() && ifOftener > DefaultPrecision) {
		a.Doubts = append(a.Doubts, FewEpisodes)
	}
	if a.backlog.timedOut {
		a.Doubts = append(a.Doubts, Timeouts)
	} else if a.backlog.rate == 0 && top < 1.25*a.Rate {
		a.Doubts = append(a.Doubts, BacklogUnseen)
	}
	a.Rate, a.Low, a.High, a.Backlog = round(a.Rate, 4), round(a.Low, 4), round(a.High, 4), round(a.backlog.rate, 4)
	return a
}

// locate finds the rate at which the engine acts as the twin does at its knee.
func (t *twin) locate(trials []Trial, sizes []job, s *steady, l limits, b backlog, share float64) knee {
	p := prior{centre: math.Log(s.knee), scale: 0.3, most: math.Log(swamped(trials))}
	if b.rate > 0 {
		headroom := math.Log(s.ceiling / s.knee)
		p.centre, p.scale = math.Log(b.rate)-headroom, math.Hypot(b.half/z95, 0.005+0.6*headroom)
		// The slowest of unequal replicas falls behind at a lower rate than they serve together.
		if lag := math.Log(b.rate / b.drained); lag > 0.1 {
			p.centre, p.scale = p.centre-lag, math.Hypot(p.scale, 0.08)
		}
	}
	// No trial is long enough for a slowly growing queue to break a lax objective.
	// So a long wait counts as a miss too, for the engine and the twin alike.
	l.patience = max(150/s.ceiling, 1)
	total, longest := 0, 0
	for i := range trials {
		n := int(trials[i].ownJudged().n)
		total, longest = total+n, max(longest, n)
	}
	clump := min(s.clump, float64(longest)/3+1)
	levels := t.replay(trials, sizes, s.knee, &l, max(total/20, int(clump), 1), int(clump))
	k := findKnee(levels, func(missed float64) float64 { return math.Log(s.rate(missed) / s.knee) }, share, p, clump)
	k.twinError = s.kneeError / min(k.slope, 1)
	if k.episodes >= 3 && k.seen > clump/20 {
		// A twin that has queues where the engine has none only adds noise.
		levels, c := withoutTwin(levels, share)
		p.distrust, p.scale = math.Inf(1), max(p.scale, 0.2)
		if plain := findKnee(levels, c, share, p, min(clump, k.seen)); plain.episodes >= 6 && plain.seen < k.seen/2 {
			return plain
		}
	}
	return k
}

// capAtBacklog applies the rule that an engine recovers from an overload only below its throughput under backlog.
func (a *assessment) capAtBacklog(s *steady, sampling float64) {
	b := a.backlog
	spread := math.Exp(math.Hypot(b.half, sampling))
	a.capped = b.rate/spread < a.Rate
	if b.depth > 0 {
		a.Doubts = append(a.Doubts, Crowding)
	} else if a.Rate*(1-b.failing) > b.rate*math.Sqrt(spread) {
		// It may fall into its slow state too seldom for the trials to show, and stay there long.
		// That can cost it the twin's headroom, but less the further past the backlog's rate it has held up.
		a.Doubts = append(a.Doubts, Collapse)
		headroom := max(s.knee/s.ceiling, 0.9)
		a.Low, a.Rate = min(a.Low, max(a.Low, b.rate/spread)*headroom), a.Rate*math.Sqrt(headroom)
	}
	a.Rate, a.Low, a.High = min(a.Rate, b.rate), min(a.Low, b.rate/spread), min(a.High, b.rate*spread)
}

// allowForDrift widens the interval on the side to which the engine is moving, and gives the rate at its latest speed.
func (a *assessment) allowForDrift(drift, latest float64) {
	if drift > 0 {
		a.Low /= math.Exp(drift)
	} else {
		a.High /= math.Exp(drift)
	}
	if a.Kind == Bounded {
		a.Rate = clamp(a.Rate/math.Exp(latest), a.Low, min(a.High, cmp.Or(a.backlog.rate, a.High)))
	}
	if math.Abs(drift) > 0.015 {
		a.Drift, a.Doubts = round(math.Expm1(drift), 2), append(a.Doubts, Drift)
	}
}

// limits are the objectives, loosened if the twin would miss too many of them even when idle.
// Whether the engine does is for its own records to say.
func (t *twin) limits(o stats.Objectives, sizes []job, share float64) limits {
	seconds := func(ms *float64) float64 {
		if ms == nil {
			return math.Inf(1)
		}
		return max(*ms/1000, 1e-6)
	}
	l := limits{seconds(o.TTFT), seconds(o.TPOT), seconds(o.E2EL), math.Inf(1)}
	var strains []float64
	for i := 0; i < len(sizes); i += 1 + len(sizes)/2000 {
		ttft, decode := t.service(sizes[i], 1)
		strain := max(ttft/l.ttft, (ttft+decode)/l.e2el)
		if sizes[i].output > 1 {
			strain = max(strain, decode/float64(sizes[i].output-1)/l.tpot)
		}
		strains = append(strains, strain)
	}
	slices.Sort(strains)
	loosen := max(1, 1.01*strains[int((1-0.8*share)*float64(len(strains)))])
	l.ttft, l.tpot, l.e2el = l.ttft*loosen, l.tpot*loosen, l.e2el*loosen
	return l
}

func (t *twin) sizes(trials []Trial) (sizes []job) {
	eachCompleted(trials, func(r *Request, c *company, _ float64) { sizes = append(sizes, t.job(r, c)) })
	return sizes
}

func anyCompleted(trials []Trial) bool {
	return slices.ContainsFunc(trials, func(t Trial) bool { return t.completed > 0 })
}

func topRate(trials []Trial) (top float64) {
	for i := range trials {
		top = max(top, trials[i].rate)
	}
	return top
}

// keptUp reports whether the trials at that rate missed no more than chance allows.
func keptUp(trials []Trial, rate, share float64) bool {
	var at tally
	for _, t := range trials {
		if t.rate == rate {
			at.n, at.missed = at.n+t.own.n, at.missed+t.own.missed
		}
	}
	return !at.exceeds(share)
}

// swamped is the lowest rate at which nine in ten of some hundreds of requests missed.
// It leaves out a rate below one that did better, where the engine must have had an outage.
func swamped(trials []Trial) float64 {
	sent, missed := map[float64]int{}, map[float64]int{}
	for _, t := range trials {
		own := t.ownJudged()
		sent[t.rate] += int(own.n)
		missed[t.rate] += int(own.missed)
	}
	lowest := math.Inf(1)
	for _, rate := range slices.Sorted(maps.Keys(sent)) {
		switch {
		case sent[rate] < 300:
		case 10*missed[rate] >= 9*sent[rate]:
			lowest = min(lowest, rate)
		case 2*missed[rate] < sent[rate]:
			lowest = math.Inf(1)
		}
	}
	return lowest
}

// requestsNear counts the requests sent within a fifth of that rate.
func requestsNear(trials []Trial, rate float64) (n int) {
	for i := range trials {
		if math.Abs(math.Log(trials[i].rate/rate)) < 0.2 {
			n += trials[i].judged
		}
	}
	return n
}
