package spec

import (
	"github.com/loadline/loadline/internal/capacity"
	"github.com/loadline/loadline/loadcore"
)

// Default is a study of that kind with nothing given, and no arms.
func Default(kind Kind) *Spec {
	p := &Spec{
		Kind:       kind,
		Workload:   loadcore.Workload{Dataset: "random", InputLen: 1024, OutputLen: 128, IgnoreEOS: true},
		Load:       Load{Runs: kinds[kind].runs, Burstiness: 1, Routing: "random", RequestTimeout: loadcore.DefaultTimeout},
		Protocol:   Protocol{Flush: kinds[kind].flush},
		Attainment: DefaultAttainment,
	}
	if kind.Steered() {
		p.Goal = Goal{Precision: capacity.DefaultPrecision, MaxRequests: capacity.DefaultRequests}
	}
	return p
}

const (
	// DefaultAttainment is the share of offered requests that must be good at the capacity.
	DefaultAttainment = 0.9
	// DefaultWindow is the requests of a window, where no file decides it.
	DefaultWindow = 1000
)
