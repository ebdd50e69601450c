package stats

// Objectives are the latency limits, in milliseconds, that a good request
// meets. A nil limit is not an objective. Bounds are inclusive.
type Objectives struct {
	TTFT *float64 `json:"ttft_ms,omitzero"`
	TPOT *float64 `json:"tpot_ms,omitzero"`
	E2EL *float64 `json:"e2el_ms,omitzero"`
}
