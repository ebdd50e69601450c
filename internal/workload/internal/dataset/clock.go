package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// stamp is a time as a row gives it. What it means is known only once the whole file is read.
type stamp struct {
	whole      int64
	billionths int32
	// swapDays is added if a date such as 01/02/2024 turns out to have its day first.
	swapDays int32
}

type spelling string

const (
	number    spelling = "a number"
	localDate spelling = "a date without a time zone"
	zonedDate spelling = "a date with a time zone"
)

// clock gathers what the rows show about their times, and then turns stamps into offsets.
type clock struct {
	spelling spelling
	unit     time.Duration
	// usualUnit is what the column's name suggests, or 0 where it is seconds or milliseconds by the look of the numbers.
	usualUnit time.Duration
	// compact says that dates are written without separators, as in 20240510093003.
	compact    bool
	fractional bool
	largest    int64

	// The lines that prove an order of day and month, and the first at which the order matters.
	dayFirst, monthFirst, orderMatters int
	firstSwap                          *int32

	origin stamp
}

func (c *clock) setUnit(text string) error {
	spelt := text
	if text == "d" {
		spelt = "24h"
	} else if !strings.ContainsAny(text, "0123456789") {
		spelt = "1" + text
	}
	if c.unit, _ = time.ParseDuration(spelt); text != "" && (c.unit <= 0 || c.unit > day) {
		return fmt.Errorf("the time unit is %q; it must be s, ms, us, ns, d or a duration such as 500us", text)
	}
	return nil
}

func (c *clock) parse(text string, decimalComma bool, line int) (stamp, error) {
	s, spelt, err := c.parseAny(text, decimalComma, line)
	if err != nil {
		return s, err
	}
	if c.spelling = cmp.Or(c.spelling, spelt); c.spelling != spelt {
		return s, fmt.Errorf("which is %s, but the first row's is %s", spelt, c.spelling)
	}
	return s, nil
}

func (c *clock) parseAny(text string, decimalComma bool, line int) (stamp, spelling, error) {
	if len(text) > maxValueBytes {
		return stamp{}, "", errNoTime
	}
	if c.compact {
		text = spelledOut(text)
	}
	if !strings.Contains(text, ":") {
		whole, billionths, ok := parseDecimal(text, decimalComma)
		if !ok {
			return stamp{}, "", errNoTime
		}
		c.fractional, c.largest = c.fractional || billionths != 0, max(c.largest, whole)
		return stamp{whole: whole, billionths: int32(billionths)}, number, nil
	}
	// The spelling of the Azure traces, which have millions of rows, skips the patterns.
	if len(text) > 10 && text[10] == ' ' {
		layout, spelt := time.DateTime, localDate
		if c.spelling == zonedDate {
			layout, spelt = time.DateTime+"Z07:00", zonedDate
		}
		if t, err := time.Parse(layout, text); err == nil {
			return stamp{whole: t.Unix(), billionths: int32(t.Nanosecond())}, spelt, nil
		}
	}
	return c.parseDate(text, line)
}

var (
	errNoTime = errors.New("which is neither a number nor a date with a time, such as 2024-05-10 09:30:03.25")

	dateAndTime = regexp.MustCompile(`(?i)^(.+?)(?:T|,? +(?:at )?)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?[\s\x{202f}]*([AP]M)? *(Z|UTC|GMT)? ?(?:([+-]\d\d):?(\d\d)?)?$`)
	compactDate = regexp.MustCompile(`^(20\d\d(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01]))[T_ -]?([01]\d|2[0-3])([0-5]\d)(?:([0-5]\d|60)(?:(\d{3})|[.,](\d+))?)?(Z|[+-]\d\d:?\d\d)?$`)
	yearLast    = regexp.MustCompile(`^(\d{1,2})([/.-])(\d{1,2})[/.-](\d{4}|\d\d)$`)
	dateLayouts = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2 Jan 2006", "2-Jan-2006", "2-Jan-06", "2 January 2006",
		"Jan 2, 2006", "Jan 2 2006", "January 2, 2006", "Mon, 2 Jan 2006",
	}
)

// spelledOut gives a compact date, such as 20240510093003 or 20240510T093003.25Z, its separators.
// Other text stays as it is. As a count from 1970 in any unit, such digits would be decades from today.
func spelledOut(text string) string {
	digits := text
	// A spreadsheet takes such a date for a number, and may group its digits or give it an exponent.
	if whole, billionths, isNumber := parseDecimal(text, false); isNumber && billionths == 0 {
		digits = strconv.FormatInt(whole, 10)
	}
	m := compactDate.FindStringSubmatch(digits)
	if m == nil {
		return text
	}
	return fmt.Sprintf("%s %s:%s:%s.%s0%s", m[1], m[2], m[3], cmp.Or(m[4], "00"), m[5]+m[6], m[7])
}

func atoi(digits string) int {
	n, _ := strconv.Atoi(digits) // a pattern has matched them, and what is absent is 0
	return n
}

func (c *clock) parseDate(text string, line int) (stamp, spelling, error) {
	m := dateAndTime.FindStringSubmatch(text)
	if m == nil {
		return stamp{}, "", errNoTime
	}
	hour, minute, second := atoi(m[2]), atoi(m[3]), atoi(m[4])
	if hour > 23 || minute > 59 || second > 60 || m[6] != "" && hour > 12 {
		return stamp{}, "", errNoTime
	}
	if m[6] != "" {
		if hour %= 12; strings.EqualFold(m[6], "PM") {
			hour += 12
		}
	}
	s, err := c.parseDay(m[1], line)
	zone := atoi(m[8])*3600 + atoi(m[8][:min(1, len(m[8]))]+m[9])*60
	s.whole += int64(hour*3600 + minute*60 + second - zone)
	s.billionths = int32(atoi((m[5] + "000000000")[:9]))
	if m[7] != "" || m[8] != "" {
		return s, zonedDate, err
	}
	return s, localDate, err
}

func (c *clock) parseDay(text string, line int) (stamp, error) {
	m := yearLast.FindStringSubmatch(text)
	if m == nil {
		for _, layout := range dateLayouts {
			if t, err := time.Parse(layout, text); err == nil {
				return stamp{whole: t.Unix()}, nil
			}
		}
		return stamp{}, errNoTime
	}
	year := "20"[:4-len(m[4])] + m[4]
	monthFirst, errMonthFirst := time.Parse("2006-1-2", year+"-"+m[1]+"-"+m[3])
	dayFirst, errDayFirst := time.Parse("2006-1-2", year+"-"+m[3]+"-"+m[1])
	var s stamp
	switch {
	case errDayFirst == nil && (errMonthFirst != nil || m[2] == "."): // with points, the day always comes first
		s.whole, c.dayFirst = dayFirst.Unix(), cmp.Or(c.dayFirst, line)
	case errMonthFirst != nil:
		return s, errNoTime
	case errDayFirst != nil:
		s.whole, c.monthFirst = monthFirst.Unix(), cmp.Or(c.monthFirst, line)
	default:
		s.whole, s.swapDays = monthFirst.Unix(), int32(dayFirst.Sub(monthFirst)/day)
	}
	if c.dayFirst != 0 && c.monthFirst != 0 {
		return s, fmt.Errorf("but line %d has the day first and line %d the month", c.dayFirst, c.monthFirst)
	}
	if c.firstSwap == nil {
		c.firstSwap = new(s.swapDays)
	} else if *c.firstSwap != s.swapDays {
		c.orderMatters = cmp.Or(c.orderMatters, line)
	}
	return s, nil
}

// settle decides what the stamps mean, and reports whether it had to assume their unit.
func (c *clock) settle() (assumed bool, err error) {
	if c.orderMatters != 0 && c.dayFirst == 0 && c.monthFirst == 0 {
		return false, atLine(c.orderMatters, errors.New("no date shows whether the day or the month comes first; write dates as YYYY-MM-DD"))
	}
	switch {
	case c.spelling != number && c.unit != 0:
		return false, errors.New("the times are dates, so no time unit applies")
	case c.spelling != number:
		c.unit = time.Second
		return false, nil
	case c.unit != 0:
		return false, nil
	// Large numbers count from 1970, and their size tells their unit.
	case c.largest > 1e18:
		c.unit = time.Nanosecond
	case c.largest > 1e15:
		c.unit = time.Microsecond
	case c.largest > 1e12:
		c.unit = time.Millisecond
	case c.largest > 1e9 && c.largest < 4e9 && c.usualUnit != time.Millisecond:
		c.unit = time.Second
	case c.usualUnit == day:
		return false, errors.New("this layout has dates, but the times are numbers; pass --trace-time-unit s, ms, or d for a spreadsheet's days")
	case c.usualUnit != 0:
		c.unit = c.usualUnit
		return false, nil
	case c.fractional:
		c.unit = time.Second
	default:
		c.unit = time.Millisecond
	}
	return true, nil
}

// offset returns the time from the origin, and false if that is more than a century.
func (c *clock) offset(s stamp) (time.Duration, bool) {
	if math.Abs(float64(s.whole)-float64(c.origin.whole))*float64(c.unit) > float64(100*365*day) {
		return 0, false
	}
	offset := time.Duration((s.whole - c.origin.whole) * int64(c.unit))
	if c.dayFirst != 0 {
		offset += time.Duration(int64(s.swapDays-c.origin.swapDays) * int64(day))
	}
	billionths := int64(s.billionths) - int64(c.origin.billionths)
	return offset + time.Duration(billionths*int64(c.unit/time.Second)+billionths*int64(c.unit%time.Second)/1e9), true
}
