// Package analysis turns stored records into every published figure and decides
// whether each stands. Judge scores one attempt; Analyze builds a folder's report.
//
// It is deterministic, so that verify can recompute a report. It sends nothing,
// writes nothing, and knows nothing of how a report is drawn.
//
// Rates are in requests a second, shares run from 0 to 1, and latencies are in
// milliseconds. A figure that is not known is nil, never 0.
package analysis
