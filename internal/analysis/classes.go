package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/loadline/loadline/internal/capacity"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// Group is the part of a window that belongs to one class, or that names one LoRA adapter.
type Group struct {
	Name       string   `json:"name"`
	Offered    int      `json:"offered"`
	Completed  int      `json:"completed"`
	Good       int      `json:"good"`
	Attainment *float64 `json:"attainment"`
	// Goodput is its part of the whole's.
	Goodput *float64      `json:"goodput"`
	TTFT    *Distribution `json:"ttft_ms"`
	TPOT    *Distribution `json:"tpot_ms"`
	E2EL    *Distribution `json:"e2el_ms"`
}

// Class is a class as the figures judge it. The plan keeps its original objectives.
type Class struct {
	Name       string           `json:"name"`
	Share      float64          `json:"share"`
	Objectives stats.Objectives `json:"objectives"`
}

// Weakest names the class of an arm that misses the target first as the load rises.
type Weakest struct {
	Class string `json:"class"`
	// Tied are the others that the evidence cannot tell from it.
	Tied []string `json:"tied"`
	// Rate is the lowest at which it was seen to miss, and Attainment its share of good requests there. An estimate has neither.
	Rate       spec.Number `json:"rate,omitzero"`
	Attainment *float64    `json:"attainment,omitzero"`
}

// rescore gives a plan the objectives of the options. Those for the whole study replace every class's own.
func (o Options) rescore(plan *spec.Spec) {
	plan.Objectives = *cmp.Or(o.Objectives, &plan.Objectives)
	plan.Classes = slices.Clone(plan.Classes)
	for i := range plan.Classes {
		class := &plan.Classes[i]
		if own, given := o.Classes[spec.ClassKey(class.Name)]; given || o.Objectives != nil {
			class.Objectives = own
		}
	}
}

// Check refuses objectives for a class that the plan does not have.
func (o Options) Check(classes []spec.Class) error {
	for name := range o.Classes {
		if !slices.ContainsFunc(classes, func(c spec.Class) bool { return spec.ClassKey(c.Name) == name }) {
			return fmt.Errorf("--goodput names %.80q, which is no class of these results", name)
		}
	}
	return nil
}

// describeClasses leaves a mix with no objectives of its own, since none judges the whole of it.
func (r *Report) describeClasses(plan *spec.Spec) {
	for _, class := range plan.Mix()[:len(plan.Classes)] {
		r.Classes, r.Objectives = append(r.Classes, Class{class.Name, tidy(class.Share), class.Objectives}), stats.Objectives{}
	}
}

// Judged lists the objectives of each class, or the one set of a plain study.
func (r *Report) Judged() (each []stats.Objectives) {
	for _, class := range r.Classes {
		each = append(each, class.Objectives)
	}
	if each == nil {
		return []stats.Objectives{r.Objectives}
	}
	return each
}

// classOf is the class that judges a record.
func (t *tally) classOf(r *loadcore.Record) (*spec.Class, error) {
	if r.Class < 0 || r.Class >= len(t.mix) || r.Adapter < 0 || r.Adapter > len(t.mix[r.Class].Workload.LoRAModules) {
		return nil, fmt.Errorf("request %d has a class or an adapter that the plan does not", r.Index)
	}
	return &t.mix[r.Class], nil
}

// group fills in the figures of each class and each adapter.
func (f *Figures) group(tallies []*tally) {
	var classes, adapters []string
	mix := tallies[0].mix
	places := make([][]int, len(mix)) // of each class's adapters among all, after that of none
	for i, class := range mix {
		classes, places[i] = append(classes, class.Name), []int{-1}
		for _, name := range class.Workload.LoRAModules {
			if !slices.Contains(adapters, name) {
				adapters = append(adapters, name)
			}
			places[i] = append(places[i], slices.Index(adapters, name))
		}
	}
	if len(tallies[0].plan.Classes) > 0 {
		f.Classes = f.groupsOf(classes, tallies, func(_ int, r *row) int { return int(r.class) })
	}
	if len(adapters) > 0 {
		named := f.groupsOf(adapters, tallies, func(_ int, r *row) int { return places[r.class][r.adapter] })
		f.Adapters = slices.DeleteFunc(named, func(g Group) bool { return g.Offered == 0 })
	}
}

func (f *Figures) groupsOf(names []string, tallies []*tally, groupOf func(int, *row) int) (list []Group) {
	all := groupWindows(len(names), tallies, groupOf)
	ttft, tpot, e2el := all.distributions(ttftOf), all.distributions(tpotOf), all.distributions(e2elOf)
	for i, c := range all.counts {
		g := Group{Name: names[i], Offered: c.offered, Completed: c.completed, Good: c.good, TTFT: ttft[i], TPOT: tpot[i], E2EL: e2el[i]}
		if g.Attainment = ratio(g.Good, g.Offered); f.Goodput != nil {
			g.Goodput = new(tidy(*f.Goodput * float64(g.Good) / float64(max(f.Good, 1))))
		}
		list = append(list, g)
	}
	return list
}

// WeakestClass is the class with the least attainment, or the whole of a plain study. One
// that got no request has shown nothing, so it is the weakest, with an attainment of nil.
func (f *Figures) WeakestClass() Group {
	if len(f.Classes) == 0 {
		return Group{Offered: f.Offered, Good: f.Good, Attainment: f.Attainment}
	}
	return slices.MinFunc(f.Classes, func(a, b Group) int {
		return cmp.Compare(*cmp.Or(a.Attainment, new(-1.0)), *cmp.Or(b.Attainment, new(-1.0)))
	})
}

// judgeClasses fails a point at which any class misses the target.
func (p *Point) judgeClasses(target float64) {
	switch weakest := p.WeakestClass(); {
	case weakest.Name == "" || p.HadOutage() && !p.Passes:
	case weakest.Attainment == nil:
		p.Passes, p.Shortfall = false, &Finding{Code: "class_absent", Values: Values{"rate": p.Rate, "class": weakest.Name}}
	case *weakest.Attainment < target:
		p.Passes, p.Shortfall = false, &Finding{Code: "class_shortfall", Values: Values{
			"rate": p.Rate, "class": weakest.Name, "attainment": *weakest.Attainment, "target": target,
		}}
	}
}

// findWeakest reads the class that fails first off the lowest rate at which one missed the target.
// It also warns of a class with too few requests to judge.
func (a *Arm) findWeakest(target float64) {
	for _, p := range a.Points {
		var missed []string
		for _, class := range p.Classes {
			if class.Attainment != nil && *class.Attainment < target {
				missed = append(missed, class.Name)
			}
			if few := spec.RoundUp(3 / max(1-target, 0.001)); class.Offered < few && !slices.ContainsFunc(a.Findings, isSmallClass) {
				a.Findings.warn("small_class", Values{"class": class.Name, "rate": p.Rate, "offered": class.Offered, "needed": few})
			}
		}
		if weakest := p.WeakestClass(); a.Weakest == nil && missed != nil && weakest.Attainment != nil {
			tied := slices.DeleteFunc(missed, func(name string) bool { return name == weakest.Name })
			a.Weakest = &Weakest{Class: weakest.Name, Tied: tied, Rate: p.Rate, Attainment: weakest.Attainment}
		}
	}
}

func isSmallClass(f Finding) bool { return f.Code == "small_class" }

// weakestOf names the classes that bound an estimate.
func weakestOf(plan *spec.Spec, found capacity.Result) *Weakest {
	if len(plan.Classes) == 0 || len(found.Binding) == 0 {
		return nil
	}
	w := &Weakest{Class: plan.Classes[found.Binding[0]].Name}
	for _, class := range found.Binding[1:] {
		w.Tied = append(w.Tied, plan.Classes[class].Name)
	}
	return w
}
