package capacity

import (
	"math"
	"slices"
	"strconv"
)

// z95 is the half-width of a 95% interval, in known standard errors. z99 leaves out 1% on one side.
const z95, z99 = 1.96, 2.33

func logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func logit(p float64) float64 { return math.Log(p / (1 - p)) }

func clamp[T int | float64](x, low, high T) T { return max(low, min(x, high)) }

func count(marks []bool) (n int) {
	for _, mark := range marks {
		if mark {
			n++
		}
	}
	return n
}

// interpolate joins the points with lines, and is level beyond them. xs must not descend.
func interpolate(xs, ys []float64, x float64) float64 {
	i, _ := slices.BinarySearch(xs, x)
	switch i {
	case 0:
		return ys[0]
	case len(xs):
		return ys[i-1]
	}
	return ys[i-1] + (ys[i]-ys[i-1])*(x-xs[i-1])/(xs[i]-xs[i-1])
}

// round keeps so many significant digits.
func round(x float64, digits int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64)
	return rounded
}

// moments is a running mean and variance.
type moments struct{ n, mean, squares float64 }

func (m *moments) add(x float64) {
	m.n++
	delta := x - m.mean
	m.mean += delta / m.n
	m.squares += delta * (x - m.mean)
}

func (m *moments) standardError() float64 { return math.Sqrt(m.squares / max(m.n-1, 1) / m.n) }

// deviance is twice the log likelihood that is lost by expecting a share p of n requests to miss, when k did.
func deviance(k, n, p float64) (d float64) {
	p = clamp(p, 1e-6, 1-1e-6)
	if k > 0 {
		d += k * math.Log(k/n/p)
	}
	if k < n {
		d += (n - k) * math.Log((1-k/n)/(1-p))
	}
	return 2 * d
}

func squared(x float64) float64 { return x * x }
