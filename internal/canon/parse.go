package canon

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// maxDepth is far past any manifest, receipt or report.
	maxDepth = 32
	// maxDigits is Python's limit on an integer. Arithmetic on a longer one is slow.
	maxDigits = 4300
	// maxProblems are more than anyone reads.
	maxProblems = 100
)

// Problem is one thing wrong with a JSON document.
type Problem struct {
	Path   string // such as $.arms[0].name
	Reason string
}

func (p Problem) Error() string { return p.Path + ": " + p.Reason }

// Join makes one error of problems, with a line for each. It is nil if there are none.
func Join(problems []Problem) error {
	var errs []error
	for _, problem := range problems[:min(len(problems), maxProblems)] {
		errs = append(errs, problem)
	}
	if len(problems) > maxProblems {
		errs = append(errs, Problem{Root, "there are more problems; mend these first"})
	}
	return errors.Join(errs...)
}

// Root is the path of a whole document.
const Root = "$"

// Member is the path of an object's member.
func Member(path, key string) string {
	plain := key != "" && len(key) <= 80 && !strings.ContainsFunc(key, func(r rune) bool {
		return r != '_' && r != '-' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
	if plain {
		return path + "." + key
	}
	return fmt.Sprintf("%s[%.80q]", path, key)
}

// Element is the path of an array's element.
func Element(path string, i int) string { return path + "[" + strconv.Itoa(i) + "]" }

// Parse reads one JSON value as a tree of nil, bool, Int, float64, string,
// []any and map[string]any. It refuses duplicate keys, invalid Unicode,
// numbers that are not finite and deep nesting, with a Problem.
func Parse(data []byte) (any, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, Problem{Root, "it is empty"}
	}
	var tree any
	in := jsontext.NewDecoder(bytes.NewBuffer(data))
	if err := json.UnmarshalDecode(in, &tree, json.WithUnmarshalers(json.UnmarshalFromFunc(readValue))); err != nil {
		return nil, explain(data, err)
	}
	if _, err := in.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, Problem{Root, "something follows the JSON value"}
	}
	return tree, nil
}

// readValue reads numbers by their spelling, and leaves all else to the library.
func readValue(in *jsontext.Decoder, value *any) error {
	switch kind := in.PeekKind(); {
	case in.StackDepth() >= maxDepth && (kind == '{' || kind == '['):
		return Problem{pathOf(in.StackPointer()), fmt.Sprintf("nested more than %d deep", maxDepth)}
	case kind != '0':
		return errors.ErrUnsupported
	}
	token, err := in.ReadToken()
	if err != nil {
		return err
	}
	switch text := token.String(); {
	case text == "-0":
		*value = Int("0")
	case strings.ContainsAny(text, ".eE"):
		if *value, err = strconv.ParseFloat(text, 64); err != nil {
			return Problem{pathOf(in.StackPointer()), "a number must be finite"}
		}
	case len(text) > maxDigits:
		return Problem{pathOf(in.StackPointer()), fmt.Sprintf("an integer may have %d digits", maxDigits)}
	default:
		*value = Int(text)
	}
	return nil
}

func explain(data []byte, err error) error {
	if problem, ok := errors.AsType[Problem](err); ok {
		return problem
	}
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return Problem{Root, err.Error()}
	}
	path, at := pathOf(syntax.JSONPointer), min(int(syntax.ByteOffset), len(data))
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return Problem{path, "the JSON ends too soon"}
	case errors.Is(err, jsontext.ErrDuplicateName):
		return Problem{path, "duplicate key"}
	}
	return Problem{path, fmt.Sprintf("not JSON at line %d: %s", 1+bytes.Count(data[:at], []byte("\n")), cause(data[at:], syntax.Err))}
}

func pathOf(pointer jsontext.Pointer) string {
	path := Root
	for step := range pointer.Tokens() {
		if i, err := strconv.Atoi(step); err == nil {
			path = Element(path, i)
		} else {
			path = Member(path, step)
		}
	}
	return path
}

// cause names the slips that people make, given the text from the fault on.
func cause(rest []byte, err error) string {
	starts := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return bytes.HasPrefix(rest, []byte(prefix)) })
	}
	if starts("NaN", "Infinity") {
		return "a number must be finite"
	}
	if starts("//", "/*", "#") {
		return "JSON has no comments"
	}
	if starts(",") {
		if rest = bytes.TrimSpace(rest[1:]); starts("}", "]") {
			return "remove the comma after the last item"
		}
	}
	return err.Error()
}

// Float is the value of a tree's number, whichever way it was spelled.
func Float(tree any) (f float64, ok bool) {
	switch v := tree.(type) {
	case float64:
		return v, true
	case Int:
		f, err := strconv.ParseFloat(string(v), 64)
		return f, err == nil
	default:
		return 0, false
	}
}
