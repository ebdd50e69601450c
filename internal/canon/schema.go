package canon

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// Todo stands in a draft for what only the operator knows.
const Todo = "TODO"

// Validate lists what is wrong with a tree under a JSON Schema of our own, by path.
//
// A subschema's title finishes the sentence "must be ...", where its type and
// bounds do not say enough. The format int64 refuses 2.0, which hashes differently from 2.
func Validate(schema []byte, tree any) []Problem {
	const location = "urn:schema"
	v := validation{tree: tree, compiler: jsonschema.NewCompiler()}
	v.compiler.AssertFormat()
	v.compiler.RegisterFormat(&jsonschema.Format{Name: "int64", Validate: func(value any) (err error) {
		if number, ok := value.(json.Number); ok {
			_, err = number.Int64()
		}
		return err
	}})
	// Neither can fail unless the schema is broken, and then MustCompile says so.
	rules, _ := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	_ = v.compiler.AddResource(location, rules)
	instance, _ := jsonschema.UnmarshalJSON(bytes.NewReader(Encode(tree)))
	if failure, ok := errors.AsType[*jsonschema.ValidationError](v.compiler.MustCompile(location).Validate(instance)); ok {
		v.explain(failure)
	}
	slices.SortStableFunc(v.problems, func(a, b Problem) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(v.problems, func(a, b Problem) bool { return a.Path == b.Path })
}

// validation rewords the validator's errors, which name keywords and patterns, and quote values that may hold a key.
type validation struct {
	tree     any
	compiler *jsonschema.Compiler
	problems []Problem
}

func (v *validation) explain(failure *jsonschema.ValidationError) {
	if len(v.problems) > maxProblems {
		return
	}
	schema := v.compiler.MustCompile(failure.SchemaURL)
	path, value := locate(v.tree, failure.InstanceLocation)
	report := func(path, reason string) { v.problems = append(v.problems, Problem{path, reason}) }
	_, isObject := value.(map[string]any)
	switch cause := failure.ErrorKind.(type) {
	case *kind.Required:
		for _, name := range cause.Missing {
			report(Member(path, name), "missing; it must be "+wanted(schema.Properties[name]))
		}
		return
	case *kind.AdditionalProperties:
		slices.Sort(cause.Properties)
		for _, name := range cause.Properties[:min(len(cause.Properties), maxProblems+1)] {
			report(Member(path, name), "unknown field"+suggest(name, schema))
		}
		return
	case *kind.Schema, *kind.Group, *kind.Reference:
		if schema.Title == "" || isObject || path == Root {
			for _, inner := range failure.Causes {
				v.explain(inner)
			}
			return
		}
	}
	if value == Todo {
		report(path, "still to be filled in with "+wanted(schema))
		return
	}
	reason := fmt.Sprintf("must be %s, not %s", wanted(schema), describe(value))
	if _, isNumber := Float(value); isNumber && schema.Title != "" && schema.Format == nil && schema.Maximum == nil {
		reason += "; put text in quotes" // YAML takes version: 1.10 for a number
	}
	report(path, reason)
}

func locate(tree any, steps []string) (path string, value any) {
	path, value = Root, tree
	for _, step := range steps {
		if list, ok := value.([]any); ok {
			i, _ := strconv.Atoi(step)
			path, value = Element(path, i), list[i]
		} else {
			path, value = Member(path, step), value.(map[string]any)[step]
		}
	}
	return path, value
}

// wanted says in words what a schema takes.
func wanted(s *jsonschema.Schema) string {
	switch {
	case s.AdditionalProperties != nil:
		return "an object"
	case s.Title != "":
		return s.Title
	case s.Ref != nil:
		return wanted(s.Ref)
	case s.Enum != nil:
		var names []string
		for _, name := range s.Enum.Values {
			names = append(names, Show(name))
		}
		return strings.Join(names, " or ")
	case s.MaxItems != nil:
		return fmt.Sprintf("a list of %d to %d", *cmp.Or(s.MinItems, new(0)), *s.MaxItems)
	}
	types := s.Types.ToStrings()
	text := map[string]string{"boolean": "true or false", "integer": "an integer", "number": "a number"}[types[len(types)-1]]
	bound := func(words string, limit *big.Rat) string {
		if limit == nil {
			return ""
		}
		number, _ := limit.Float64()
		return words + strconv.FormatFloat(number, 'f', -1, 64)
	}
	if s.ExclusiveMinimum != nil {
		text += bound(" above ", s.ExclusiveMinimum) + bound(" and at most ", s.Maximum)
	} else {
		text += bound(" from ", s.Minimum) + bound(" to ", s.Maximum)
	}
	if types[0] == "null" {
		text += ", or null"
	}
	return text + bound(", below ", s.ExclusiveMaximum)
}

// suggest names the field that was meant, or else all of a few.
func suggest(unknown string, object *jsonschema.Schema) string {
	letters := strings.NewReplacer("_", "", "-", "", " ", "")
	names := slices.Sorted(maps.Keys(object.Properties))
	for _, name := range names {
		if strings.EqualFold(letters.Replace(unknown), letters.Replace(name)) {
			return fmt.Sprintf("; write it as %q", name)
		}
	}
	if len(names) == 0 || len(names) > 12 {
		return ""
	}
	return "; the fields here are " + strings.Join(names, ", ")
}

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
	return fmt.Sprintf("%.40s", Encode(v))
}
