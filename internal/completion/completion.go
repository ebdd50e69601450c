// Package completion finishes a half-typed command line from the parser's own
// model, so that it cannot fall behind the flags. It knows no command by name.
package completion

import (
	"embed"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

//go:embed loadline.*
var scripts embed.FS

// Script is what bash, zsh or fish must load. It asks the program for
// candidates, one to a line as word, tab, help, and offers files if there are none.
func Script(shell string) ([]byte, error) { return scripts.ReadFile("loadline." + shell) }

// Candidate is one way to finish the last word.
type Candidate struct {
	Word, Help string
}

// Candidates finish the last word of line, which begins with the program's name.
func Candidates(root *kong.Node, line string) []Candidate {
	words := strings.Fields(line)
	if strings.HasSuffix(line, " ") {
		words = append(words, "")
	}
	if len(words) < 2 {
		return nil
	}
	typed := words[len(words)-1]
	node := root
	var pending *kong.Flag // a flag that still needs its value
	for _, word := range words[1 : len(words)-1] {
		isCommand := func(child *kong.Node) bool { return child.Name == word }
		if i := slices.IndexFunc(node.Children, isCommand); i >= 0 && pending == nil {
			node = node.Children[i]
		}
		pending = valueFlag(node, word)
	}
	return slices.DeleteFunc(offer(node, pending, typed), func(c Candidate) bool { return !strings.HasPrefix(c.Word, typed) })
}

func offer(node *kong.Node, pending *kong.Flag, typed string) []Candidate {
	if pending != nil {
		return choices("", pending.Value)
	}
	if name, _, joined := strings.Cut(typed, "="); joined {
		if flag := valueFlag(node, name); flag != nil {
			return choices(name+"=", flag.Value)
		}
		return nil
	}
	var all []Candidate
	if strings.HasPrefix(typed, "-") {
		for _, flag := range slices.Concat(node.AllFlags(true)...) {
			all = append(all, Candidate{"--" + flag.Name, flag.Help})
		}
		return all
	}
	for _, child := range node.Children {
		if !child.Hidden {
			all = append(all, Candidate{child.Name, child.Help})
		}
	}
	for _, positional := range node.Positional {
		all = append(all, choices("", positional)...)
	}
	return all
}

// valueFlag is the flag that word names, if it takes a value.
func valueFlag(node *kong.Node, word string) *kong.Flag {
	for _, flag := range slices.Concat(node.AllFlags(false)...) {
		if word == "--"+flag.Name && !flag.IsBool() {
			return flag
		}
	}
	return nil
}

func choices(prefix string, value *kong.Value) []Candidate {
	var all []Candidate
	for _, choice := range value.EnumSlice() {
		if choice != "" {
			all = append(all, Candidate{Word: prefix + choice})
		}
	}
	return all
}
