// Package stats turns records into figures: percentiles, histograms, goodput,
// curves and their intervals. It does no I/O.
package stats
