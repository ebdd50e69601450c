package study

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/workload"
)

// settleWindow gives the window its default size. Bench replays a whole trace, and no study goes round a short one.
func (r *resolved) settleWindow() {
	window := spec.DefaultWindow
	if len(r.plan.Load.Users) > 0 {
		window = spec.DefaultUsersWindow
	} else if r.prompts.Timed() || r.plan.Kind.Verbatim() && r.plan.HasSessions() && r.plan.Workload.Dataset == workload.Trace {
		// If no row fits, drawing the window says why.
		if rows, err := r.prompts.RowsWithin(r.plan.Fit); err == nil && (r.plan.Kind.Verbatim() || rows < window) {
			window = max(rows, 1)
		}
	}
	r.plan.Load.NumPrompts = cmp.Or(r.plan.Load.NumPrompts, window)
}

// fitLoad decides the window's size and the rate of a single point, which can depend on the servers' context.
// It returns the rows of a file that may not be reused, or 0.
func (r *runner) fitLoad() (rows int, err error) {
	plan, load := r.plan, &r.plan.Load
	r.settleWindow()
	if plan.Workload.NoReuse {
		// If no row fits, drawing the window says why.
		if rows, _ = r.prompts.RowsWithin(plan.Fit); !plan.Kind.Steady() && rows > 0 && rows < load.NumPrompts {
			plan.Warnings = append(plan.Warnings, fmt.Sprintf("the file has %d rows to use, so that many requests are sent in place of %d", rows, load.NumPrompts))
			load.NumPrompts = rows
		}
	}
	// A whole trace may be more than a trial can hold.
	if err := plan.Check(); err != nil && r.prompts.Timed() {
		return 0, fmt.Errorf("%w; a trace is replayed whole unless --num-prompts is given", err)
	}
	batch, err := r.describeClasses()
	if err != nil {
		return 0, err
	}
	const untimed = "a capacity is for Poisson arrivals, or those of --burstiness, so the trace's own times are not used; `loadline plan --trace` gives its burstiness"
	if plan.Kind.Steered() && r.prompts.Timed() && !slices.Contains(plan.Warnings, untimed) {
		plan.Warnings = append(plan.Warnings, untimed)
	}
	if plan.Kind.Steady() || len(load.Rates) > 0 {
		return rows, nil
	}
	rate := math.Inf(1)
	if times := batch.Times(); load.Ramp != nil {
		rate = meanRate(load.Ramp, load.NumPrompts)
	} else if times != nil && times[len(times)-1] > 0 {
		load.SelfTimed = true
		rate = float64(len(times)) / times[len(times)-1].Seconds()
	}
	load.Rates = []spec.Number{spec.Number(rate)}
	return rows, nil
}
