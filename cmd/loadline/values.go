package main

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/alecthomas/kong"

	"github.com/loadline/loadline/internal/spec"
)

// count and positive are flags whose zero value means that they were not given.
type (
	count    int
	positive float64
)

func (n *count) Decode(ctx *kong.DecodeContext) error {
	text := ctx.Scan.Pop().String()
	value, err := strconv.Atoi(text)
	if err != nil || value < 1 {
		return fmt.Errorf("must be a whole number, at least 1, not %q", text)
	}
	*n = count(value)
	return nil
}

func (p *positive) Decode(ctx *kong.DecodeContext) error {
	text := ctx.Scan.Pop().String()
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || !(value > 0) {
		return fmt.Errorf("must be a number above 0, not %q", text)
	}
	*p = positive(value)
	return nil
}

// share is written 3% or 0.03.
type share float64

func (s *share) Decode(ctx *kong.DecodeContext) error {
	text := ctx.Scan.Pop().String()
	value, _, err := spec.ParseShare(text)
	if err != nil || !(value > 0 && value < 1) {
		return fmt.Errorf("must be a share above 0 and below 1, such as 3%% or 0.03, not %q", text)
	}
	*s = share(value)
	return nil
}

// durationMapper reads a time such as 90s or 1h30m, or a bare number of unit. It refuses one below least.
func durationMapper(unit, least time.Duration) kong.MapperFunc {
	return func(ctx *kong.DecodeContext, target reflect.Value) error {
		text := ctx.Scan.Pop().String()
		value, err := time.ParseDuration(text)
		if err != nil {
			value, err = time.ParseDuration(text + unit.String()[1:])
		}
		if err != nil || value < least {
			return fmt.Errorf("must be a time above 0, such as 250ms, 90s or 1h, not %q", text)
		}
		target.SetInt(int64(value))
		return nil
	}
}

// flushMapper reads a flush mode. A bare --flush asks for a flush, so it requires one.
func flushMapper(ctx *kong.DecodeContext, target reflect.Value) error {
	mode := "require"
	if ctx.Scan.Peek().IsValue() {
		mode = ctx.Scan.Pop().String()
	}
	if !slices.Contains([]string{"auto", "require", "off"}, mode) {
		return fmt.Errorf("must be auto, require or off, not %q", mode)
	}
	target.SetString(mode)
	return nil
}
