package main

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

func TestEveryDocumentedCommandParses(t *testing.T) {
	calls := 0
	err := fs.WalkDir(os.DirFS(repositoryRoot), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		top, _, _ := strings.Cut(name, "/")
		if entry.IsDir() && !slices.Contains([]string{".", "docs", "examples", "deploy"}, top) {
			return fs.SkipDir
		}
		switch path.Ext(name) {
		case ".md":
			calls += checkMarkdown(t, name, readRepositoryFile(t, name))
		case ".sh", ".sbatch":
			calls += len(checkScript(t, name, readRepositoryFile(t, name)))
		}
		return nil
	})
	if err != nil || calls == 0 {
		t.Errorf("found %d commands: %v", calls, err)
	}
}

func checkMarkdown(t *testing.T, name, text string) (calls int) {
	fence := regexp.MustCompile("(?ms)^[ \t]*```(\\w*)\n(.*?)^[ \t]*```")
	prompted := regexp.MustCompile(`(?m)^[ \t]*\$ ((?:.*\\\n)*.*\n)`)
	for _, at := range fence.FindAllStringSubmatchIndex(text, -1) {
		where := fmt.Sprintf("%s:%d", name, 1+strings.Count(text[:at[0]], "\n"))
		language, block := text[at[2]:at[3]], text[at[4]:at[5]]
		if typed := prompted.FindAllStringSubmatch(block, -1); typed != nil {
			for _, line := range typed {
				calls += len(checkScript(t, where, line[1]))
			}
		} else if slices.Contains([]string{"", "sh", "bash", "shell"}, language) {
			calls += len(checkScript(t, where, block))
		}
	}
	prose := fence.ReplaceAllString(text, "")
	for _, indented := range regexp.MustCompile(`(?m)^ {4,}((?:go run \S*|\./)?loadline [a-z]+ -(?:.*\\\n)*.*\n)`).FindAllStringSubmatch(prose, -1) {
		calls += len(checkScript(t, name, indented[1]))
	}
	root := commandNodes(t)[0]
	for _, span := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(prose, -1) {
		if words := strings.Fields(span[1]); len(words) > 1 && words[0] == "loadline" {
			if word := unknownName(root, words[1:]); word != "" {
				t.Errorf("%s: %s: there is no %s", name, span[0], word)
			}
		}
	}
	return calls
}

// unknownName checks a command in running text. That may be incomplete and hold
// placeholders, so only the names of its commands and flags are checked.
func unknownName(node *kong.Node, words []string) string {
	isName := regexp.MustCompile(`^[a-z]+$`).MatchString
	for len(words) > 0 && len(node.Children) > 0 && isName(words[0]) {
		if node = subcommand(node, words[0]); node == nil {
			return words[0]
		}
		words = words[1:]
	}
	flags := slices.Concat(node.AllFlags(false)...)
	for _, word := range words {
		name, isFlag := strings.CutPrefix(word, "--")
		name, _, _ = strings.Cut(name, "=")
		if isFlag && !slices.ContainsFunc(flags, func(f *kong.Flag) bool {
			return f.Name == name || slices.Contains(f.Aliases, name) || (f.Tag.Negatable != "" && "no-"+f.Name == name)
		}) {
			return word
		}
	}
	return ""
}

func TestUnknownNamesAreFoundInRunningText(t *testing.T) {
	root := commandNodes(t)[0]
	for line, want := range map[string]string{"sim --dialect NAME": "", "sim --dialekt=tgi": "--dialekt=tgi", "simm": "simm", "COMMAND --help": ""} {
		if got := unknownName(root, strings.Fields(line)); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
