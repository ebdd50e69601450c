package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/result"
)

const (
	exitOK          = 0
	exitFailed      = 1
	exitInvalid     = 2 // BLOCKED, INVALID and usage errors
	exitGateMissed  = 3
	exitInterrupted = 130
)

// exitCode ends a command that has already said all there is to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// explain prints what ended a command and returns its exit code.
func explain(ctx context.Context, err error, stderr io.Writer) int {
	if err == nil {
		return exitOK
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if ctx.Err() != nil {
		fmt.Fprintln(stderr, "loadline: interrupted")
		return exitInterrupted
	}
	state := result.StateOf(err)
	fmt.Fprintf(stderr, "loadline: %s: %s\n", state, plain.Lines(err.Error()))
	return int(exitFor(state))
}

func exitFor(state result.State) exitCode {
	switch state {
	case result.Measured:
		return exitOK
	case result.Failed:
		return exitFailed
	default:
		return exitInvalid
	}
}
