package sim

import "time"

// NimbleModel answers a short request in about 100 ms, but batches only a few.
// It and [PackingModel] swap places along the curve.
func NimbleModel() Model {
	m := DefaultModel()
	m.StepCost, m.DecodeCost, m.MaxBatch = 5500*time.Microsecond, 100*time.Microsecond, 9
	return m
}

// PackingModel takes half as long again as [NimbleModel] over one request, and carries more of them.
func PackingModel() Model {
	m := DefaultModel()
	m.StepCost, m.DecodeCost, m.MaxBatch = 8500*time.Microsecond, 20*time.Microsecond, 20
	return m
}
