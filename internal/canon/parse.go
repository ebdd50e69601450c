package canon

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// maxDepth is far past any manifest, receipt or report.
const maxDepth = 32

// Problem is one thing wrong with a JSON document.
type Problem struct {
	Path   string // such as $.arms[0].name
	Reason string
}

func (p Problem) Error() string { return p.Path + ": " + p.Reason }

// Join makes one error of problems, with a line for each. It is nil if there are none.
func Join(problems []Problem) error {
	errs := make([]error, len(problems))
	for i, problem := range problems {
		errs[i] = problem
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
	p := parser{data: data, in: jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true))}
	tree, err := p.value(Root)
	if err != nil {
		return nil, err
	}
	if _, err := p.in.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, Problem{Root, "something follows the JSON value"}
	}
	return tree, nil
}

type parser struct {
	data []byte
	in   *jsontext.Decoder
}

func (p *parser) value(path string) (any, error) {
	token, err := p.token(path)
	if err != nil {
		return nil, err
	}
	if p.in.StackDepth() > maxDepth {
		return nil, Problem{path, fmt.Sprintf("nested more than %d deep", maxDepth)}
	}
	switch token.Kind() {
	case '{':
		return p.object(path)
	case '[':
		return p.array(path)
	case '"':
		return token.String(), nil
	case '0':
		return number(path, token.String())
	case 't', 'f':
		return token.Bool(), nil
	default:
		return nil, nil
	}
}

func (p *parser) object(path string) (any, error) {
	members := map[string]any{}
	for {
		token, err := p.token(path)
		if err != nil || token.Kind() == '}' {
			return members, err
		}
		key := token.String()
		if _, seen := members[key]; seen {
			return nil, Problem{Member(path, key), "duplicate key"}
		}
		if members[key], err = p.value(Member(path, key)); err != nil {
			return nil, err
		}
	}
}

func (p *parser) array(path string) (any, error) {
	items := []any{}
	for p.in.PeekKind() != ']' {
		item, err := p.value(Element(path, len(items)))
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := p.token(path)
	return items, err
}

func (p *parser) token(path string) (jsontext.Token, error) {
	token, err := p.in.ReadToken()
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return token, Problem{path, "the JSON ends too soon"}
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		at := min(int(syntax.ByteOffset), len(p.data))
		line := 1 + bytes.Count(p.data[:at], []byte("\n"))
		return token, Problem{path, fmt.Sprintf("not JSON at line %d: %s", line, cause(p.data[at:], syntax.Err))}
	}
	return token, err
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

func number(path, text string) (any, error) {
	if text == "-0" {
		return Int("0"), nil
	}
	if !strings.ContainsAny(text, ".eE") {
		return Int(text), nil
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return nil, Problem{path, "a number must be finite"}
	}
	return f, nil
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
