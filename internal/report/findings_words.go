package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// findingWords are the functions that a finding's sentence may call.
func findingWords() template.FuncMap {
	return template.FuncMap{
		"planned": plannedText, "n": threeDigits, "count": plain.Count, "aside": inBrackets, "rate": perSecond,
		"pct": func(share float64) string { return threeDigits(100*share) + "%" },
		// Rounding down keeps a near miss from reading as the target.
		"pctDown":   func(share float64) string { return threeDigits(math.Floor(1000*share+1e-9)/10) + "%" },
		"pctExact":  func(share float64) string { return fmt.Sprintf("%.9g%%", 100*share) },
		"unbounded": func(rates []spec.Number) bool { return slices.ContainsFunc(rates, spec.Number.IsInf) },
		"names":     listing(func(name string) string { return name }),
		"shares":    listing(func(share float64) string { return threeDigits(100*share) + "%" }),
		"rates":     listing(perSecond),
		"trials":    listing(rateAndRun),
		"armTrials": listing(armTrial),
		"findings":  listing(func(f analysis.Finding) string { return wordFinding(&f) }),
		"kinds": func(failures []analysis.Failure) string {
			kinds := listing(func(f analysis.Failure) string { return fmt.Sprintf("%d %s", f.Count, f.Kind) })
			return kinds(failures) + inBrackets(failures[0].Message)
		},
	}
}

// listing makes a function that joins items, and past a handful only counts the rest.
func listing[T any](word func(T) string) func([]T) string {
	return func(items []T) string { return plain.Some(collect(items, word), 6) }
}

// threeDigits writes a measured figure without an exponent or trailing zeros.
func threeDigits(x float64) string {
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

// perSecond writes a rate of the grid exactly.
func perSecond(rate spec.Number) string {
	if rate.IsInf() {
		return "rate inf"
	}
	return rate.String() + "/s"
}

func rateAndRun(t result.Trial) string {
	switch t.Purpose {
	case result.Measure:
		return fmt.Sprintf("%s run %d", cmp.Or(when(t.Users > 0, t.Level().String()), perSecond(t.Rate)), t.Run)
	case result.Confirm:
		return fmt.Sprintf("%s fresh step %d", perSecond(t.Rate), t.Run)
	case result.Estimate, result.Search:
		return fmt.Sprintf("%s step %d", perSecond(t.Rate), t.Run)
	}
	return fmt.Sprintf("the %s trial", t.Purpose)
}

func armTrial(t result.Trial) string {
	if t.Purpose != result.Measure && t.Purpose != result.Estimate && t.Purpose != result.Confirm {
		return rateAndRun(t)
	}
	return t.Arm + " at " + rateAndRun(t)
}

// inBrackets is outside text, cut short, to follow a sentence.
func inBrackets(message string) string {
	if message == "" {
		return ""
	}
	if runes := []rune(message); len(runes) > 200 {
		message = string(runes[:200]) + "..."
	}
	return " (" + message + ")"
}
