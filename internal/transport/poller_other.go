//go:build !linux

package transport

// NewPoller returns the best poller for this system.
func NewPoller(int) (Poller, error) { return NewPortablePoller(), nil }

// Ports is the number of ephemeral ports that one source address has for one destination.
func Ports() int { return 65535 - 49152 + 1 } // the range that macOS and Windows use
