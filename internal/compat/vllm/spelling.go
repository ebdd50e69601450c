package vllm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/loadline/loadline/internal/jsonio"
)

// Respell rewrites what vLLM's parser allows in a bench command line and
// ours does not: the word serve, underscores, abbreviated flags, lists without
// a value, and JSON given key by key, as in --extra-body.top_k 5.
func Respell(app *kong.Application, args []string) ([]string, error) {
	at := slices.Index(args, "bench")
	if at < 0 || at > 0 && !strings.HasPrefix(args[0], "-") {
		return args, nil
	}
	out, rest := slices.Clone(args[:at+1]), args[at+1:]
	if len(rest) > 0 && rest[0] == "serve" {
		rest = rest[1:]
	}
	flags, objects := benchFlagsOf(app), map[string]map[string]any{}
	for len(rest) > 0 {
		arg := rest[0]
		if rest = rest[1:]; !strings.HasPrefix(arg, "--") {
			out = append(out, arg)
			continue
		}
		spelt, value, joined := strings.Cut(arg[2:], "=")
		spelt, path, dotted := strings.Cut(spelt, ".")
		name := fullName(flags, strings.ReplaceAll(spelt, "_", "-"))
		bare := !joined && (len(rest) == 0 || strings.HasPrefix(rest[0], "--"))
		switch {
		case dotted && (bare || name != "extra-body" && name != "chat-template-kwargs"):
			return nil, fmt.Errorf("--%s.%s: only --extra-body and --chat-template-kwargs take a key, and a value after it", name, path)
		case dotted:
			if !joined {
				value, rest = rest[0], rest[1:]
			}
			objects[name] = withMember(objects[name], path, value)
		case name == "help", !joined && (!bare || name != "header" && name != "metadata"):
			out = append(out, "--"+name)
		case joined:
			out = append(out, "--"+name+"="+value)
		}
	}
	return appendObjects(out, objects)
}

func benchFlagsOf(app *kong.Application) []string {
	command := app.Children[slices.IndexFunc(app.Children, func(n *kong.Node) bool { return n.Name == "bench" })]
	var names []string
	for _, flag := range slices.Concat(app.Flags, command.Flags) {
		names = append(append(names, flag.Name), flag.Aliases...)
	}
	return names
}

// fullName completes a name that begins exactly one flag, and leaves any other for the parser to judge.
func fullName(flags []string, name string) string {
	begun := slices.DeleteFunc(slices.Clone(flags), func(flag string) bool { return !strings.HasPrefix(flag, name) })
	if len(begun) == 1 {
		return begun[0]
	}
	return name
}

// withMember sets a.b.c to a JSON value, or else to the text. A path that ends in + takes a list with commas.
func withMember(object map[string]any, path, value string) map[string]any {
	if object == nil {
		object = map[string]any{}
	}
	if key, below, nested := strings.Cut(path, "."); nested {
		inner, _ := object[key].(map[string]any)
		object[key] = withMember(inner, below, value)
	} else if key, list := strings.CutSuffix(path, "+"); list {
		earlier, _ := object[key].([]string)
		object[key] = append(earlier, strings.Split(value, ",")...)
	} else if raw := jsontext.Value(value); raw.IsValid() {
		object[key] = raw
	} else {
		object[key] = value
	}
	return object
}

func appendObjects(args []string, objects map[string]map[string]any) ([]string, error) {
	for name, object := range objects {
		if slices.ContainsFunc(args, func(arg string) bool { return arg == "--"+name || strings.HasPrefix(arg, "--"+name+"=") }) {
			return nil, fmt.Errorf("--%s is given both whole and key by key; use one form", name)
		}
		text, err := jsonio.Marshal(object)
		if err != nil {
			return nil, err
		}
		args = append(args, "--"+name+"="+string(text))
	}
	return args, nil
}
