package analysis

import (
	"math"
	"slices"
)

// Demand is the traffic that a fleet must carry.
type Demand struct {
	// Peak is the rate that the fleet is sized for, and Mean the one that its cost is spread over.
	Peak float64 `json:"peak_rate"`
	Mean float64 `json:"mean_rate"`
	// OutputTokens is the mean length of a reply; 0 takes that of the measured workload.
	OutputTokens float64 `json:"output_tokens,omitzero"`
	// Headroom is the share by which the peak may grow. Spares are replicas on top of that.
	Headroom float64 `json:"headroom"`
	Spares   int     `json:"spare_replicas"`
}

// Replica is one endpoint of an arm, as the user describes it.
type Replica struct {
	GPUs int `json:"gpus"`
	// Price is that of one GPU for an hour, in any currency.
	Price float64 `json:"gpu_price"`
	// Capacity is the arm's, divided among its endpoints.
	Capacity float64 `json:"capacity"`
}

// Fleet is what it takes for an arm to carry a demand, if the capacities of replicas add up.
type Fleet struct {
	FleetSize
	// Least and Most are the sizes at the two ends of the capacity's interval; nil where it has no such end.
	Least *FleetSize `json:"least"`
	Most  *FleetSize `json:"most"`
	// AtMost says that the capacity is only "at least", so that a smaller fleet may do.
	AtMost  bool    `json:"at_most"`
	Demand  Demand  `json:"demand"`
	Replica Replica `json:"replica"`
	// Energy is nil unless power was sampled at a rate that passed.
	*Energy
}

// FleetSize is a number of replicas, and what they cost.
type FleetSize struct {
	Replicas    int     `json:"replicas"`
	GPUs        int     `json:"gpus"`
	CostPerHour float64 `json:"cost_per_hour"`
	// CostPerMillion is over the output tokens demanded; nil where there are none, or they were not counted.
	CostPerMillion *float64 `json:"cost_per_million_output_tokens"`
}

// Energy is what all the GPUs on the agents' hosts drew at the highest rate that passed.
type Energy struct {
	JoulesPerGood  float64  `json:"joules_per_good_request"`
	JoulesPerToken *float64 `json:"joules_per_output_token"`
	PowerRate      float64  `json:"power_at_rate"`
	PowerGPUs      int      `json:"power_gpus"`
}

// SizeFleet takes the capacity that the arm showed over so many endpoints. Its Low is NaN if it has no interval.
func (a *Arm) SizeFleet(c *Estimate, endpoints int, d Demand, r Replica) {
	tokens := d.OutputTokens
	if _, output := a.MeanLengths(); tokens == 0 {
		var trials []*Trial
		for _, p := range a.Points {
			trials = append(trials, p.Trials...)
		}
		tokens = output * turnsEach(trials)
	}
	size := func(capacity float64) *FleetSize {
		needed := math.Ceil(tidy(d.Peak * (1 + d.Headroom) * float64(endpoints) / capacity))
		if !(needed < 1e12) {
			return nil
		}
		s := &FleetSize{Replicas: max(int(needed), 1) + d.Spares}
		s.GPUs = s.Replicas * r.GPUs
		if s.CostPerHour = tidy(float64(s.GPUs) * r.Price); tokens > 0 {
			s.CostPerMillion = new(tidy(s.CostPerHour / (d.Mean * tokens * 3600 / 1e6)))
		}
		return s
	}
	likely := size(c.Rate)
	if likely == nil {
		return
	}
	r.Capacity = tidy(c.Rate / float64(endpoints))
	a.Fleet = &Fleet{FleetSize: *likely, Most: size(c.Low), AtMost: c.AtLeast, Demand: d, Replica: r, Energy: a.energy()}
	if c.High != nil {
		a.Fleet.Least = size(*c.High)
	}
}

// MeanLengths are the prompt and output tokens of a completed request; 0 where they were not counted.
func (a *Arm) MeanLengths() (input, output float64) {
	completed := 0.0
	for _, p := range a.Points {
		if p.OutputTokens != nil {
			completed, output = completed+float64(p.Completed), output+float64(*p.OutputTokens)
			if p.InputTokens != nil {
				input += float64(*p.InputTokens)
			}
		}
	}
	return input / max(completed, 1), output / max(completed, 1)
}

func (a *Arm) energy() *Energy {
	for _, p := range slices.Backward(a.Points) {
		if !p.Passes {
			continue
		}
		var joules float64
		var good, tokens, gpus int
		for _, t := range p.Trials {
			if watts, sampled := t.power(); sampled > 0 && sampled >= gpus {
				joules, good, gpus = joules+watts*(t.WindowEnd-t.WindowStart), good+t.Good, sampled
				if t.OutputTokens != nil {
					tokens += *t.OutputTokens
				}
			}
		}
		if good > 0 {
			return &Energy{JoulesPerGood: joules / float64(good), JoulesPerToken: ratio(joules, tokens), PowerRate: float64(p.Rate), PowerGPUs: gpus}
		}
	}
	return nil
}

// power adds up each GPU's mean watts within the window. It counts no GPU unless all were read there.
func (t *Trial) power() (watts float64, gpus int) {
	for _, s := range t.Timeline.Series {
		if s.Source != "gpu" || s.Key != "power_w" {
			continue
		}
		var sum, readings float64
		for _, point := range s.Points {
			if t.WindowStart <= point[0] && point[0] <= t.WindowEnd {
				sum, readings = sum+point[1], readings+1
			}
		}
		if readings == 0 {
			return 0, 0
		}
		watts, gpus = watts+sum/readings, gpus+1
	}
	return watts, gpus
}
