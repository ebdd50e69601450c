package main

import (
	"io"
	"slices"
	"strings"
	"testing"
)

func TestEveryCommandsHelpHasAnExampleThatParses(t *testing.T) {
	for _, node := range commandNodes(t)[1:] {
		words := commandWords(node)
		t.Run(strings.Join(words, " "), func(t *testing.T) {
			var help strings.Builder
			c := &console{stdout: &help, stderr: io.Discard, getenv: func(string) string { return "" }}
			if code := run(t.Context(), append(words, "--help"), c); code != exitOK {
				t.Fatalf("--help exits with %d", code)
			}
			// The example is taken from what is printed, since that is what people copy.
			_, after, _ := strings.Cut(help.String(), "Example:\n")
			var example strings.Builder
			for line := range strings.Lines(after) {
				if line != "\n" && !strings.HasPrefix(line, " ") {
					break
				}
				example.WriteString(line)
			}
			calls := checkScript(t, "the example", example.String())
			if !slices.ContainsFunc(calls, func(args []string) bool { return len(args) >= len(words) && slices.Equal(args[:len(words)], words) }) {
				t.Errorf("no example of this command in:\n%s", &help)
			}
		})
	}
}

func TestAMistypedNameGetsASuggestion(t *testing.T) {
	for line, want := range map[string]string{"sim --dialcet tgi": `"--dialect"`, "swep": `"sweep"`} {
		if _, err := parseArgs(strings.Fields(line)); err == nil || !strings.Contains(err.Error(), "did you mean "+want) {
			t.Errorf("%s: %v", line, err)
		}
	}
}
