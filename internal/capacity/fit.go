package capacity

import "math"

// fit reads a twin off the trials, of which some request must have completed.
func fit(trials []Trial) *twin {
	t := &twin{slots: 1}
	for i := range trials {
		t.slots = max(t.slots, trials[i].mostDecoding)
	}
	var decode regression
	eachUnstalled(trials, func(r *Request, c *company, weight float64) {
		decode.add(decodeTerms(r, c), r.done-r.first, weight/float64(r.output))
	})
	// A request that is slow for reasons of its own meets more of the others, who would be blamed for it.
	cost := decode.solve(2)
	if t.independent = independent(trials, cost); !t.independent {
		cost = decode.solve(len(cost))
	}
	t.linger, t.step, t.crowd, t.stall = cost[0], max(cost[1], 1e-7), cost[2], cost[3]

	var wait regression
	eachUnstalled(trials, func(r *Request, c *company, weight float64) {
		// It found a free slot, with room to spare: where memory bounds the batch, its size varies.
		if 3*int(c.open) < 2*t.slots {
			prompts := float64(c.promptsAhead + r.prompt)
			wait.add(terms{1, float64(r.prompt), prompts}, r.first-r.sent-t.crowd*float64(c.open+1)-t.stall*prompts, weight)
		}
	})
	cost = wait.solve(3)
	t.setup, t.prefill, t.serial = max(cost[0], 1e-6)-t.step, cost[1], cost[2]

	// Where little of a request's time is decoding, few are seen decoding at once. Little's law finds the rest.
	if busy := t.busiest(trials); busy > 1.25*float64(t.slots) {
		t.slots = int(math.Round(busy))
	}
	return t
}

// busiest is the most slots that any trial must have kept busy, on average.
func (t *twin) busiest(trials []Trial) (most float64) {
	for i := range trials {
		var held, end float64
		for j := range trials[i].requests {
			if r := &trials[i].requests[j]; r.completed() {
				ttft, _ := t.service(t.job(r, &trials[i].company[j]), 1)
				held, end = held+min(ttft, r.first-r.sent)+r.done-r.first, max(end, r.done)
			}
		}
		if held > 0 {
			most = max(most, held/(end-trials[i].requests[0].sent))
		}
	}
	return most
}

// independent reports whether neighbours share none of the decoding time that their lengths leave unexplained.
func independent(trials []Trial, cost terms) bool {
	var n, last, squares, products float64
	var mean moments
	slowness := func(r *Request, c *company) float64 {
		return min((r.done-r.first)/(decodeTerms(r, c).dot(cost)+1e-9), 4)
	}
	eachUnstalled(trials, func(r *Request, c *company, _ float64) { mean.add(slowness(r, c)) })
	eachUnstalled(trials, func(r *Request, c *company, _ float64) {
		off := slowness(r, c) - mean.mean
		n, last, squares, products = n+1, off, squares+off*off, products+off*last
	})
	return products < squares*min(0.02+3/math.Sqrt(n), 0.3)
}

func decodeTerms(r *Request, c *company) terms {
	return terms{1, float64(r.output - 1), float64(c.tokens), float64(c.prompts)}
}

// eachCompleted gives little weight to trials that mostly missed, since costs far past the knee may differ.
func eachCompleted(trials []Trial, visit func(r *Request, c *company, weight float64)) {
	for i := range trials {
		t, weight := &trials[i], 1.0
		if 2*t.good < t.measured {
			weight = 0.05
		}
		for j := range t.requests {
			if t.requests[j].completed() {
				visit(&t.requests[j], &t.company[j], weight)
			}
		}
	}
}

func eachUnstalled(trials []Trial, visit func(r *Request, c *company, weight float64)) {
	eachCompleted(trials, func(r *Request, c *company, weight float64) {
		if !c.stalled {
			visit(r, c, weight)
		}
	})
}

type terms [4]float64

func (a terms) dot(b terms) float64 { return a[0]*b[0] + a[1]*b[1] + a[2]*b[2] + a[3]*b[3] }

// regression is weighted least squares with no negative coefficient.
type regression struct {
	xx [len(terms{})]terms
	xy terms
}

func (r *regression) add(x terms, y, weight float64) {
	for i, v := range x {
		v *= weight
		r.xy[i] += v * y
		for j := range x {
			r.xx[i][j] += v * x[j]
		}
	}
}

// solve fits the first n terms, one at a time. The constant goes last, so that it takes only what no other term explains.
func (r *regression) solve(n int) (cost terms) {
	for round := range 2000 * n {
		if i := (round + 1) % n; r.xx[i][i] > 0 {
			cost[i] = max(0, cost[i]+(r.xy[i]-r.xx[i].dot(cost))/r.xx[i][i])
		}
	}
	return cost
}
