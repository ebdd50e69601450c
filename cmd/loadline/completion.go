package main

import (
	"embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"One of ${enum}."`
	// The scripts call back with the line typed so far.
	Line *string `hidden:""`
}

func (*completionCmd) Help() string {
	return `Completes commands, flags and their choices. To turn it on, add a line to your shell's start-up file:

  source <(loadline completion bash)   # ~/.bashrc
  source <(loadline completion zsh)    # ~/.zshrc, after compinit
  loadline completion fish | source    # ~/.config/fish/config.fish

Example:

  loadline completion bash`
}

func (s *completionCmd) Run(parsed *kong.Context, c *console) error {
	if s.Line == nil {
		script, err := scripts.ReadFile("loadline." + s.Shell)
		_, written := c.stdout.Write(script)
		return errors.Join(err, written)
	}
	for _, candidate := range candidates(parsed.Model.Node, *s.Line) {
		fmt.Fprintf(c.stdout, "%s\t%s\n", candidate.Word, candidate.Help)
	}
	return nil
}

// scripts ask the program for candidates, one to a line as word, tab, help, and offer files if there are none.
//
//go:embed loadline.*
var scripts embed.FS

// candidate is one way to finish the last word.
type candidate struct {
	Word, Help string
}

// candidates finish the last word of line, which begins with the program's name.
// They come from the parser's own model, so that they cannot fall behind the flags.
func candidates(root *kong.Node, line string) []candidate {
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
	return slices.DeleteFunc(offer(node, pending, typed), func(c candidate) bool { return !strings.HasPrefix(c.Word, typed) })
}

func offer(node *kong.Node, pending *kong.Flag, typed string) []candidate {
	if pending != nil {
		return choices("", pending.Value)
	}
	if name, _, joined := strings.Cut(typed, "="); joined {
		if flag := valueFlag(node, name); flag != nil {
			return choices(name+"=", flag.Value)
		}
		return nil
	}
	var all []candidate
	if strings.HasPrefix(typed, "-") {
		for _, flag := range slices.Concat(node.AllFlags(true)...) {
			all = append(all, candidate{"--" + flag.Name, flag.Help})
		}
		return all
	}
	for _, child := range node.Children {
		if !child.Hidden {
			all = append(all, candidate{child.Name, child.Help})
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

func choices(prefix string, value *kong.Value) []candidate {
	var all []candidate
	for _, choice := range value.EnumSlice() {
		if choice != "" {
			all = append(all, candidate{Word: prefix + choice})
		}
	}
	return all
}
