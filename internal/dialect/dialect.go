// Package dialect is the former name of package engine.
package dialect

import "github.com/loadline/loadline/internal/engine"

// These are engine's.
var (
	Names          = engine.Names
	Lookup         = engine.Lookup
	ErrUnsupported = engine.ErrUnsupported
)
