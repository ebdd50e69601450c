package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// unknown stands where there is no figure. A 0 is always a measured 0.
const unknown = "–"

// value is NaN for an unknown figure, which charts skip and figure prints as unknown.
func value(v *float64) float64 {
	if v == nil {
		return math.NaN()
	}
	return *v
}

func figure(v float64) string {
	if math.IsNaN(v) {
		return unknown
	}
	return page.Figure(v)
}

func signed(v float64) string {
	if v > 0 {
		return "+" + figure(v)
	}
	return figure(v)
}

// Share writes a percentage. It rounds down, so that a share just short of a target never reads as meeting it.
func Share(v *float64) string {
	if v == nil {
		return unknown
	}
	return strconv.FormatFloat(math.Floor(*v*1000+1e-6)/10, 'f', 1, 64) + "%"
}

func percent(format string, v *float64) string {
	if v == nil {
		return unknown
	}
	return fmt.Sprintf(format, *v*100) + "%"
}

func target(attainment float64) string { return fmt.Sprintf("%.6g%%", attainment*100) }

func millis(d time.Duration) string { return figure(float64(d) / float64(time.Millisecond)) }

// rateText keeps a rate as it was typed, unless it is a quotient such as a trace's mean.
func rateText(rate spec.Number) string {
	if text := rate.String(); len(text) <= 7 {
		return text
	}
	return figure(float64(rate))
}

// sameRate takes a rate as a report prints it, too.
func sameRate(rate, typed float64) bool {
	shown, _ := strconv.ParseFloat(rateText(spec.Number(rate)), 64)
	return rate == typed || shown == typed
}

// extent writes the least and the greatest of some values, or the one value; "" for none.
func extent(values []float64, write func(float64) string) string {
	if len(values) == 0 {
		return ""
	}
	low, high := write(slices.Min(values)), write(slices.Max(values))
	if low == high {
		return low
	}
	return low + " to " + high
}

func whole(v float64) string { return strconv.FormatFloat(v, 'f', 0, 64) }

// when is text if the condition holds, and else "", which known and join leave out.
func when[T ~string](condition bool, text T) T {
	if condition {
		return text
	}
	return ""
}

// join leaves out empty parts.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(s string) bool { return s == "" }), separator)
}

// distinct adds an item to a list that does not have it yet.
func distinct(list []string, item string) []string {
	if item == "" || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// StateCell gives a state its tone.
func StateCell(state result.State) page.Cell {
	if state == result.Measured {
		return page.Cell{Text: string(state), Tone: page.Good}
	}
	return page.Cell{Text: string(state), Tone: page.Bad}
}

func cells(texts ...string) []page.Cell {
	row := make([]page.Cell, len(texts))
	for i, text := range texts {
		row[i].Text = text
	}
	return row
}

// brief shortens outside text that has no bound of its own.
func brief(s string, most int) string {
	if runes := []rune(strings.TrimSpace(s)); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return strings.TrimSpace(s)
}
