package transport

import (
	"errors"

	"golang.org/x/sys/windows"
)

// Descriptors returns how many more this process may open. Windows sets no useful limit.
func Descriptors(int) int { return 1 << 24 }

// Exhausted reports whether err says that this host ran out of descriptors, ports or memory.
func Exhausted(err error) bool {
	return errors.Is(err, windows.WSAEMFILE) || errors.Is(err, windows.WSAENOBUFS) || errors.Is(err, windows.WSAEADDRINUSE)
}
