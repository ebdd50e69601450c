package capacity

// Delays says what held up the slow requests of some trials, by the costs of
// the twin. Times are means over those requests, in seconds.
type Delays struct {
	// Wait is their time to the first token. Prompts is the part of it that reading theirs and those ahead explains.
	Wait, Prompts float64
	// Decode is their time after it. Alone is what that takes on an idle engine,
	// Stalls what the prompts of others added, and Crowd what the tokens of others added.
	Decode, Alone, Stalls, Crowd float64
	// Unqueued is their time to the first token on an idle engine, and Step one token's.
	Unqueued, Step float64
	// Reading and Making are the shares of a full engine's time that go to each prompt token and to each
	// output token. The rest is the fixed cost of its steps, and only that shrinks with a larger batch.
	Reading, Making float64
}

// Explain fits a twin to all the trials, and applies it to some. Slow requests are those that
// completed late in the trials that kept up, and all of the window in those that fell behind.
func Explain(all, keptUp, behind []Trial) (d Delays) {
	if !anyCompleted(all) {
		return d
	}
	t := fit(all)
	var work float64
	for _, j := range t.sizes(all) {
		before, after := t.work(j)
		work += before + after
		d.Reading += t.stall * float64(j.prompt)
		d.Making += t.crowd * float64(j.output)
	}
	d.Reading, d.Making, d.Step = d.Reading/work, d.Making/work, t.step+t.crowd

	var n float64
	mean := func(of *float64, next float64) { *of += (next - *of) / n }
	add := func(trials []Trial, everyone bool) {
		eachCompleted(trials, func(r *Request, c *company, _ float64) {
			if !r.window || r.fate == good && !everyone {
				return
			}
			n++
			unqueued, alone := t.service(t.job(r, c), 1)
			mean(&d.Wait, r.first-r.sent)
			mean(&d.Prompts, (t.stall+t.serial)*float64(c.promptsAhead+r.prompt))
			mean(&d.Unqueued, unqueued)
			mean(&d.Decode, r.done-r.first)
			mean(&d.Alone, alone)
			mean(&d.Stalls, t.stall*float64(c.prompts))
			mean(&d.Crowd, t.crowd*max(float64(c.tokens-r.output+1), 0))
		})
	}
	add(keptUp, false)
	add(behind, true)
	return d
}
