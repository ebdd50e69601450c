package main

import (
	"errors"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// This file finds loadline's command lines in shell text and gives them to the real parser.

const repositoryRoot = "../.."

func readRepositoryFile(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(path.Join(repositoryRoot, name))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func parseArgs(args []string) (*kong.Context, error) {
	parsed, err := parse(&commandLine{}, args, &console{stdout: io.Discard, stderr: io.Discard, getenv: func(string) string { return "" }})
	if errors.Is(err, errHelpShown) {
		return nil, nil
	}
	return parsed, err
}

// commandNodes is the program itself, then every command and subcommand.
func commandNodes(t *testing.T) []*kong.Node {
	t.Helper()
	parsed, err := parseArgs([]string{"version"})
	if err != nil {
		t.Fatal(err)
	}
	nodes := []*kong.Node{parsed.Model.Node}
	for i := 0; i < len(nodes); i++ {
		nodes = append(nodes, nodes[i].Children...)
	}
	return nodes
}

func commandWords(node *kong.Node) []string {
	if node.Parent == nil {
		return nil
	}
	return append(commandWords(node.Parent), node.Name)
}

func subcommand(node *kong.Node, name string) *kong.Node {
	if i := slices.IndexFunc(node.Children, func(child *kong.Node) bool { return child.Name == name }); i >= 0 {
		return node.Children[i]
	}
	return nil
}

// checkScript parses every call of loadline in script, and returns their arguments.
func checkScript(t *testing.T, where, script string) [][]string {
	t.Helper()
	if !strings.Contains(script, "loadline") {
		return nil
	}
	calls, err := findCalls(commandNodes(t)[0], script)
	if err != nil {
		t.Errorf("%s is not shell (output belongs in a block labelled text): %v", where, err)
	}
	for _, args := range calls {
		if _, err := parseArgs(args); err != nil {
			t.Errorf("%s: loadline %s: %v", where, strings.Join(args, " "), err)
		}
	}
	return calls
}

func findCalls(root *kong.Node, script string) ([][]string, error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, err
	}
	var calls [][]string
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok {
			continue
		}
		words := expandWords(call.Args)
		for i, word := range words {
			if path.Base(word) != "loadline" {
				continue
			}
			// After a wrapper such as srun or ssh, only a command's name tells a call from a file's name.
			if i == 0 || words[i-1] == "run" || (i+1 < len(words) && subcommand(root, words[i+1]) != nil) {
				calls = append(calls, words[i+1:])
				break
			}
		}
	}
	return calls, nil
}

// expandWords puts 1, which passes for a name or a number, in place of whatever a script works out.
func expandWords(words []*syntax.Word) []string {
	config := &expand.Config{
		Env: expand.FuncEnviron(func(name string) string {
			if name == "IFS" {
				return ""
			}
			return "1"
		}),
		CmdSubst:  func(w io.Writer, _ *syntax.CmdSubst) error { _, err := io.WriteString(w, "1"); return err },
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "1", nil },
	}
	var fields []string
	for _, word := range words {
		if passesArguments(word) {
			continue
		}
		expanded, err := expand.Fields(config, word)
		if err != nil {
			expanded = []string{"1"}
		}
		fields = append(fields, expanded...)
	}
	return fields
}

// passesArguments is true of "$@" and "${list[@]}", which may stand for no words at all.
func passesArguments(word *syntax.Word) bool {
	var text strings.Builder
	return syntax.NewPrinter().Print(&text, word) == nil && regexp.MustCompile(`^"\$(@|\{\w+\[@]})"$`).MatchString(text.String())
}

func TestCallsAreFoundInShellText(t *testing.T) {
	calls, err := findCalls(commandNodes(t)[0], `
		go build -o loadline ./cmd/loadline && cd loadline
		go run ./cmd/loadline dmeo
		for h in a b; do ssh "$h" bin/loadline agent --join "$HOST:7" \
			--name 'a b' "$@" & done
		KEY=1 ./loadline swep | tee log`)
	want := [][]string{{"dmeo"}, {"agent", "--join", "1:7", "--name", "a b"}, {"swep"}}
	if err != nil || !slices.EqualFunc(calls, want, slices.Equal) {
		t.Errorf("got %q, %v; want %q", calls, err, want)
	}
}
