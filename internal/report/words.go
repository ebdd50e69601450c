package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/spec"
)

// unknown stands where there is no figure. A 0 is always a measured 0.
const unknown = "–"

// value is NaN for an unknown figure, which charts skip and Figure prints as unknown.
func value(v *float64) float64 {
	if v == nil {
		return math.NaN()
	}
	return *v
}

// Figure writes a number to three digits, or as a whole number if it has more.
func Figure(v float64) string {
	switch size := math.Abs(v); {
	case math.IsNaN(v):
		return unknown
	case size < 0.0005:
		return strconv.FormatFloat(v, 'g', 1, 64)
	}
	decimals := 0
	for limit := 99.95; math.Abs(v) < limit && decimals < 3; limit /= 10 {
		decimals++
	}
	return strconv.FormatFloat(v, 'f', decimals, 64)
}

func signed(v float64) string { return when(v > 0, "+") + Figure(v) }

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

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// rateText keeps a rate as it was typed, unless it is a quotient such as a trace's mean.
func rateText(rate spec.Number) string {
	if text := rate.String(); len(text) <= 7 {
		return text
	}
	return Figure(float64(rate))
}

// sameRate takes a rate as a report prints it, too.
func sameRate(rate spec.Number, typed float64) bool {
	shown, _ := strconv.ParseFloat(rateText(rate), 64)
	return float64(rate) == typed || shown == typed
}

func markText(mark *analysis.Mark) string {
	return when(mark.AtLeast && !mark.Growing, "≥ ") + cmp.Or(when(mark.Value == mark.Rate, rateText(spec.Number(mark.Rate))), Figure(mark.Value))
}

// extent writes the least and the greatest of some values, or the one value; "" for none.
func extent(values []float64, write func(float64) string) string {
	if len(values) == 0 {
		return ""
	}
	return join(" to ", distinct(nil, write(slices.Min(values)), write(slices.Max(values)))...)
}

func whole(v float64) string { return strconv.FormatFloat(v, 'f', 0, 64) }

// thousands writes a figure that may be large, such as 3,020.
func thousands(v float64) string { return cmp.Or(when(v >= 999.5, commas(whole(v))), Figure(v)) }

func commas(digits string) string {
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// when is text if the condition holds, and else "", which join leaves out.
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

func suffixed(text, suffix string) string { return when(text != "", text+suffix) }

// distinct adds the items that are not empty, and that a list does not have yet.
func distinct(list []string, items ...string) []string {
	for _, item := range items {
		if item != "" && !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func collect[From, To any](items []From, of func(From) To) []To {
	all := make([]To, len(items))
	for i, item := range items {
		all[i] = of(item)
	}
	return all
}

// brief shortens outside text that has no bound of its own.
func brief(s string, most int) string {
	if runes := []rune(strings.TrimSpace(s)); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return strings.TrimSpace(s)
}
