package main

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestEveryCommandsHelpHasAnExampleThatParses(t *testing.T) {
	for _, node := range commandNodes(t)[1:] {
		words := commandWords(node)
		t.Run(strings.Join(words, " "), func(t *testing.T) {
			help := helpOf(t, node.Path()+" --help")
			// The example is taken from what is printed, since that is what people copy.
			_, after, _ := strings.Cut(help, "Example:\n")
			var example strings.Builder
			for line := range strings.Lines(after) {
				if line != "\n" && !strings.HasPrefix(line, " ") {
					break
				}
				example.WriteString(line)
			}
			calls := checkScript(t, "the example", example.String())
			if !slices.ContainsFunc(calls, func(args []string) bool { return len(args) >= len(words) && slices.Equal(args[:len(words)], words) }) {
				t.Errorf("no example of this command in:\n%s", help)
			}
		})
	}
}

func helpOf(t *testing.T, line string) string {
	var help strings.Builder
	if code := run(t.Context(), strings.Fields(line), &console{stdout: &help, stderr: io.Discard, getenv: func(string) string { return "" }}); code != exitOK {
		t.Fatalf("%s exits with %d", line, code)
	}
	return help.String()
}

func TestHelpListsTheCommonFlagsFirstAndThenAllTheRest(t *testing.T) {
	listed := func(help string) (names []string) {
		for _, match := range regexp.MustCompile(`(?m)^ {2,6}(?:-\w, )?--(?:\[no-])?([\w-]+)(?:=|  |$)`).FindAllStringSubmatch(help, -1) {
			names = append(names, match[1])
		}
		return names
	}
	for _, node := range commandNodes(t)[1:] {
		var all []string
		for _, flag := range slices.Concat(node.AllFlags(true)...) {
			all = append(all, flag.Name)
		}
		long := listed(helpOf(t, node.Path()+" --help"))
		if !slices.Equal(slices.Sorted(slices.Values(long)), slices.Sorted(slices.Values(all))) {
			t.Errorf("%s --help lists %q, want %q", node.Path(), long, all)
		}
		if short := listed(helpOf(t, node.Path()+" -h")); len(short) == 0 || len(short) > 12 || !slices.Equal(short, long[:len(short)]) {
			t.Errorf("%s -h lists %q, want the first few of %q", node.Path(), short, long)
		}
	}
}

func TestAMistypedNameGetsASuggestion(t *testing.T) {
	for line, want := range map[string]string{"sim --dialcet tgi": `"--dialect"`, "swep": `"sweep"`} {
		if _, err := parseArgs(strings.Fields(line)); err == nil || !strings.Contains(err.Error(), "did you mean "+want) {
			t.Errorf("%s: %v", line, err)
		}
	}
}
