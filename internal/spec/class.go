package spec

import (
	"cmp"
	"math"
	"regexp"
	"slices"

	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// Class is a share of the traffic, with its workload and objectives.
type Class struct {
	Name string `json:"name"`
	// Share is a fraction of the arrivals, or a whole weight. Mix makes the shares add up to 1.
	Share    float64           `json:"share"`
	Workload loadcore.Workload `json:"workload"`
	// Objectives are empty where the class takes those of the study.
	Objectives stats.Objectives `json:"objectives,omitzero"`
	// Headers names those that its requests add. Their values are secrets, and are never stored.
	Headers []string `json:"headers,omitempty"`
}

const (
	// Mixed is the dataset of a study that has Classes.
	Mixed = "mix"
	// MostClasses bounds a mix.
	MostClasses = 32
)

// Mix lists the classes, each with the objectives that judge it. A plain study has one, without a name.
func (p *Spec) Mix() []Class {
	if len(p.Classes) == 0 {
		return []Class{{Share: 1, Workload: p.Workload, Objectives: p.Objectives}}
	}
	mix, total := slices.Clone(p.Classes), totalShare(p.Classes)
	for i := range mix {
		mix[i].Share /= total
		mix[i].Objectives = cmp.Or(mix[i].Objectives, p.Objectives)
	}
	return mix
}

func totalShare(classes []Class) (total float64) {
	for _, class := range classes {
		total += class.Share
	}
	return total
}

// ClassObjectives are those that judge each class of Mix.
func (p *Spec) ClassObjectives() (each []stats.Objectives) {
	for _, class := range p.Mix() {
		each = append(each, class.Objectives)
	}
	return each
}

// Strictest has the lowest limit that any class sets on each latency.
func (p *Spec) Strictest() (o stats.Objectives) {
	lower := func(a, b *float64) *float64 {
		if a == nil || b != nil && *b < *a {
			return b
		}
		return a
	}
	for _, own := range p.ClassObjectives() {
		o = stats.Objectives{TTFT: lower(o.TTFT, own.TTFT), TPOT: lower(o.TPOT, own.TPOT), E2EL: lower(o.E2EL, own.E2EL)}
	}
	return o
}

// SharedWorkload stands in a Spec for its classes' workloads: their route, and the seed of the arrivals, which is the first one's.
func SharedWorkload(classes []Class) loadcore.Workload {
	first := classes[0].Workload
	return loadcore.Workload{
		Dataset: Mixed, Chat: first.Chat, API: first.API, Seed: first.Seed,
		IgnoreEOS: !slices.ContainsFunc(classes, func(c Class) bool { return !c.Workload.IgnoreEOS }),
	}
}

var className = regexp.MustCompile(`^[^\p{Cc}\p{Zl}\p{Zp}]{1,64}$`)

// ClassKey is a class's name as a list flag can hold it, as in --goodput batch_jobs=e2el:9000.
func ClassKey(name string) string { return notInLists.ReplaceAllString(name, "_") }

var notInLists = regexp.MustCompile(`[\s\pZ,=]`)

func (p *Spec) checkClasses(found *problems) {
	need, weights := found.need, true
	need(len(p.Classes) <= MostClasses, "a mix has at most %d classes, not %d", MostClasses, len(p.Classes))
	for i, class := range p.Classes[:min(len(p.Classes), MostClasses)] {
		w, first := class.Workload, p.Classes[0]
		need(className.MatchString(class.Name), "a class's name is one line of 1 to 64 characters, not %.80q", class.Name)
		need(!slices.ContainsFunc(p.Classes[:i], func(c Class) bool { return ClassKey(c.Name) == ClassKey(class.Name) }), "two classes are named %q", class.Name)
		need(class.Share > 0 && class.Share <= 1e9, "the share of class %q must be above 0, such as 0.9, not %v", class.Name, class.Share)
		need(workload.API(w) == workload.API(first.Workload), "class %q goes to %s and class %q to %s, but a mix takes one route; give all one --backend",
			first.Name, workload.API(first.Workload).Path, class.Name, workload.API(w).Path)
		need(!w.NoReuse, "class %q cannot take no-oversample, since chance decides how many requests it gets", class.Name)
		need(!p.Kind.Steered() || !cmp.Or(class.Objectives, p.Objectives).Empty(),
			"a capacity needs objectives for every class, and %q has none; give it goodput, such as [\"e2el:60000\"]", class.Name)
		weights = weights && class.Share == math.Round(class.Share)
	}
	// Three shares of 0.33 are thirds.
	total := totalShare(p.Classes)
	need(weights || math.Abs(total-1) < 0.011 || math.Abs(total-100) < 1.1,
		"the classes' shares add up to %.4g; make that 1, or give whole weights such as 9 and 1", total)
}

// classes settles a mix whose workloads are whole.
func (o *Overlay) classes(given []Class) {
	base := o.Base
	names := func(classes []Class) (names []string) {
		for _, class := range classes {
			names = append(names, class.Name)
		}
		return names
	}
	switch {
	case o.Authority == "":
		base.Classes = given
	case !slices.Equal(names(base.Classes), names(given)):
		o.differ("--mix", names(base.Classes), names(given))
	default:
		for i, class := range given {
			planned := &base.Classes[i]
			planned.Workload.Path, planned.Workload.Media.Path = class.Workload.Path, class.Workload.Media.Path // a file may have moved
			for _, problem := range differences("", documentClass{class, comparedWorkload(class.Workload)}, documentClass{*planned, comparedWorkload(planned.Workload)}) {
				o.differences = append(o.differences, "the class "+class.Name+problem.Path+" is "+problem.Reason+" here")
			}
		}
	}
}
