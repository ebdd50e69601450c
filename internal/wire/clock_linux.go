package wire

import (
	"time"

	"golang.org/x/sys/unix"
)

func hostReading() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // any origin is correct, zero included
	return time.Duration(now.Nano())
}
