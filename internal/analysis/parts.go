package analysis

import (
	"maps"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/stats"
)

func endpointsOf(t *tally) []string {
	if arm := t.plan.Arm(t.attempt.Arm); arm != nil {
		return arm.Endpoints
	}
	return nil
}

func endpointParts(whole *Figures, tallies ...*tally) []EndpointPart {
	urls := endpointsOf(tallies[0])
	list := make([]EndpointPart, len(urls))
	for i, part := range partsOf(whole, groupWindows(len(urls), tallies, func(_ int, r *row) int { return int(r.endpoint) }), math.Inf(1)) {
		list[i] = EndpointPart{urls[i], part}
	}
	return list
}

func agentParts(whole *Figures, tallies ...*tally) []AgentPart {
	agents := map[string]result.Agent{}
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
	}
	names := slices.Collect(maps.Keys(agents))
	for _, t := range tallies {
		names = append(names, t.agents...)
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	places := make([][]int, len(tallies)) // of each tally's agents among the names
	for at, t := range tallies {
		for _, name := range t.agents {
			place, _ := slices.BinarySearch(names, name)
			places[at] = append(places[at], place)
		}
	}
	list, byAgent := []AgentPart{}, groupWindows(len(names), tallies, func(at int, r *row) int { return places[at][r.agent] })
	for i, part := range partsOf(whole, byAgent, millis(MaxLag(tallies[0].plan))/2) {
		if agent, listed := agents[names[i]]; listed || part.Offered > 0 {
			agent.Name = names[i]
			list = append(list, AgentPart{agent, part})
		}
	}
	return list
}

func partsOf(whole *Figures, g groups, notableDelay float64) []Part {
	parts := make([]Part, len(g.counts))
	for i, c := range g.counts {
		parts[i] = Part{Offered: c.offered, Completed: c.completed, Good: c.good, Attainment: ratio(c.good, c.offered)}
	}
	if i := slices.IndexFunc(parts, func(p Part) bool { return p.Offered == whole.Offered }); i >= 0 {
		parts[i].TTFT, parts[i].E2EL, parts[i].SendLag, parts[i].ClientDelay = whole.TTFT, whole.E2EL, whole.SendLag, whole.ClientDelay
		return parts
	}
	ttft, e2el, lag, delay := g.distributions(ttftOf), g.distributions(e2elOf), g.distributions(sendLagOf), g.distributions(delayOf)
	for i := range parts {
		parts[i].TTFT, parts[i].E2EL, parts[i].SendLag, parts[i].ClientDelay = ttft[i], e2el[i], lag[i], delay[i]
	}
	markOutliers(parts, notableDelay)
	return parts
}

// markOutliers sets each part against the median of the others. A p99 client
// delay stands out only above notableDelay.
func markOutliers(all []Part, notableDelay float64) {
	const fewest = 20 // with fewer requests, chance makes outliers
	var parts []*Part
	var attainments, ttfts, delays []float64
	for i := range all {
		if p := &all[i]; p.Offered >= fewest {
			parts, attainments = append(parts, p), append(attainments, *p.Attainment)
			if p.TTFT != nil {
				ttfts = append(ttfts, p.TTFT.P50)
			}
			if p.ClientDelay != nil {
				delays = append(delays, p.ClientDelay.P99)
			}
		}
	}
	slices.Sort(attainments)
	slices.Sort(ttfts)
	slices.Sort(delays)
	for _, part := range parts {
		// The median of no others is NaN, which fails every test.
		attainment, ttft, delay := medianWithout(attainments, *part.Attainment), math.NaN(), math.NaN()
		if part.TTFT != nil {
			ttft = medianWithout(ttfts, part.TTFT.P50)
		}
		if part.ClientDelay != nil {
			delay = medianWithout(delays, part.ClientDelay.P99)
		}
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

func medianWithout(sorted []float64, own float64) float64 {
	at, _ := slices.BinarySearch(sorted, own)
	return stats.Percentile(slices.Concat(sorted[:at], sorted[at+1:]), 50)
}
