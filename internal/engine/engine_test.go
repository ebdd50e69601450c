package engine

import (
	"slices"
	"testing"

	"github.com/loadline/loadline/internal/spec"
)

func TestNamesAreTheOnesThatResultsStore(t *testing.T) {
	want := []string{"vllm", "sglang", "llamacpp", "mlx", "tgi", "transformers", "openai"}
	if got := Names(); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if _, known := Lookup("ollama"); known {
		t.Error("found a dialect that is not in the table")
	}
}

func TestOnlyThreeEnginesForceAnOutputLength(t *testing.T) {
	var forcing []string
	for _, d := range table() {
		if !slices.Contains(slices.Concat(d.Refuses, d.Ignores), "ignore_eos") {
			forcing = append(forcing, d.Name)
		}
		if d.FlushAdvice == "" {
			t.Errorf("%s has no advice for a missing flush route", d.Name)
		}
	}
	if want := []string{"vllm", "sglang", "llamacpp", Generic}; !slices.Equal(forcing, want) {
		t.Errorf("got %v, want %v", forcing, want)
	}
}

func TestAModelOnTheDiskIsNeverTheDefault(t *testing.T) {
	server := spec.Server{Models: []string{"first", "second"}}
	for engine, want := range map[string]string{"vllm": "first", Generic: "first", "mlx": "", "transformers": ""} {
		d, _ := Lookup(engine)
		if got := d.DefaultModel(server); got != want {
			t.Errorf("%s: got %q, want %q", engine, got, want)
		}
		if got := d.DefaultModel(spec.Server{}); got != "" {
			t.Errorf("%s: got %q from an empty list", engine, got)
		}
	}
}
