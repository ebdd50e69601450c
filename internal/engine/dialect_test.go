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
	for engine, want := range map[string]Support{
		"vllm": FieldHonoured, "sglang": FieldHonoured, "llamacpp": FieldHonoured,
		"mlx": FieldIgnored, "tgi": FieldIgnored, "transformers": FieldRefused, Generic: FieldUnknown,
	} {
		d, _ := Lookup(engine)
		if got := d.Field("ignore_eos"); got != want {
			t.Errorf("%s: ignore_eos is %s, want %s", engine, got, want)
		}
		if got := d.Field("max_tokens"); got != FieldHonoured {
			t.Errorf("%s: max_tokens is %s", engine, got)
		}
		if d.FlushAdvice == "" {
			t.Errorf("%s has no advice for a missing flush route", engine)
		}
	}
}

func TestAnotherSpellingIsOneThatTheEngineHonours(t *testing.T) {
	d, _ := Lookup("llamacpp")
	other := d.Spelling("repetition_penalty")
	if d.Field("repetition_penalty") != FieldIgnored || d.Field(other) != FieldHonoured {
		t.Errorf("repetition_penalty is spelt %q", other)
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
