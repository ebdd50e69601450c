// Package analysis turns records into every published figure, and into coded
// findings that say whether each stands. Judge scores one attempt, and Analyze
// a whole study.
//
// It is deterministic, so that verify can recompute a report. It does no I/O and
// writes no sentence: the fields that hold prose are left for package report to fill.
//
// Rates are in requests a second, shares run from 0 to 1, and latencies are in
// milliseconds. A figure that is not known is nil, never 0.
package analysis
