package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/loadline/loadline/internal/fleet"
)

// untilSignal ends at the first signal, which seals what is complete. A later one ends the process at
// once, unless it is an echo: timeout(1) and some schedulers signal a process and then its whole group.
func untilSignal() (context.Context, context.CancelCauseFunc) {
	const echo = time.Second
	ctx, cancel := context.WithCancelCause(context.Background())
	signals, hangups := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // nohup means the run to go on
		signal.Notify(hangups, syscall.SIGHUP)
	}
	// Sockets raise SIGPIPE too, so it only stops killing the process, and pipe sees the error.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		var cause error
		select {
		case <-hangups:
		case caught := <-signals:
			if caught == syscall.SIGTERM {
				cause = fleet.ErrTerminated
			}
		}
		cancel(cause)
		time.Sleep(echo)
		signal.Stop(signals)
	}()
	return ctx, cancel
}

// pipe is an output whose reader's going is an interrupt.
type pipe struct {
	file      *os.File
	interrupt context.CancelCauseFunc
}

func (p pipe) Fd() uintptr { return p.file.Fd() }

func (p pipe) Write(data []byte) (int, error) {
	n, err := p.file.Write(data)
	if errors.Is(err, syscall.EPIPE) {
		p.interrupt(err)
	}
	return n, err
}
