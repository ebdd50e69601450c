package analysis

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/result"
)

const measured = result.Measured

// worsen adds a reason, and keeps the graver of the two states. Our own fault
// outranks the engine's, since it may have caused it.
func worsen(v *result.Verdict, state result.State, format string, args ...any) {
	order := []result.State{result.Measured, result.Blocked, result.Failed, result.Invalid}
	if slices.Index(order, state) < 0 {
		state = result.Invalid
	}
	if slices.Index(order, state) > slices.Index(order, v.State) {
		v.State = state
	}
	v.Reasons = appendNew(v.Reasons, fmt.Sprintf(format, args...))
}

func appendNew(list []string, texts ...string) []string {
	for _, text := range texts {
		if !slices.Contains(list, text) {
			list = append(list, text)
		}
	}
	return list
}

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

func exact(x float64) string { return result.Number(x).String() }

// perSecond writes a rate of the grid exactly.
func perSecond[F ~float64](rate F) string {
	if result.Number(rate).IsInf() {
		return "rate inf"
	}
	return result.Number(rate).String() + "/s"
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// listed joins items, and past a handful only counts the rest.
func listed(items []string) string {
	const most = 6
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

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
