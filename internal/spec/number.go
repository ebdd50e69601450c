package spec

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Number is a float that may be infinite, which JSON spells "inf".
type Number float64

// IsInf reports whether n is unbounded.
func (n Number) IsInf() bool { return math.IsInf(float64(n), 1) }

func (n Number) String() string {
	if n.IsInf() {
		return "inf"
	}
	return strconv.FormatFloat(float64(n), 'f', -1, 64)
}

// MarshalJSON writes a number, or "inf".
func (n Number) MarshalJSON() ([]byte, error) {
	if n.IsInf() {
		return []byte(`"inf"`), nil
	}
	return []byte(n.String()), nil
}

// UnmarshalJSON reads a number, or "inf".
func (n *Number) UnmarshalJSON(data []byte) error {
	if string(data) == `"inf"` {
		*n = Number(math.Inf(1))
		return nil
	}
	value, err := strconv.ParseFloat(string(data), 64)
	if err != nil {
		return fmt.Errorf(`%s is neither a number nor "inf"`, data)
	}
	*n = Number(value)
	return nil
}

// ParseShare reads 0.03 or 3%, and says whether it was a percentage.
func ParseShare(text string) (share float64, percent bool, err error) {
	number, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	if percent {
		number = strings.TrimSpace(number) + "e-2" // dividing would miss 0.333 by a bit
	}
	share, err = strconv.ParseFloat(number, 64)
	return share, percent, err
}
