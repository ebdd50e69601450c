package analysis

import (
	"maps"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/result"
)

func endpointsOf(t *tally) []string {
	if arm := t.plan.Arm(t.attempt.Arm); arm != nil {
		return arm.Endpoints
	}
	return nil
}

func endpointParts(whole *Figures, tallies ...*tally) []EndpointPart {
	rows := map[int][]*row{}
	for r := range rowsOf(window, tallies...) {
		rows[int(r.endpoint)] = append(rows[int(r.endpoint)], r)
	}
	urls := endpointsOf(tallies[0])
	list, parts := make([]EndpointPart, len(urls)), make([]*Part, len(urls))
	for i, url := range urls {
		list[i] = EndpointPart{URL: url, Part: partOf(whole, rows[i])}
		parts[i] = &list[i].Part
	}
	markOutliers(parts, math.Inf(1))
	return list
}

func agentParts(whole *Figures, tallies ...*tally) []AgentPart {
	rows, agents := map[string][]*row{}, map[string]result.Agent{}
	for _, t := range tallies {
		for _, agent := range t.attempt.Agents {
			if earlier, ok := agents[agent.Name]; ok {
				agent.Requests += earlier.Requests
				agent.CPU = max(agent.CPU, earlier.CPU)
				if earlier.Clock.Bound > agent.Clock.Bound {
					agent.Clock = earlier.Clock
				}
			}
			agents[agent.Name] = agent
		}
		for r := range rowsOf(window, t) {
			rows[t.agents[r.agent]] = append(rows[t.agents[r.agent]], r)
		}
	}
	for name := range rows {
		if _, ok := agents[name]; !ok {
			agents[name] = result.Agent{Name: name}
		}
	}
	list, parts := make([]AgentPart, len(agents)), make([]*Part, len(agents))
	for i, name := range slices.Sorted(maps.Keys(agents)) {
		list[i] = AgentPart{Agent: agents[name], Part: partOf(whole, rows[name])}
		parts[i] = &list[i].Part
	}
	markOutliers(parts, millis(MaxLag(tallies[0].plan))/2)
	return list
}

func partOf(whole *Figures, rows []*row) Part {
	if len(rows) == whole.Offered {
		return Part{
			Offered: whole.Offered, Completed: whole.Completed, Good: whole.Good, Attainment: whole.Attainment,
			TTFT: whole.TTFT, E2EL: whole.E2EL, SendLag: whole.SendLag, ClientDelay: whole.ClientDelay,
		}
	}
	all := slices.Values(rows)
	p := Part{
		Offered: len(rows),
		TTFT:    distribution(all, ttftOf), E2EL: distribution(all, e2elOf),
		SendLag: distribution(all, sendLagOf), ClientDelay: distribution(all, delayOf),
	}
	forget(p.TTFT, p.E2EL, p.SendLag, p.ClientDelay)
	for _, r := range rows {
		p.Completed += one(r.ending == completed)
		p.Good += one(r.good)
	}
	p.Attainment = ratio(p.Good, p.Offered)
	return p
}

// markOutliers sets each part against the median of the others. A p99 client
// delay stands out only above notableDelay.
func markOutliers(parts []*Part, notableDelay float64) {
	const fewest = 20 // with fewer requests, chance makes outliers
	parts = slices.DeleteFunc(slices.Clone(parts), func(p *Part) bool { return p.Offered < fewest })
	for _, part := range parts {
		var attainments, ttfts, delays []float64
		for _, other := range parts {
			if other == part {
				continue
			}
			attainments = append(attainments, *other.Attainment)
			if other.TTFT != nil {
				ttfts = append(ttfts, other.TTFT.P50)
			}
			if other.ClientDelay != nil {
				delays = append(delays, other.ClientDelay.P99)
			}
		}
		// The median of no others is NaN, which fails every test.
		attainment, ttft, delay := median(attainments), median(ttfts), median(delays)
		switch {
		case part.ClientDelay != nil && part.ClientDelay.P99 > max(3*delay, notableDelay):
			part.Finding = &Finding{Code: "outlier_delay", Values: Values{"own": part.ClientDelay.P99, "others": delay}}
		case *part.Attainment < attainment-max(0.2, 2/math.Sqrt(float64(part.Offered))):
			part.Finding = &Finding{Code: "outlier_attainment", Values: Values{"own": *part.Attainment, "others": attainment}}
		case part.Completed >= fewest && part.TTFT != nil && part.TTFT.P50 > 2*ttft+5:
			part.Finding = &Finding{Code: "outlier_ttft", Values: Values{"own": part.TTFT.P50, "others": ttft}}
		}
	}
}
