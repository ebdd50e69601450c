package page

import (
	"math"
	"strconv"
)

// Figure writes a number to three digits, or as a whole number if it has more.
func Figure(value float64) string {
	decimals := 0
	for limit := 99.95; math.Abs(value) < limit && decimals < 3; limit /= 10 {
		decimals++
	}
	switch size := math.Abs(value); {
	case size == 0:
		return "0"
	case size < 0.0005:
		return strconv.FormatFloat(value, 'g', 1, 64)
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}
