package dataset

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// maxValueBytes is more than any number or date takes. What is longer meets no pattern.
const maxValueBytes = 200

var (
	groupedByComma = regexp.MustCompile(`^[1-9]\d{0,2}(,\d{3})+(\.\d+)?$`)
	groupedByPoint = regexp.MustCompile(`^[1-9]\d{0,2}((\.\d{3}){2,}(,\d+)?|\.\d{3},\d+)$`)
	groupedBySpace = regexp.MustCompile(`^[1-9]\d{0,2}([ '’\x{a0}\x{202f}]\d{3})+([.,]\d+)?$`)
	// maybeGrouped is a whole number in one country and a fraction in another.
	maybeGrouped = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
	decimal      = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)
)

// plainNumber drops thousands separators and spells the decimal mark as a point.
// decimalComma decides "1,234", and holds for files that are split by semicolons.
func plainNumber(text string, decimalComma bool) string {
	drop := func(separators string) string {
		return strings.Map(func(r rune) rune {
			if strings.ContainsRune(separators, r) {
				return -1
			}
			return r
		}, text)
	}
	switch {
	case groupedByComma.MatchString(text) && (!decimalComma || !maybeGrouped.MatchString(text)):
		return drop(",")
	case groupedByPoint.MatchString(text):
		text = drop(".")
	case groupedBySpace.MatchString(text):
		text = drop(" '’\u00a0\u202f")
	}
	return strings.Replace(text, ",", ".", 1)
}

// parseCount reads a number of tokens.
func parseCount(text string, decimalComma bool) (int, error) {
	if len(text) > maxValueBytes {
		return 0, errors.New("which is not a whole number")
	}
	n, err := strconv.Atoi(text)
	if err != nil {
		plain := plainNumber(text, decimalComma)
		value, err := strconv.ParseFloat(plain, 64)
		switch {
		case maybeGrouped.MatchString(plain):
			return 0, errors.New("which may be thousands or a fraction; save the file without thousands separators")
		case err != nil || !decimal.MatchString(plain) || value != math.Trunc(value):
			return 0, errors.New("which is not a whole number")
		}
		n = int(max(-1, min(value, MaxTokens+1)))
	}
	if n < 0 || n > MaxTokens {
		return 0, fmt.Errorf("which is not from 0 to %d", MaxTokens)
	}
	return n, nil
}

func (r record) count(c column) (int, error) {
	if r.text(c) == "" {
		return 0, fmt.Errorf("%s is empty; fill it in or delete the row", r.name(c))
	}
	n, err := parseCount(r.text(c), r.delimiter == ';')
	return n, r.blame(c, err)
}

// blame puts a column's name and value before an error that begins with "which".
func (r record) blame(c column, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s is %s, %w", r.name(c), excerpt(r.text(c)), err)
}

// outputLength returns 0 for a length that is absent, and refuses one that is given as 0.
func (r record) outputLength() (int, error) {
	if r.text(outputColumn) == "" {
		return 0, nil
	}
	n, err := r.count(outputColumn)
	if err == nil && n == 0 {
		err = fmt.Errorf("%s is 0; it must be at least 1", r.name(outputColumn))
	}
	return n, err
}

// parseDecimal reads a number exactly, as a whole part and billionths: a float
// would lose the last digits of a time since 1970.
func parseDecimal(text string, decimalComma bool) (whole, billionths int64, ok bool) {
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return whole, 0, true
	}
	if text = plainNumber(text, decimalComma); !decimal.MatchString(text) {
		return 0, 0, false
	}
	if strings.ContainsAny(text, "eE") {
		value, _ := strconv.ParseFloat(text, 64)
		text = strconv.FormatFloat(value, 'f', -1, 64)
	}
	before, after, _ := strings.Cut(strings.TrimLeft(text, "+-"), ".")
	whole, err := strconv.ParseInt("0"+before, 10, 64)
	billionths, _ = strconv.ParseInt((after + "000000000")[:9], 10, 64)
	if text[0] == '-' {
		whole, billionths = -whole, -billionths
	}
	return whole, billionths, err == nil
}
