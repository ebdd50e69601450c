package analysis

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/spec"
)

// short writes a measured figure to three significant digits, without an exponent.
func short(x float64) string {
	if x == 0 {
		return "0"
	}
	decimals := max(0, 2-int(math.Floor(math.Log10(math.Abs(x)))))
	text := strconv.FormatFloat(x, 'f', decimals, 64)
	if decimals > 0 {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return text
}

func percent(share float64) string { return short(100*share) + "%" }

func exact(x float64) string { return spec.Number(x).String() }

// perSecond writes a rate of the grid exactly.
func perSecond[F ~float64](rate F) string {
	if spec.Number(rate).IsInf() {
		return "rate inf"
	}
	return spec.Number(rate).String() + "/s"
}

// listed joins items, and past a handful only counts the rest.
func listed(items []string) string { return plain.Some(items, 6) }

func kinds(failures []Failure) string {
	var items []string
	for _, f := range failures {
		items = append(items, fmt.Sprintf("%d %s", f.Count, f.Kind))
	}
	return listed(items)
}

// quoted is a failure's message, cut short, to follow a sentence.
func quoted(message string) string {
	if message == "" {
		return ""
	}
	if runes := []rune(message); len(runes) > 200 {
		message = string(runes[:200]) + "..."
	}
	return " (" + message + ")"
}
