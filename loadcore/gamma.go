package loadcore

import (
	"math"
	"math/rand/v2"
)

// gamma draws from the Gamma distribution with the given shape and a mean of 1.
// Folders of format 1 regenerate their schedules, so the order of the draws and
// of the arithmetic must not change.
func gamma(random *rand.Rand, shape float64) float64 {
	switch {
	case math.IsInf(shape, 1):
		return 1
	case shape == 1:
		return random.ExpFloat64()
	case shape < 0.2:
		return smallGamma(random, shape) / shape
	}
	// Marsaglia and Tsang (2000). A shape under 1 is drawn at one more, and scaled back.
	d, scale := shape-1.0/3, 1.0
	if shape < 1 {
		d, scale = d+1, math.Pow(random.Float64(), 1/shape)
	}
	for c := 1 / (3 * math.Sqrt(d)); ; {
		normal := random.NormFloat64()
		root := 1 + normal*c
		if v := root * root * root; root > 0 && math.Log(random.Float64()) < 0.5*normal*normal+d*(1-v+math.Log(v)) {
			return scale * d * v / shape
		}
	}
}

// smallGamma follows Liu, Martin and Syring (2017): it draws z = -shape × log(x)
// by rejection, under an envelope that is exponential on each side of 0.
func smallGamma(random *rand.Rand, shape float64) float64 {
	leftRate := 1/shape - 1
	leftWeight := math.Log1p(1 / leftRate / math.E)
	for {
		z := random.ExpFloat64() - leftWeight
		logEnvelope := -z
		if z < 0 {
			z = -random.ExpFloat64() / leftRate
			logEnvelope = leftRate*z - 1
		}
		if x := math.Exp(-z / shape); -z-x-logEnvelope > -random.ExpFloat64() {
			return x
		}
	}
}
