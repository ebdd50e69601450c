//go:build !linux

package wire

import "time"

// Elsewhere each process counts from its own start. Any origin is correct.
func hostReading() time.Duration { return 0 }
