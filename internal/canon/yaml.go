package canon

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// ParseJSONOrYAML is ParseDocument for a file that may also be YAML, which gives
// the tree of the same JSON. One that opens as JSON does is held to JSON's rules.
func ParseJSONOrYAML(data []byte, limit int) (any, error) {
	text, err := toUTF8(data, limit)
	if err != nil {
		return nil, err
	}
	if opening := bytes.TrimSpace(text); len(opening) == 0 || strings.ContainsRune("{[/", rune(opening[0])) && !flowList.Match(opening) {
		return Parse(text)
	}
	var document yaml.Node
	var value any
	if err = yaml.Load(text, &document); err == nil {
		err = restrict(&document, 0, new(limit))
	}
	if err == nil {
		err = document.Load(&value, yaml.WithUniqueKeys(false)) // its own check takes quadratic time
	}
	if problem, ok := errors.AsType[*yaml.LoadError](err); ok {
		return nil, Problem{Root, fmt.Sprintf("not YAML at line %d: %.200s%s", max(problem.Mark.Line, 1), problem.Message, unseenCause(text))}
	}
	if err != nil {
		return nil, Problem{Root, err.Error()}
	}
	tree, err := Tree(value)
	if err == nil && len(Encode(tree)) > limit {
		return nil, Problem{Root, fmt.Sprintf("larger than %d bytes as JSON", limit)}
	}
	return tree, err
}

// flowList opens a YAML list of mappings, as in [{name: chat}].
var flowList = regexp.MustCompile(`^\[\s*\{?\s*[A-Za-z#]`)

// unseenCause names what pasting leaves in a file, which the library's message does not.
func unseenCause(text []byte) string {
	switch {
	case bytes.Contains(text, []byte("\n```")):
		return "; remove the lines of ```"
	case bytes.Contains(text, []byte("\n\t")):
		return "; indent with spaces, not tabs"
	case bytes.Contains(text, []byte("\u00a0")):
		return "; replace the non-breaking spaces"
	}
	return ""
}

// A leading zero means octal to some readers and not to others, and the library rounds an integer past 64 bits.
var ambiguousNumber = regexp.MustCompile(`^[-+]?(0[0-9_]+|[0-9_]{20,})$`)

// restrict keeps a node to what JSON can say, and its aliases to the bytes that are left.
func restrict(node *yaml.Node, depth int, left *int) error {
	refuse := func(reason string) error { return fmt.Errorf("line %d: %s", node.Line, reason) }
	*left -= 1 + len(node.Value)
	switch tag := node.ShortTag(); {
	case *left < 0 || depth > maxDepth+1:
		return refuse("the document is too large or too deep once its aliases are expanded")
	case node.Kind == yaml.AliasNode:
		return restrict(node.Alias, depth+1, left)
	case tag == "!!timestamp":
		node.Tag = "!!str"
	case node.Style&yaml.TaggedStyle != 0 && tag != "!!str":
		return refuse(fmt.Sprintf("JSON has no form for %.40s; remove the tag", tag))
	case tag != "!!int" && tag != "!!float":
	case ambiguousNumber.MatchString(node.Value):
		return refuse("this number has a leading zero or too many digits; if it is text, put it in quotes")
	case strings.ContainsAny(node.Value, "nN"): // .inf and .nan
		return refuse(`a number must be finite; for an even burstiness, write "inf"`)
	}
	if err := restrictKeys(node); err != nil {
		return err
	}
	for _, child := range node.Content {
		if err := restrict(child, depth+1, left); err != nil {
			return err
		}
	}
	return nil
}

// restrictKeys makes a mapping's keys text, as in {50256: -100}, and refuses one that comes twice.
func restrictKeys(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return nil
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		switch key := pair[0]; {
		case key.Kind != yaml.ScalarNode:
			return fmt.Errorf("line %d: a key must be text", key.Line)
		case seen[key.Value]:
			return fmt.Errorf("line %d: duplicate key %.80q", key.Line, key.Value)
		case key.ShortTag() != "!!merge":
			key.Tag = "!!str"
		}
		seen[pair[0].Value] = true
	}
	return nil
}
