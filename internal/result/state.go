// Package result defines what a result folder stores: the plan and the
// attempts. It holds types and their own arithmetic, and knows nothing of files or of gRPC.
package result

import (
	"errors"
	"fmt"
	"slices"
)

// Format is the version of the result folder that this build writes.
const Format = 2

// State says whether figures stand.
type State string

// Every attempt, point, arm and comparison has one of these states.
const (
	Measured State = "MEASURED" // the figures stand; engine errors are data
	Failed   State = "FAILED"   // the endpoint failed, so nothing was measured
	Blocked  State = "BLOCKED"  // something needed was not configured; nothing was sent
	Invalid  State = "INVALID"  // bad input, an unfair comparison, or loadline's own fault
)

// byGravity puts our own fault after the engine's, since it may have caused it.
var byGravity = []State{Measured, Blocked, Failed, Invalid}

// Known reports whether s is one of the four states.
func (s State) Known() bool { return slices.Contains(byGravity, s) }

// Graver returns the graver of two states. Any known state is graver than an unknown one.
func Graver(a, b State) State {
	if slices.Index(byGravity, b) > slices.Index(byGravity, a) {
		return b
	}
	return a
}

// Error is an error that decides a state. Its text names the cause and the remedy.
type Error struct {
	State State
	Err   error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Errorf makes an error that decides state.
func Errorf(state State, format string, args ...any) error {
	return &Error{State: state, Err: fmt.Errorf(format, args...)}
}

// StateOf is the state that err leads to. An error that names none is Invalid.
func StateOf(err error) State {
	if err == nil {
		return Measured
	}
	if stated, ok := errors.AsType[*Error](err); ok {
		return stated.State
	}
	return Invalid
}
