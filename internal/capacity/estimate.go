package capacity

import (
	"cmp"
	"math"
	"slices"

	"github.com/loadline/loadline/stats"
)

// Goal defines the capacity that is sought.
type Goal struct {
	Objectives stats.Objectives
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
	Drift         Doubt = "drift"          // the engine's speed changed during the trials, by Result.Drift
	Extrapolated  Doubt = "extrapolated"   // few requests were sent at rates near the estimate
	FewEpisodes   Doubt = "few_episodes"   // the misses came in a few bursts that load does not explain, such as stalls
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
}

// Precision is half the interval's width as a share of the rate, and infinite unless the result is Bounded.
func (r Result) Precision() float64 {
	if r.Kind != Bounded {
		return math.Inf(1)
	}
	return (r.High - r.Low) / 2 / r.Rate
}

// Estimate reads the capacity off one arm's trials, given in the order in which they ran.
func Estimate(trials []Trial, goal Goal) Result { return assess(trials, goal).Result }

// assessment is a result with the workings that Next steers by.
type assessment struct {
	Result
	backlog backlog
	// capped says that the backlog's throughput is an end of the interval.
	capped bool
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
	sizes := sizesOf(trials)
	if len(sizes) == 0 {
		a.Kind = None
		return a
	}
	t := fit(trials)
	l := t.limits(goal.Objectives, sizes, share)
	s := t.simulate(sizes, clamp(10*len(sizes), 10_000, 200_000)+min(20*t.slots, 200_000), cmp.Or(goal.Burstiness, 1), share, &l)
	a.backlog = t.findBacklog(trials, sizes)
	if hopeless(trials, max(s.knee, a.backlog.rate), share) {
		a.Kind = None
		return a
	}

	k := t.locate(trials, sizes, s, l, a.backlog, share)
	sampling := z95 * t.workError(sizes)
	unseen := math.Hypot(sampling, z95*s.kneeError/min(k.slope, 1))
	a.Kind, a.Rate = Bounded, math.Exp(k.mid)
	a.Low, a.High = a.Rate/math.Exp(math.Hypot(k.mid-k.low, unseen)), a.Rate*math.Exp(math.Hypot(k.high-k.mid, unseen))
	switch {
	case a.backlog.rate > 0:
		a.capAtBacklog(s, sampling)
	case unstrained:
		a.Kind, a.Rate, a.Low, a.High = AtLeast, min(a.Rate, top), min(a.Low, top), 0
	}
	a.allowForDrift(t.drift(trials, a.Rate))
	if a.Kind == Bounded && requestsNear(trials, a.Rate) < 100 {
		a.Doubts = append(a.Doubts, Extrapolated)
	}
	if a.Kind == Bounded && k.episodes < 4 && k.floor > share/10 && k.clump > 10 {
		a.Doubts = append(a.Doubts, FewEpisodes)
	}
	if a.backlog.rate == 0 {
		a.Doubts = append(a.Doubts, BacklogUnseen)
	}
	a.Rate, a.Low, a.High, a.Backlog = round(a.Rate, 4), round(a.Low, 4), round(a.High, 4), round(a.backlog.rate, 4)
	return a
}

// locate finds the rate at which the engine acts as the twin does at its knee.
func (t *twin) locate(trials []Trial, sizes []job, s *steady, l limits, b backlog, share float64) knee {
	p := prior{math.Log(s.knee), 0.3}
	if b.rate > 0 {
		headroom := math.Log(s.ceiling / s.knee)
		p = prior{math.Log(b.rate) - headroom, math.Hypot(b.half/z95, 0.005+0.6*headroom)}
	}
	// No trial is long enough for a slowly growing queue to break a lax objective.
	// So a long wait counts as a miss too, for the engine and the twin alike.
	l.patience = max(150/s.ceiling, 1)
	total, longest := 0, 0
	for i := range trials {
		total, longest = total+trials[i].judged, max(longest, trials[i].judged)
	}
	clump := min(s.clump, float64(longest)/3+1)
	levels := t.replay(trials, sizes, s.knee, &l, max(total/20, int(clump), 1))
	return findKnee(levels, s, share, p, clump)
}

// capAtBacklog applies the rule that an engine recovers from an overload only below its throughput under backlog.
func (a *assessment) capAtBacklog(s *steady, sampling float64) {
	b := a.backlog
	spread := math.Exp(math.Hypot(b.half, sampling))
	a.capped = b.rate/spread < a.Rate
	low, rate := b.rate/spread, b.rate
	if a.Rate*(1-b.failing) > b.rate*spread {
		// How often it falls into the slow state is unknown. At worst it is always there.
		a.Doubts = append(a.Doubts, Collapse)
		low, rate = low*s.knee/s.ceiling, rate*math.Sqrt(s.knee/s.ceiling)
	}
	a.Rate, a.High = min(a.Rate, rate), min(a.High, b.rate*spread)
	if a.capped {
		a.Low = min(a.Low, low)
	}
}

// allowForDrift widens the interval on the side to which the engine is moving.
func (a *assessment) allowForDrift(drift float64) {
	if drift > 0 {
		a.Low /= math.Exp(drift)
	} else {
		a.High /= math.Exp(drift)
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

func sizesOf(trials []Trial) (sizes []job) {
	eachCompleted(trials, func(r *Request, _ *company, _ float64) { sizes = append(sizes, r.job()) })
	return sizes
}

func topRate(trials []Trial) (top float64) {
	for i := range trials {
		top = max(top, trials[i].rate)
	}
	return top
}

// keptUp reports whether the trials at that rate missed no more than chance allows.
func keptUp(trials []Trial, rate, share float64) bool {
	var measured, good int
	for i := range trials {
		if trials[i].rate == rate {
			measured, good = measured+trials[i].measured, good+trials[i].good
		}
	}
	return !exceeds(measured-good, measured, share)
}

// hopeless reports whether too many requests miss under the lightest load, and no trial of any length passed.
func hopeless(trials []Trial, busy, share float64) bool {
	var light, missed int
	for i := range trials {
		t := &trials[i]
		if t.measured >= 100 && float64(t.measured-t.good) <= share*float64(t.measured) {
			return false
		}
		for j, r := range t.requests[:t.judged] {
			if t.rate < busy/8 || t.company[j].open == 0 {
				light++
				missed += misses([]Request{r})
			}
		}
	}
	return exceeds(missed, light, share)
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
