package page

import (
	"math"
	"slices"
	"strconv"
	"time"
)

// Scale is the way that values are spread along an axis.
type Scale int

// A Linear axis starts at zero, so that heights can be compared.
const (
	Linear Scale = iota
	Log
	Share // from 0 to 1, shown as a percentage
	Nines // percentiles, with 90, 99 and 99.9 evenly spaced
	Time  // Unix seconds, shown in UTC
)

// Axis is one side of a chart.
type Axis struct {
	Name  string
	Scale Scale
	// Max, if not 0, is the least that the axis reaches; charts that share it line up.
	Max float64
}

func (a Axis) shows(value float64) bool {
	position := a.position(value)
	return !math.IsNaN(position) && !math.IsInf(position, 0)
}

// position maps a value to the evenly spaced scale that is drawn.
func (a Axis) position(value float64) float64 {
	switch a.Scale {
	case Log:
		return math.Log10(value)
	case Nines:
		return -math.Log10(1 - value/100)
	default:
		return value
	}
}

type tick struct {
	value float64
	label string
}

// ruler is an axis laid from one coordinate to another.
type ruler struct {
	Axis
	ticks      []tick
	start, end float64
}

func (r ruler) last() float64 { return r.ticks[len(r.ticks)-1].value }

// at keeps what lies past the axis at its edge.
func (r ruler) at(value float64) float64 {
	low, high := r.position(r.ticks[0].value), r.position(r.last())
	return r.start + (r.end-r.start)*min(max((r.position(value)-low)/(high-low), 0), 1)
}

// ticks returns round values that span values, about want of them.
func (a Axis) ticks(values []float64, want int) (ticks []tick) {
	if a.Max > 0 {
		values = append(values, a.Max)
	}
	if len(values) == 0 {
		values = []float64{1}
	}
	low, high := slices.Min(values), slices.Max(values)
	add := func(value float64, label string) { ticks = append(ticks, tick{value, label}) }
	switch a.Scale {
	case Share:
		step := 25
		if want < 4 {
			step = 50
		}
		for percent := 0; percent <= 100; percent += step {
			add(float64(percent)/100, strconv.Itoa(percent)+"%")
		}
	case Nines:
		add(0, "0")
		add(50, "p50")
		for nines := 1.0; nines == 1 || nines-1 < a.position(high)-1e-6; nines++ {
			percentile := 100 - 100/math.Pow(10, nines)
			add(percentile, "p"+strconv.FormatFloat(percentile, 'f', max(0, int(nines)-2), 64))
		}
	case Time:
		return timeTicks(low, high, want)
	case Log:
		for _, value := range logSteps(low, high, want) {
			add(value, short(value))
		}
	default:
		for _, value := range roundSteps(high, want) {
			add(value, short(value))
		}
	}
	return ticks
}

// roundSteps returns round, even steps from 0 to high or just past it, about want of them.
func roundSteps(high float64, want int) []float64 {
	if high < 1e-9 {
		high = 1
	}
	least := high / float64(want+1)
	decade := math.Pow(10, math.Floor(math.Log10(least)))
	step := 10 * decade
	for _, factor := range []float64{5, 2, 1} {
		if factor*decade >= least {
			step = factor * decade
		}
	}
	steps := make([]float64, int(math.Ceil(high/step-1e-9))+1)
	for i := range steps {
		steps[i] = float64(i) * step
	}
	return steps
}

// timeTicks lie on both sides of low and high, so that no point stands on an axis.
func timeTicks(low, high float64, want int) (ticks []tick) {
	const minute, hour, day = 60, 3600, 86400
	least := (high - low) / float64(max(want-2, 1))
	step := day * math.Ceil(least/day)
	for _, round := range []float64{12 * hour, 6 * hour, 3 * hour, hour, 30 * minute, 10 * minute, 5 * minute, minute} {
		if round >= least {
			step = round
		}
	}
	for at := step * (math.Ceil(low/step) - 1); at-step <= high; at += step {
		layout := "15:04"
		switch {
		case high-low > 300*day:
			layout = "2 Jan 06"
		case math.Mod(at, day) == 0:
			layout = "2 Jan"
		case len(ticks) == 0:
			layout = "2 Jan 15:04"
		}
		ticks = append(ticks, tick{at, time.Unix(int64(at), 0).UTC().Format(layout)})
	}
	return ticks
}

func logSteps(low, high float64, want int) (steps []float64) {
	for _, factors := range [][]float64{{1, 2, 5}, {1, 3}, {1}} {
		steps = nil
		for exponent := math.Floor(math.Log10(low)); len(steps) < 2 || steps[len(steps)-1] < high; exponent++ {
			for _, factor := range factors {
				switch value := factor * math.Pow(10, exponent); {
				case value <= low:
					steps = []float64{value}
				case len(steps) < 2 || steps[len(steps)-1] < high:
					steps = append(steps, value)
				}
			}
		}
		if len(steps) <= want+3 {
			break
		}
	}
	return steps
}

// short writes a tick's value in few characters: 0.5, 2000, 20k, 1.5M.
func short(value float64) string {
	suffix := ""
	switch {
	case value >= 1e6:
		value, suffix = value/1e6, "M"
	case value >= 1e4:
		value, suffix = value/1e3, "k"
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 6, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64) + suffix
}
