package capacity

import (
	"math"
	"math/rand/v2"
	"slices"
)

// steady is the twin's steady state, simulated on far more traffic than the engine got.
type steady struct {
	// ceiling is the twin's throughput under backlog, and knee its capacity.
	ceiling, knee float64
	// kneeError is the standard error, as a share, that the simulation leaves in the knee.
	kneeError float64
	// clump is how many requests near the knee are worth one independent request.
	clump float64
	// loads are the log odds of utilisation, and logMissed the log of the share that misses at each.
	loads, logMissed []float64
	shift            float64 // what the long run adds to loads
}

// simulate finds where the twin misses that share of requests, on n requests of the observed sizes, one in thinning of which is judged.
func (t *twin) simulate(sizes []job, stalls stalling, n, thinning int, burstiness, share float64, l *limits) *steady {
	n = stalls.whole(n, n+100_000)
	jobs, missed := traffic(sizes, stalls, n, burstiness), make([]bool, n)
	paused := 0.0
	for _, length := range stalls.lengths {
		paused += length * stalls.each / float64(len(stalls.lengths))
	}
	s := &steady{ceiling: 1 / (t.meanWork(sizes) + paused)}
	run := func(jobs []job) func(load float64) []bool {
		// The sample's own mean load is known, and need not add to the error.
		full := t.meanWork(jobs) * float64(len(jobs)) / jobs[len(jobs)-1].at
		return func(load float64) []bool {
			t.serve(jobs, full/logistic(load), l, missed)
			settled := min(3*t.slots, len(jobs)/3)
			return judgedOnly(jobs[settled:], missed[settled:len(jobs)])
		}
	}
	s.sketch(run(jobs[:stalls.whole(min(n, max(n/12, 3000*thinning+5*t.slots)), n)]), share)

	long := run(jobs)
	for range 2 {
		load := s.load(share)
		missed := long(load)
		got, spread := batchMeans(missed, stalls.batches(n))
		s.shift += clamp(load-s.load(got), -1, 1)
		// The sketch's slope carries the last step, and is itself rough.
		s.kneeError = math.Hypot(math.Log(s.rate(share+spread)/s.rate(share-spread))/2, math.Log(s.rate(share)/s.rate(got))/4)
		s.clump = max(1, spread*spread*float64(len(missed))/(got*(1-got)+1e-9))
		if math.Abs(got-share) < share/3 {
			break
		}
	}
	s.knee = s.rate(share)
	return s
}

// sketch lays out the curve from a tenth of the share missed to twice the share.
func (s *steady) sketch(run func(load float64) []bool, share float64) {
	const start, stride, lightest, heaviest = 2, 0.5, -7, 6
	at := func(load float64) float64 {
		missed := run(load)
		return math.Log((float64(count(missed)) + 0.5) / float64(len(missed)))
	}
	s.loads, s.logMissed = []float64{start}, []float64{at(start)}
	for s.logMissed[0] > math.Log(share/10) && s.loads[0] > lightest {
		load := s.loads[0] - stride
		s.loads, s.logMissed = slices.Insert(s.loads, 0, load), slices.Insert(s.logMissed, 0, min(at(load), s.logMissed[0]))
	}
	for i := len(s.loads) - 1; s.logMissed[i] < math.Log(min(2*share, (1+share)/2)) && s.loads[i] < heaviest; i++ {
		load := s.loads[i] + stride
		s.loads, s.logMissed = append(s.loads, load), append(s.logMissed, max(at(load), s.logMissed[i]))
	}
}

func (s *steady) load(share float64) float64 {
	return s.shift + interpolate(s.logMissed, s.loads, math.Log(max(share, 1e-9)))
}

// rate is where the twin misses that share of requests.
func (s *steady) rate(share float64) float64 { return s.ceiling * logistic(s.load(share)) }

// meanWork is the time that a request takes of whichever is busier: the slots, or the reading of prompts.
func (t *twin) meanWork(jobs []job) float64 {
	var slots, prompts float64
	for _, j := range jobs {
		before, after := t.work(j)
		slots, prompts = slots+before+after, prompts+float64(j.pause)+float64(j.prompt)*(t.stall+t.serial)
	}
	return max(slots, prompts) / float64(len(jobs))
}

// workOf sums up the time of the slots that each job takes.
func (t *twin) workOf(jobs []job) (work moments) {
	for _, j := range jobs {
		before, after := t.work(j)
		work.add(before + after)
	}
	return work
}

// traffic draws n arrivals a second apart on average, always the same ones.
func traffic(sizes []job, stalls stalling, n int, burstiness float64) []job {
	rng := rand.New(rand.NewPCG(uint64(len(sizes)), 1))
	jobs, now := make([]job, n), 0.0
	for i := range jobs {
		now += gap(rng, burstiness) + 1e-9 // with a tiny shape every draw can underflow
		jobs[i] = sizes[rng.IntN(len(sizes))]
		jobs[i].at = now
	}
	stalls.spread(jobs)
	return jobs
}

// gap draws from the Gamma law of that shape and mean 1, by Marsaglia and Tsang's method.
func gap(rng *rand.Rand, shape float64) float64 {
	switch {
	case shape == 1:
		return rng.ExpFloat64()
	case math.IsInf(shape, 1):
		return 1
	case shape < 1:
		return gap(rng, shape+1) * (shape + 1) / shape * math.Pow(rng.Float64(), 1/shape)
	}
	for d := shape - 1.0/3; ; {
		x := rng.NormFloat64()
		v := 1 + x/math.Sqrt(9*d)
		if v *= v * v; v > 0 && -rng.ExpFloat64() < x*x/2+d*(1-v+math.Log(v)) {
			return d * v / shape
		}
	}
}

// batchMeans returns the share that missed, and its standard error from consecutive batches.
func batchMeans(missed []bool, batches int) (share, spread float64) {
	var m moments
	for i := range batches {
		part := missed[i*len(missed)/batches : (i+1)*len(missed)/batches]
		m.add(float64(count(part)) / float64(len(part)))
	}
	return m.mean, m.standardError()
}
