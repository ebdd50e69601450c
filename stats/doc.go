// Package stats holds the arithmetic that agents and the coordinator share:
// the objectives that make a request good, percentiles, and HDR histograms.
// It does no I/O, and knows nothing of trials or result folders.
package stats
