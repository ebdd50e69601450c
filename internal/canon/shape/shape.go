// Package shape checks a parsed JSON document against closed rules, and states
// the same rules as a JSON Schema. It knows no particular document.
package shape

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/loadline/loadline/internal/canon"
)

// Rule is what one JSON value must be.
type Rule struct {
	// want finishes the sentence "must be ...".
	want   string
	schema map[string]any
	fits   func(v any) bool
	// inside checks the parts of a value that fits.
	inside func(path string, v any) []canon.Problem
}

// Todo stands in a draft for what only the operator knows.
const Todo = "TODO"

// Check lists everything that is wrong with v, which stands at path.
func (r Rule) Check(path string, v any) []canon.Problem {
	switch {
	case v == Todo && !r.fits(v):
		return []canon.Problem{{Path: path, Reason: "still to be filled in with " + r.want}}
	case !r.fits(v):
		return []canon.Problem{{Path: path, Reason: fmt.Sprintf("must be %s, not %s", r.want, describe(v))}}
	case r.inside != nil:
		return r.inside(path, v)
	}
	return nil
}

// Schema states the rule in JSON Schema.
func (r Rule) Schema() map[string]any { return maps.Clone(r.schema) }

// describe never quotes a long value or an address, either of which could hold a key.
func describe(v any) string {
	switch v := v.(type) {
	case map[string]any:
		return fmt.Sprintf("an object of %d", len(v))
	case []any:
		return fmt.Sprintf("a list of %d", len(v))
	case string:
		if strings.ContainsFunc(v, unicode.IsControl) {
			return "text with a line break or another control character"
		}
		if len(v) > 24 || strings.ContainsAny(v, "@?") {
			return fmt.Sprintf("this text of %d characters", len([]rune(v)))
		}
	}
	return fmt.Sprintf("%.40s", canon.Encode(v))
}

// Bool is true or false.
func Bool() Rule {
	return Rule{want: "true or false", schema: map[string]any{"type": "boolean"}, fits: func(v any) bool { return v == true || v == false }}
}

// OneOf is one of a few strings.
func OneOf(names ...string) Rule {
	return Rule{want: `"` + strings.Join(names, `" or "`) + `"`, schema: map[string]any{"enum": names}, fits: func(v any) bool {
		text, ok := v.(string)
		return ok && slices.Contains(names, text)
	}}
}

// Text is a string that matches pattern in full.
func Text(want, pattern string) Rule {
	pattern = "^(?:" + pattern + ")$"
	matcher := regexp.MustCompile(pattern)
	return Rule{want: want, schema: map[string]any{"type": "string", "pattern": pattern}, fits: func(v any) bool {
		text, ok := v.(string)
		return ok && matcher.MatchString(text)
	}}
}

// Hex is a digest of so many digits.
func Hex(digits int) Rule {
	return Text(fmt.Sprintf("%d lowercase hexadecimal digits", digits), fmt.Sprintf("[0-9a-f]{%d}", digits))
}

// Integer is written without a point, and lies from least to most.
func Integer(least, most int64) Rule {
	want := fmt.Sprintf("an integer from %d to %d", least, most)
	switch least {
	case most:
		want = fmt.Sprint("the integer ", least)
	case math.MinInt64:
		want = "an integer of 64 bits"
	}
	return Rule{
		want:   want,
		schema: map[string]any{"type": "integer", "minimum": least, "maximum": most},
		fits: func(v any) bool {
			digits, _ := v.(canon.Int)
			n, err := strconv.ParseInt(string(digits), 10, 64)
			return err == nil && least <= n && n <= most
		},
	}
}

// Number lies from least to most.
func Number(least, most float64) Rule {
	return number("from %s to %s", "minimum", least, "maximum", most, func(f float64) bool { return least <= f && f <= most })
}

// Positive is a number above 0, up to most.
func Positive(most float64) Rule {
	return number("above %s and at most %s", "exclusiveMinimum", 0, "maximum", most, func(f float64) bool { return 0 < f && f <= most })
}

// Share is a number from 0 to just under 1.
func Share() Rule {
	return number("at least %s and below %s", "minimum", 0, "exclusiveMaximum", 1, func(f float64) bool { return 0 <= f && f < 1 })
}

func number(want, lower string, least float64, upper string, most float64, within func(float64) bool) Rule {
	return Rule{
		want:   "a number " + fmt.Sprintf(want, strconv.FormatFloat(least, 'f', -1, 64), strconv.FormatFloat(most, 'f', -1, 64)),
		schema: map[string]any{"type": "number", lower: least, upper: most},
		fits: func(v any) bool {
			f, ok := canon.Float(v)
			return ok && within(f)
		},
	}
}

// Or takes what either rule takes. Neither may be an object or a list.
func (r Rule) Or(other Rule) Rule {
	return Rule{
		want:   r.want + ", or " + other.want,
		schema: map[string]any{"anyOf": []any{r.schema, other.schema}},
		fits:   func(v any) bool { return r.fits(v) || other.fits(v) },
	}
}

// OrNull also takes null.
func (r Rule) OrNull() Rule {
	return r.Or(Rule{want: "null", schema: map[string]any{"type": "null"}, fits: func(v any) bool { return v == nil }})
}

// Except refuses what the other rule takes.
func (r Rule) Except(other Rule) Rule {
	schema, fits := r.Schema(), r.fits
	schema["not"] = other.schema
	r.schema, r.fits = schema, func(v any) bool { return fits(v) && !other.fits(v) }
	return r
}

// List holds from least to most items.
func List(item Rule, least, most int) Rule {
	return Rule{
		want:   fmt.Sprintf("a list of %d to %d", least, most),
		schema: map[string]any{"type": "array", "items": item.schema, "minItems": least, "maxItems": most},
		fits: func(v any) bool {
			items, ok := v.([]any)
			return ok && least <= len(items) && len(items) <= most
		},
		inside: func(path string, v any) (problems []canon.Problem) {
			for i, value := range v.([]any) {
				problems = append(problems, item.Check(canon.Element(path, i), value)...)
			}
			return problems
		},
	}
}

// Anything is any JSON value.
func Anything() Rule { return Rule{schema: map[string]any{}, fits: func(any) bool { return true }} }

// Map is an object whose keys are the writer's choice.
func Map(key, value Rule) Rule {
	return Rule{
		want:   "an object",
		schema: map[string]any{"type": "object", "propertyNames": key.schema, "additionalProperties": value.schema},
		fits:   isObject,
		inside: func(path string, v any) (problems []canon.Problem) {
			members := v.(map[string]any)
			for _, name := range slices.Sorted(maps.Keys(members)) {
				if !key.fits(name) {
					problems = append(problems, canon.Problem{Path: canon.Member(path, name), Reason: "the key must be " + key.want})
				}
				problems = append(problems, value.Check(canon.Member(path, name), members[name])...)
			}
			return problems
		},
	}
}

func isObject(v any) bool {
	_, ok := v.(map[string]any)
	return ok
}
