package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestCompletionCandidates(t *testing.T) {
	root := commandNodes(t)[0]
	for line, want := range map[string][]string{
		"loadline ve":                       {"verify", "version"},
		"loadline --log-level info ve":      {"verify", "version"},
		"loadline sim --di":                 {"--dialect"},
		"loadline sim --log":                {"--log-level"},
		"loadline sim --dialect t":          {"tgi", "transformers"},
		"loadline sim --dialect=v":          {"--dialect=vllm"},
		"loadline sim --dialect tgi --max-": {"--max-batch"},
		"loadline completion ":              {"bash", "zsh", "fish"},
		"loadline completion bash --li":     nil, // hidden
		"loadline sim --listen ":            nil, // left to the shell
		"loadline":                          nil,
	} {
		var got []string
		for _, candidate := range candidates(root, line) {
			got = append(got, candidate.Word)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

// Each shell loads the printed script and completes a line. A function stands in
// for the binary, and answers only the question that the script should ask.
func TestCompletionScriptsInRealShells(t *testing.T) {
	const (
		posix = `loadline() { [[ "$*" == "completion "*" --line=loadline sim --di" ]] && printf -- '--dialect\tEngine\n'; }` + "\n"
		fish  = `function loadline; test "$argv" = "completion fish --line=loadline sim --di"; and printf '%s\t%s\n' --dialect Engine; end` + "\n"
	)
	for shell, c := range map[string]struct{ before, after, want string }{
		"bash": {posix, `COMP_LINE='loadline sim --di x' COMP_POINT=17; _loadline loadline; echo "${COMPREPLY[@]}"`, "--dialect"},
		"zsh":  {posix + "compdef() { :; }; _describe() { print -- ${(P)2}; }\n", `words=(loadline sim --di x) CURRENT=3 PREFIX=--di; _loadline`, "--dialect:Engine"},
		"fish": {fish, `complete --do-complete 'loadline sim --di'`, "--dialect\tEngine"},
	} {
		t.Run(shell, func(t *testing.T) {
			if _, err := exec.LookPath(shell); err != nil {
				t.Skipf("%s is not installed", shell)
			}
			var script strings.Builder
			if code := run(t.Context(), []string{"completion", shell}, &console{stdout: &script, stderr: &script, getenv: os.Getenv}); code != exitOK {
				t.Fatalf("exit code %d: %s", code, &script)
			}
			got, err := exec.CommandContext(t.Context(), shell, "-c", c.before+script.String()+c.after).Output()
			if err != nil || strings.TrimSpace(string(got)) != c.want {
				t.Errorf("got %q, %v; want %q", got, err, c.want)
			}
		})
	}
}
