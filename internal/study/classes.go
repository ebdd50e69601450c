package study

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
)

// prompts are the open workloads of a study's classes. The first stands for all in what they must share, such as having no times of their own.
type prompts struct {
	*workload.Source
	classes []*workload.Source
}

func (p prompts) Close() (err error) {
	for _, source := range p.classes {
		err = errors.Join(err, source.Close())
	}
	return err
}

// openClasses opens every class's workload, and gives them whole.
func (r *resolved) openClasses(given *spec.Spec) (err error) {
	if over := r.request.ClassesOver; over != nil && given.Classes == nil {
		if given.Classes, err = over(r.plan.Classes); err != nil {
			return err
		}
	}
	if given.Classes == nil {
		given.Classes = r.plan.Classes
	}
	if len(given.Classes) == 0 {
		source, err := r.openPrompts()
		if err == nil {
			r.prompts, given.Workload = prompts{source, []*workload.Source{source}}, source.Spec()
		}
		return err
	}
	given.Classes = slices.Clone(given.Classes)
	for i := range given.Classes {
		class := &given.Classes[i]
		source, err := r.openClass(*class)
		if err != nil {
			return errors.Join(fmt.Errorf("class %.80q: %w", class.Name, err), r.prompts.Close())
		}
		r.prompts.classes, class.Workload = append(r.prompts.classes, source), source.Spec()
	}
	r.prompts.Source, given.Workload = r.prompts.classes[0], spec.SharedWorkload(given.Classes)
	return nil
}

func (r *resolved) openClass(class spec.Class) (*workload.Source, error) {
	for _, name := range class.Headers {
		if r.request.ClassHeaders[class.Name].Values(name) == nil {
			return nil, result.Errorf(result.Blocked, "it sends the header %s, whose value is never stored; pass --mix again", name)
		}
	}
	open := workload.Opener{EitherRoute: r.request.Load.Path == ""}.Open
	source, err := open(class.Workload)
	if err != nil || !source.Timed() {
		return source, err
	}
	// Classes share one schedule, so a trace gives only its requests.
	defer source.Close()
	class.Workload.Untimed = true
	return open(class.Workload)
}

// assignClasses gives a class to each of n arrivals. Drawn one by one, each class arrives as a Poisson
// stream of its own. Otherwise the counts are exact, as the window's is, and only their order is drawn.
func assignClasses(mix []spec.Class, n int, oneByOne bool, seed uint64) []uint8 {
	random := rand.New(rand.NewPCG(seed, 0))
	classes, offset := make([]uint8, n), random.Float64()
	for i := range classes {
		at := (float64(i) + offset) / float64(n)
		if oneByOne {
			at = random.Float64()
		}
		for _, class := range mix[:len(mix)-1] {
			if at -= class.Share; at >= 0 {
				classes[i]++
			}
		}
	}
	random.Shuffle(n, func(i, j int) { classes[i], classes[j] = classes[j], classes[i] })
	return classes
}

// runLoad sends a trial. A class with headers of its own gets a copy of each of the arm's
// endpoints, so that it has connections of its own, as a tenant does. Only the agents see the copies.
func (r *runner) runLoad(ctx context.Context, job fleet.Trial, sink fleet.Sink) (fleet.Outcome, error) {
	replicas, slots, ready, records := job.Endpoints, job.Slots, sink.Ready, sink.Records
	job.Endpoints = slices.Clone(replicas)
	mix := r.plan.Mix()
	firstCopy := make([]int, len(mix))
	for i, class := range mix {
		if len(class.Headers) == 0 {
			continue
		}
		firstCopy[i] = len(job.Endpoints)
		for _, e := range replicas {
			e = e.With(r.request.ClassHeaders[class.Name])
			e.Copy = true
			job.Endpoints = append(job.Endpoints, e)
		}
	}
	if len(job.Endpoints) == len(replicas) {
		return r.agents.Run(ctx, job, sink)
	}
	job.Slots = new(loadcore.Schedule)
	for _, slot := range slots.All() {
		if slot.Phase != loadcore.Probe {
			slot.Endpoint += firstCopy[slot.Class]
		}
		job.Slots.Append(slot)
	}
	if ready != nil {
		sink.Ready = func(schedule result.Entries) error {
			return ready(func(yield func(result.Entry, error) bool) {
				schedule(func(e result.Entry, err error) bool {
					e.Endpoint %= len(replicas)
					return yield(e, err)
				})
			})
		}
	}
	sink.Records = func(batch []loadcore.Record) error {
		for i := range batch {
			batch[i].Endpoint %= len(replicas)
		}
		return records(batch)
	}
	outcome, err := r.agents.Run(ctx, job, sink)
	for i, agent := range outcome.Agents {
		trips := agent.EndpointRoundTrips
		for at, trip := range trips {
			trips[at%len(replicas)] = cmp.Or(trips[at%len(replicas)], trip)
		}
		outcome.Agents[i].EndpointRoundTrips = trips[:min(len(trips), len(replicas))]
	}
	return outcome, err
}

// HeaderNames lists a class's headers as a Spec stores them.
func HeaderNames(header http.Header) []string { return slices.Sorted(maps.Keys(header)) }

// describeClasses draws a window's worth of each class, to show its lengths and to warn of its rows.
// It returns the first one's batch.
func (r *runner) describeClasses() (first *workload.Batch, err error) {
	plan := r.plan
	for i, class := range plan.Mix() {
		about := ""
		if class.Name != "" {
			about = "class " + class.Name + ": "
		}
		count := max(1, int(class.Share*float64(plan.Load.NumPrompts)))
		batch, err := r.prompts.classes[i].Draw(plan.Fit, workload.Draw{Salt: "sizing", Count: count, Verbatim: plan.Kind.Verbatim() && class.Name == ""})
		if err != nil {
			return nil, fmt.Errorf("%s%w", about, err)
		}
		r.display.printf("%s%s", cmp.Or(about, "workload: "), batch.Lengths())
		for _, warning := range batch.Warnings() {
			if !slices.Contains(plan.Warnings, about+warning) {
				plan.Warnings = append(plan.Warnings, about+warning)
			}
		}
		r.sizeSessions(batch, count)
		first = cmp.Or(first, batch)
	}
	return first, nil
}

// saltOf keeps the prompts of classes apart, even where their workloads are alike.
func saltOf(class spec.Class, salt string) string {
	return strings.TrimSuffix(salt+"/class/"+class.Name, "/class/")
}
