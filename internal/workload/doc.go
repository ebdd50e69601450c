// Package workload turns a loadcore.Workload into request bodies.
//
// Open checks a workload and reads its file, Calibrate learns what words cost
// on a server, and Source.Draw gives the requests of one trial. The same
// workload, Fit and Draw give the same bytes on every platform and in every
// release, since stored plans are resumed and compared by their digests.
//
// The package knows nothing of networks, schedules or engines.
package workload
