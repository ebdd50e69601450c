package stats

import "math"

// MeanVariance returns the mean of values and their variance as a sample,
// which is NaN for fewer than two.
func MeanVariance(values []float64) (mean, variance float64) {
	n := float64(len(values))
	for _, value := range values {
		mean += value
	}
	mean /= n
	for _, value := range values {
		variance += (value - mean) * (value - mean)
	}
	return mean, variance / max(n-1, 0)
}

// Line fits y = intercept + slope·x by least squares. The slope is NaN if x
// never varies, and the correlation if either never does.
func Line(x, y []float64) (intercept, slope, correlation float64) {
	meanX, varianceX := MeanVariance(x)
	meanY, varianceY := MeanVariance(y)
	covariance := 0.0
	for i := range x {
		covariance += (x[i] - meanX) * (y[i] - meanY) / float64(len(x)-1)
	}
	slope = covariance / varianceX
	return meanY - slope*meanX, slope, covariance / math.Sqrt(varianceX*varianceY)
}

// NormalQuantile is the value below which the share p of a standard normal distribution lies.
func NormalQuantile(p float64) float64 { return math.Sqrt2 * math.Erfinv(2*p-1) }

// StudentQuantile is the value below which the share p of Student's t
// distribution lies. It is NaN with no degree of freedom.
func StudentQuantile(p float64, degrees int) float64 {
	n := float64(degrees)
	if degrees < 1 {
		return math.NaN()
	}
	if degrees > 1000 { // the exact sum grows long, and Fisher's expansion is good to 8 digits
		z := NormalQuantile(p)
		return z + z*(z*z+1)/(4*n) + z*(5*z*z*z*z+16*z*z+3)/(96*n*n)
	}
	low, high := -math.Pi/2, math.Pi/2
	for range 60 {
		if middle := (low + high) / 2; studentShare(middle, degrees) < p {
			low = middle
		} else {
			high = middle
		}
	}
	return math.Sqrt(n) * math.Tan(low)
}

// studentShare is the share of the distribution below √degrees·tan(angle). With
// that substitution the density is a power of the cosine, which integrates by parts.
func studentShare(angle float64, degrees int) float64 {
	sin, cos := math.Sincos(angle)
	share, term := 0.5, sin/2
	if degrees%2 == 1 {
		share, term = 0.5+angle/math.Pi, sin*cos/math.Pi
	}
	for k := 2 + degrees%2; k <= degrees; k += 2 {
		share += term
		term *= cos * cos * float64(k-1) / float64(k)
	}
	return share
}
