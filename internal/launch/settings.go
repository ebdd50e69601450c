package launch

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const (
	mostSettings = 100
	longestName  = 100
	nameSyntax   = `[A-Za-z_][\w.-]*`
)

var (
	// {{name}} stands for the text {name}, and ${NAME} is some shell's unless it is varied.
	placeholder = regexp.MustCompile(`\{\{` + nameSyntax + `\}\}|\$?\{` + nameSyntax + `\}`)
	named       = regexp.MustCompile(`(?s)^(` + nameSyntax + `)=(.*)$`)
)

// axis is one --vary.
type axis struct {
	name   string
	values []string
}

// setting has a value for each axis.
type setting struct {
	name   string
	values map[string]string
}

// parseAxes reads NAME=A,B. An item without a name adds values to the one before it.
func parseAxes(items []string) (axes []axis, _ error) {
	for _, item := range items {
		found := named.FindStringSubmatch(item)
		switch {
		case found == nil && len(axes) == 0:
			return nil, fmt.Errorf("--vary takes NAME=A,B, not %q", item)
		case found == nil:
			last := &axes[len(axes)-1]
			if n := len(last.values); last.values[n-1] == "" { // "a=1, 2" arrives as two items
				last.values = last.values[:n-1]
			}
			last.values = append(last.values, splitValues(item)...)
		case found[1] == "port":
			return nil, errors.New("--vary port: loadline fills {port} itself, or with --port")
		case slices.ContainsFunc(axes, func(a axis) bool { return a.name == found[1] }):
			return nil, fmt.Errorf("--vary %s is given twice; list its values once, as %[1]s=A,B", found[1])
		default:
			axes = append(axes, axis{found[1], splitValues(found[2])})
		}
	}
	if len(axes) == 0 {
		return nil, errors.New("there is nothing to tune; write {NAME} in --launch, and give its values with --vary NAME=A,B")
	}
	return axes, nil
}

// splitValues cuts at the commas outside brackets, so that a value may be JSON.
func splitValues(text string) (values []string) {
	depth, from := 0, 0
	for i, c := range text {
		switch {
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		case c == ',' && depth <= 0:
			values, from = append(values, strings.TrimSpace(text[from:i])), i+1
		}
	}
	return append(values, strings.TrimSpace(text[from:]))
}

// combine makes every combination of the axes' values, the last axis changing fastest.
func combine(axes []axis) ([]setting, error) {
	count := 1.0
	for _, a := range axes {
		count *= float64(len(a.values))
	}
	if count > mostSettings {
		return nil, fmt.Errorf("--vary makes %.0f settings, and the limit is %d; tune a few coarse values first, and then those near the best", count, mostSettings)
	}
	settings := []setting{{values: map[string]string{}}}
	for _, a := range axes {
		if len(a.values) == 1 && a.values[0] == "" {
			return nil, fmt.Errorf("--vary %s has no values; write %[1]s=A,B", a.name)
		}
		var longer []setting
		for _, s := range settings {
			for i, value := range a.values {
				if slices.Contains(a.values[:i], value) {
					return nil, fmt.Errorf("--vary %s lists %q twice", a.name, value)
				}
				next := setting{strings.TrimPrefix(s.name+","+a.name+"="+value, ","), maps.Clone(s.values)}
				if next.values[a.name] = value; len(next.name) > longestName {
					return nil, fmt.Errorf("the setting %.40q... has a name of more than %d characters; move what its values share from --vary into --launch", next.name, longestName)
				}
				longer = append(longer, next)
			}
		}
		settings = longer
	}
	return settings, nil
}

// fill puts values into a command that is already split, so none can add an argument. An argument that
// they leave empty is dropped, which lets a flag be on or off. see, unless nil, is told of each placeholder.
func (c command) fill(values map[string]string, see func(name string)) command {
	replace := func(found string) string {
		if strings.HasPrefix(found, "{{") {
			return found[1 : len(found)-1]
		}
		dollar, name, _ := strings.Cut(found[:len(found)-1], "{")
		value, known := values[name]
		if dollar != "" && !known {
			return found
		}
		if see != nil {
			see(name)
		}
		return dollar + value
	}
	each := func(words []string) (filled []string) {
		for _, word := range words {
			if text := placeholder.ReplaceAllStringFunc(word, replace); text != "" || word == "" {
				filled = append(filled, text)
			}
		}
		return filled
	}
	return command{each(c.Env), each(c.Args)}
}
