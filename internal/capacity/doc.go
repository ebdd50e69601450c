// Package capacity estimates the highest rate at which an engine keeps its
// objectives in steady state, with a 95% interval, and chooses the trials that
// narrow that interval soonest. Estimate and Next are pure functions of the
// trials so far. The package does no I/O, writes no prose, and knows nothing of
// arms, agents or folders.
//
// Near the knee a short run is mostly luck. So a small model of the engine, the
// twin, is fitted to the records and given the very same arrivals and sizes.
// The twin shares the run's luck, and its own steady state is cheap to simulate.
// docs/capacity-method.md has the method, and benchmarks/coverage tests it.
package capacity
