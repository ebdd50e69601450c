package main

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"
)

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
