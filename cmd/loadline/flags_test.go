package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// Scripts depend on every line of testdata/flags.txt, so lines may only be added.
func TestFlagsAreAsPromised(t *testing.T) {
	const golden = "testdata/flags.txt"
	var got []string
	for _, node := range commandNodes(t) {
		got = append(got, promises(node)...)
	}
	slices.Sort(got)
	if *update {
		if err := os.WriteFile(golden, []byte(strings.Join(got, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want := strings.Split(strings.TrimSpace(readRepositoryFile(t, "cmd/loadline/"+golden)), "\n")
	for _, line := range want {
		if !slices.Contains(got, line) {
			t.Errorf("no longer true, which breaks scripts: %s", line)
		}
	}
	for _, line := range got {
		if !slices.Contains(want, line) {
			t.Errorf("new, so record it with -update: %s", line)
		}
	}
}

// promises gives each fact about a command's flags a line, so that a compatible change only adds lines.
func promises(node *kong.Node) []string {
	command := "loadline" + strings.TrimRight(" "+strings.Join(commandWords(node), " "), " ")
	lines := []string{command}
	promise := func(name, fact string, values ...string) {
		for _, value := range values {
			if value != "" {
				lines = append(lines, fmt.Sprintf("%s %s: %s %s", command, name, fact, value))
			}
		}
	}
	describe := func(name string, value *kong.Value) {
		need := "optional "
		if value.Required {
			need = "required "
		}
		promise(name, "is", need+valueKind(value))
		promise(name, "defaults to", value.Default)
		promise(name, "accepts", value.EnumSlice()...)
		promise(name, "reads", value.Tag.Envs...)
	}
	for i, positional := range node.Positional {
		describe(fmt.Sprintf("argument %d", i+1), positional)
	}
	for _, f := range node.Flags {
		describe("--"+f.Name, f.Value)
		promise("--"+f.Name, "is also", f.Aliases...)
		if f.Short != 0 {
			promise("--"+f.Name, "is also", string(f.Short))
		}
		if f.Tag.Negatable != "" {
			promise("--"+f.Name, "is", "negatable")
		}
	}
	return lines
}

// valueKind names a value's type, except for our own types, whose names are no promise.
func valueKind(value *kong.Value) string {
	name := strings.TrimPrefix(value.Target.Type().String(), "*")
	switch {
	case value.IsBool():
		return "switch"
	case name == "time.Duration":
		return "duration"
	case strings.Contains(name, "."):
		return "value"
	}
	return name
}
