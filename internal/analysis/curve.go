package analysis

import (
	"cmp"
	"slices"

	"github.com/loadline/loadline/internal/spec"
)

// ReadCurve works out each point's spreads and whether it passes, then the arm's
// peak, capacity and headroom. Of points, which must ascend by rate, and of their
// trials, it needs only State, Offered, Good, Seconds, Goodput, Throughput and
// Attainment, so it serves for another client's results too.
func ReadCurve(arm *Arm, attainment float64) { readCurve(arm, attainment, 0) }

func readCurve(arm *Arm, attainment, backlog float64) {
	c := curve{arm: arm, resampler: resampler{map[int][]level{}}}
	for i := range arm.Points {
		p := &arm.Points[i]
		p.summarise(attainment)
		if p.State == measured && !p.Rate.IsInf() && p.Goodput != nil && p.Throughput != nil && p.Attainment != nil {
			c.points = append(c.points, p)
		}
	}
	if len(c.points) > 0 {
		arm.ThroughputPeak = c.highest(func(p *Point) float64 { return *p.Throughput }, throughputOf)
		if c.points[0].Sessions == nil { // sessions wait for their replies, so they make no backlog to read
			c.readSaturation(backlog)
		}
		c.readPeak()
		c.readCapacity()
	}
}

func (p *Point) summarise(target float64) {
	p.GoodputSpread = goodputOf(p.Trials).spread()
	p.ThroughputSpread = throughputOf(p.Trials).spread()
	p.AttainmentSpread = attainmentOf(p.Trials).spread()
	if p.State != measured || p.Attainment == nil {
		return
	}
	if p.Passes = *p.Attainment >= target && !p.Growing; !p.Passes {
		p.Shortfall = &Finding{Code: "shortfall", Values: Values{
			"rate": p.Rate, "attainment": *p.Attainment, "target": target, "outage": p.HadOutage(),
		}}
	}
	p.judgeClasses(target)
}

// curve is an arm's measured points.
type curve struct {
	arm    *Arm
	points []*Point
	resampler
}

func (c *curve) rate(i int) *float64 {
	if i < 0 || i >= len(c.points) {
		return nil
	}
	return new(float64(c.points[i].Rate))
}

func (c *curve) estimates(of func([]*Trial) estimate) []estimate {
	var list []estimate
	for _, p := range c.points {
		list = append(list, of(p.Trials))
	}
	return list
}

// repeated reports whether the points around i have the repeats that an interval needs.
func (c *curve) repeated(i int) bool {
	around := c.points[max(i-1, 0):min(i+2, len(c.points))]
	return !slices.ContainsFunc(around, func(p *Point) bool { return p.GoodputSpread == nil })
}

func (c *curve) highest(value func(*Point) float64, of func([]*Trial) estimate) *Mark {
	best := 0
	for i, p := range c.points {
		if value(p) > value(c.points[best]) {
			best = i
		}
	}
	p := c.points[best]
	if value(p) == 0 {
		return nil
	}
	m := &Mark{Value: value(p), Rate: float64(p.Rate), RateBelow: c.rate(best - 1), RateAbove: c.rate(best + 1), Growing: p.Growing}
	m.AtLeast = m.RateBelow == nil || m.RateAbove == nil
	if c.repeated(best) {
		interval := c.peak(c.estimates(of), best)
		m.Interval = &Interval{min(interval.Low, m.Value), max(interval.High, m.Value)}
	}
	return m
}

func (c *curve) readPeak() {
	arm := c.arm
	arm.Peak = c.highest(func(p *Point) float64 { return *p.Goodput }, goodputOf)
	peak := arm.Peak
	if peak == nil {
		return
	}
	arm.PeakGoodput, arm.PeakRate = new(peak.Value), new(peak.Rate)
	if top := arm.ThroughputPeak; top != nil && !peak.AtLeast && !peak.Growing && top.Value >= peak.Value {
		arm.Headroom = new(tidy(top.Value - peak.Value))
	}
	peak.Ceiling = c.ceiling()
}

// ceiling is the most goodput that could hide between grid rates, if that is
// well above the peak. More load never raises attainment, so within a step
// goodput is at most its top rate times its bottom rate's attainment; and it is
// never more than a saturated engine serves.
func (c *curve) ceiling() *float64 {
	most := 0.0
	for i, p := range c.points[1:] {
		bound := float64(p.Rate) * turnsEach(p.Trials) * *c.points[i].Attainment
		if saturation := c.arm.Saturation; p.Growing && saturation != nil {
			bound = min(bound, *saturation)
		}
		most = max(most, bound)
	}
	if peak := c.arm.Peak; most < 1.05*peak.Value || peak.Interval != nil && most < peak.Interval.High {
		return nil
	}
	return new(tidy(most))
}

func (c *curve) readCapacity() {
	arm, last := c.arm, len(c.points)-1
	for last >= 0 && !c.points[last].Passes {
		last--
	}
	if last < 0 {
		return
	}
	m := &Mark{Value: *c.rate(last), Rate: *c.rate(last), RateBelow: c.rate(last), RateAbove: c.rate(last + 1)}
	m.AtLeast = m.RateAbove == nil
	arm.Capacity, arm.CapacityRate = m, new(m.Value)

	var dips Findings
	var from spec.Number
	for _, p := range c.points[:last] {
		if !p.Passes {
			dips, from = append(dips, *p.Shortfall), cmp.Or(from, p.Rate)
		}
	}
	if len(dips) > 0 {
		arm.Findings.doubt(from, "not_monotone", Values{"capacity": c.points[last].Rate, "dips": dips})
	}
}

// HadOutage reports whether an endpoint stopped answering in one of the point's trials.
func (p *Point) HadOutage() bool {
	return slices.ContainsFunc(p.Trials, func(t *Trial) bool { return t.Outage })
}
