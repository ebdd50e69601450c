package shape

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/canon"
)

// Field is one member of an object.
type Field struct {
	name, help string
	rule       Rule
	optional   bool
}

// Required is a member that must be there. Its help, if any, goes into the schema.
func Required(name string, rule Rule, help string) Field {
	return Field{name: name, help: help, rule: rule}
}

// Optional is a member that may be left out.
func Optional(name string, rule Rule, help string) Field {
	return Field{name: name, help: help, rule: rule, optional: true}
}

// Object has no members but these.
func Object(fields ...Field) Rule {
	properties, required := map[string]any{}, []string{}
	for _, field := range fields {
		schema := field.rule.Schema()
		if field.help != "" {
			schema["description"] = field.help
		}
		properties[field.name] = schema
		if !field.optional {
			required = append(required, field.name)
		}
	}
	return Rule{
		want:   "an object",
		schema: map[string]any{"type": "object", "properties": properties, "required": required, "additionalProperties": false},
		fits:   isObject,
		inside: func(path string, v any) []canon.Problem { return checkMembers(fields, path, v.(map[string]any)) },
	}
}

func checkMembers(fields []Field, path string, members map[string]any) (problems []canon.Problem) {
	unknown := maps.Clone(members)
	for _, field := range fields {
		delete(unknown, field.name)
		if value, ok := members[field.name]; ok {
			problems = append(problems, field.rule.Check(canon.Member(path, field.name), value)...)
		} else if !field.optional {
			problems = append(problems, canon.Problem{Path: canon.Member(path, field.name), Reason: "missing; it must be " + field.rule.want})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unknown)) {
		reason := "unknown field"
		if i := slices.IndexFunc(fields, func(f Field) bool { return strings.EqualFold(letters(name), letters(f.name)) }); i >= 0 {
			reason += "; write it as " + strconv.Quote(fields[i].name)
		}
		problems = append(problems, canon.Problem{Path: canon.Member(path, name), Reason: reason})
	}
	return problems
}

func letters(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, name)
}
