package spec

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/loadcore"
)

// Given is what the user said of a study. A setting at its zero value was not given.
type Given struct {
	Spec
	// OrderSeed stands apart because 0 is a seed.
	OrderSeed *int64
}

// Overlay lays what was given over a base: the defaults, a manifest or a stored plan.
type Overlay struct {
	Base *Spec
	// Authority names what makes the base binding; "" if nothing does. A binding base
	// is not changed: every contradiction is refused.
	Authority string
	// Growable lets a binding base take more arms, rates and repeats.
	Growable bool

	differences []string
}

// Apply changes the base. The given workload must be whole, and the given endpoints must be base URLs.
func (o *Overlay) Apply(given Given) error {
	base := o.Base
	if len(base.Classes) > 0 == (len(given.Classes) > 0) || o.Authority == "" {
		o.workload(given.Workload)
	}
	o.classes(given.Classes)
	if given.OrderSeed != nil {
		o.settle("--order-seed", reflect.ValueOf(&base.Protocol.OrderSeed).Elem(), reflect.ValueOf(*given.OrderSeed))
	}
	if o.Growable {
		base.Load.Runs = max(base.Load.Runs, given.Load.Runs)
		base.Load.Rates, given.Load.Rates = ascending(base.Load.Rates, given.Load.Rates), nil
		base.Load.Users, given.Load.Users = ascending(base.Load.Users, given.Load.Users), nil
	}
	new(Overlay).settings("", reflect.ValueOf(&base.Goal).Elem(), reflect.ValueOf(given.Goal))
	given.Load.Rates, given.Load.Users = ascending(given.Load.Rates), ascending(given.Load.Users)
	o.settings("", reflect.ValueOf(base).Elem(), reflect.ValueOf(given.Spec))
	o.metadata(given.Metadata)
	if err := o.arms(given.Arms); err != nil {
		return err
	}
	if len(o.differences) > 0 {
		return fmt.Errorf("this run contradicts %s:\n  %s\nleave those settings out, or start a new experiment in another folder",
			o.Authority, strings.Join(o.differences, "\n  "))
	}
	return nil
}

func ascending[T cmp.Ordered](lists ...[]T) []T {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// settings settles each given field that has a flag tag, at any depth. of says whose they are.
func (o *Overlay) settings(of string, base, given reflect.Value) {
	for i := range base.NumField() {
		switch flag := base.Type().Field(i).Tag.Get("flag"); {
		case given.Field(i).IsZero():
		case flag != "":
			o.settle(flag+of, base.Field(i), given.Field(i))
		case base.Field(i).Kind() == reflect.Struct:
			o.settings(of, base.Field(i), given.Field(i))
		}
	}
}

func (o *Overlay) settle(name string, base, given reflect.Value) {
	if o.Authority == "" {
		base.Set(given)
	} else if !reflect.DeepEqual(base.Interface(), given.Interface()) {
		o.differ(name, base.Interface(), given.Interface())
	}
}

func (o *Overlay) differ(name string, planned, given any) {
	o.differences = append(o.differences, fmt.Sprintf("%s is %s there, and %s here", name, describe(planned), describe(given)))
}

func describe(setting any) string {
	if named, ok := setting.(fmt.Stringer); ok {
		return cmp.Or(named.String(), "not set")
	}
	text, err := jsonio.Marshal(setting)
	if err != nil || string(text) == "null" {
		return "not set"
	}
	return string(text)
}

func (o *Overlay) workload(given loadcore.Workload) {
	// A file may have moved. Its digest says whether it is the same one.
	o.Base.Workload.Path, o.Base.Workload.Media.Path = given.Path, given.Media.Path
	base := reflect.ValueOf(&o.Base.Workload).Elem()
	for i := range base.NumField() {
		key, _, _ := strings.Cut(base.Type().Field(i).Tag.Get("json"), ",")
		o.settle("the workload's "+key, base.Field(i), reflect.ValueOf(given).Field(i))
	}
}

func (o *Overlay) metadata(given map[string]string) {
	merged := map[string]string{}
	maps.Copy(merged, o.Base.Metadata)
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if planned, ok := merged[key]; ok && o.Authority != "" && planned != given[key] {
			o.differ("--metadata "+key, planned, given[key])
		}
		merged[key] = given[key]
	}
	o.Base.Metadata = merged
}

func (o *Overlay) arms(given []Arm) error {
	base, cohort := o.Base, 0
	if o.Authority == "" && len(given) > 0 {
		base.Arms = nil
	}
	for _, arm := range base.Arms {
		cohort = max(cohort, arm.Cohort+1)
	}
	for i, arm := range given {
		if slices.ContainsFunc(given[:i], func(earlier Arm) bool { return earlier.Name == arm.Name }) {
			return fmt.Errorf("two arms are named %q; for replicas of one arm, write --arm %s=URL,URL", arm.Name, arm.Name)
		}
		switch planned := base.Arm(arm.Name); {
		case planned != nil:
			o.settings(" "+arm.Name, reflect.ValueOf(planned).Elem(), reflect.ValueOf(arm))
		case o.Authority == "" || o.Growable:
			arm.Cohort = cohort
			base.Arms = append(base.Arms, arm)
		default:
			o.differ("--arm "+arm.Name, nil, arm.Endpoints)
		}
	}
	return nil
}
