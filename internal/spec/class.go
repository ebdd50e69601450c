package spec

import (
	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// Class is a share of the traffic, with its workload and objectives.
type Class struct {
	Workload   loadcore.Workload
	Fit        workload.Fit
	Objectives stats.Objectives
}

// Class is the one class of a plain study.
func (p *Spec) Class() Class { return Class{p.Workload, p.Fit, p.Objectives} }
