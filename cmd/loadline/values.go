package main

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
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

// listMapper fills a slice of strings or numbers from repeated flags and from
// values separated by spaces. With commas (type:"list") it also splits each
// value; without (type:"pairs") a value such as KEY=a,b stays whole.
func listMapper(commas bool) kong.MapperFunc {
	return func(ctx *kong.DecodeContext, target reflect.Value) error {
		var items []string
		for first := true; first || continuesList(ctx.Scan.Peek()); first = false {
			token := ctx.Scan.Pop()
			text := fmt.Sprint(token.Value)
			if token.IsEOL() || strings.HasPrefix(text, "--") {
				return fmt.Errorf("expected a value but got %q", token)
			}
			if commas {
				items = append(items, splitList(text)...)
			} else {
				items = append(items, text)
			}
		}
		if len(items) == 0 {
			return fmt.Errorf("expected at least one value")
		}
		for _, item := range items {
			element := reflect.New(target.Type().Elem()).Elem()
			switch {
			case element.CanFloat():
				number, err := strconv.ParseFloat(item, 64)
				if err != nil {
					return fmt.Errorf("%q is not a number", item)
				}
				element.SetFloat(number)
			case element.CanInt():
				number, err := strconv.ParseInt(item, 10, 32)
				if err != nil {
					return fmt.Errorf("%q is not a whole number", item)
				}
				element.SetInt(number)
			default:
				element.SetString(item)
			}
			target.Set(reflect.Append(target, element))
		}
		return nil
	}
}

func continuesList(next kong.Token) bool {
	if next.IsEOL() {
		return false
	}
	_, notNumber := strconv.ParseFloat(next.String(), 64)
	return next.IsValue() || notNumber == nil
}

// splitList splits text at commas and spaces.
func splitList(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }
