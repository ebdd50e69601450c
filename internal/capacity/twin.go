package capacity

import "math"

// twin is a small deterministic model of an engine. It admits requests in order
// into slots, reads their prompts, and decodes them together. Costs are in seconds.
type twin struct {
	slots int
	// Before its first token a request spends a step and setup, which may cancel it, and three costs for each prompt token:
	// stall holds up the whole engine, serial the prompts behind it, and prefill only itself.
	setup, stall, serial, prefill float64
	// A decode step costs step, and crowd for each request in it. linger is the decoding that no token explains.
	step, crowd, linger float64
	// independent says that requests do not slow one another, so each decodes for as long as it was seen to.
	independent bool
}

// job is a request as the twin sees it.
type job struct {
	at             float64
	prompt, output float32
	linger         float32
	pause          float32 // the seconds for which the engine stalls as it admits this one
	aside          bool
}

func (t *twin) job(r *Request, c *company) job {
	j := job{at: r.sent, prompt: r.prompt, output: r.output, linger: float32(t.linger), aside: r.aside}
	if t.independent && !c.stalled {
		j.linger = float32(r.done - r.first - t.step*float64(r.output-1))
	}
	return j
}

// limits are the objectives in seconds, infinite where there is none.
type limits struct {
	ttft, tpot, e2el float64
	// patience bounds the time that a request spends beyond its own service.
	patience float64
}

// service is how long a request takes, once admitted, among so many.
func (t *twin) service(j job, among int) (ttft, decode float64) {
	step := t.step + t.crowd*float64(among)
	return t.setup + (t.stall+t.serial+t.prefill)*float64(j.prompt) + step, float64(j.linger) + step*float64(j.output-1)
}

// work is the time of a saturated engine that a request takes up, before its first token and after.
func (t *twin) work(j job) (before, after float64) {
	ttft, decode := t.service(j, t.slots)
	stall := t.stall * float64(j.prompt)
	return float64(j.pause) + stall + (ttft-stall)/float64(t.slots), decode / float64(t.slots)
}

// impatient reports whether a request of that latency sat in a queue longer than the limits' patience.
func (t *twin) impatient(j job, latency float64, l *limits) bool {
	if latency <= l.patience {
		return false
	}
	ttft, decode := t.service(j, t.slots)
	return latency > l.patience+2*(ttft+decode)
}

// serve runs the jobs with their arrival times multiplied by stretch, and marks
// those that miss a limit. It jumps from event to event, not from step to step.
func (t *twin) serve(jobs []job, stretch float64, l *limits, missed []bool) {
	running := make(batch, 0, min(t.slots, len(jobs)))
	var now, steps, read float64 // read is when the prompts so far will have been read
	for next := 0; next < len(jobs) || len(running) > 0; {
		step := t.step + t.crowd*float64(max(len(running), 1))
		admit := math.MaxFloat64
		if next < len(jobs) && len(running) < t.slots {
			if admit = jobs[next].at * stretch; admit < now {
				admit = now
			}
		}
		if len(running) > 0 {
			s := running[0]
			if finish := now + (s.end-steps)*step; finish <= admit || admit == math.MaxFloat64 {
				now, steps = finish, s.end
				running.pop()
				j := jobs[s.job]
				sent := j.at * stretch
				missed[s.job] = s.first-sent > l.ttft || now-sent > l.e2el ||
					j.output > 1 && now-s.first > l.tpot*float64(j.output-1) || t.impatient(j, now-sent, l)
				continue
			}
		}
		prompt, perStep := float64(jobs[next].prompt), 1/step
		steps += (admit - now) * perStep
		if now = admit + t.stall*prompt + float64(jobs[next].pause); read < admit {
			read = admit
		}
		if read += (t.stall + t.serial) * prompt; read < now {
			read = now
		}
		alone := read - now + t.setup + t.prefill*prompt
		running.push(slot{steps + (alone+float64(jobs[next].linger))*perStep + float64(jobs[next].output), now + alone + step, next})
		next++
	}
}

// slot is a running request, which ends when the engine has made so many steps.
type slot struct {
	end, first float64
	job        int
}

// batch is a heap with the next request to end on top. Nearly all of an
// estimate's time goes here, and container/heap would allocate for each request.
type batch []slot

func (b *batch) push(s slot) {
	h := append(*b, s)
	i := len(h) - 1
	for ; i > 0 && h[(i-1)/2].end > s.end; i = (i - 1) / 2 {
		h[i] = h[(i-1)/2]
	}
	h[i], *b = s, h
}

func (b *batch) pop() {
	h, n := *b, len(*b)-1
	s, i := h[n], 0
	for child := 1; child < n; child = 2*i + 1 {
		right := 0
		if h[child+1].end < h[child].end {
			right = 1
		}
		if child += right; s.end <= h[child].end {
			break
		}
		h[i], i = h[child], child
	}
	h[i], *b = s, h[:n]
}
