package canon_test

import (
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/canon"
)

func TestYAMLGivesTheTreeOfTheSameJSON(t *testing.T) {
	for document, want := range map[string]string{
		"a: [50, 50.0, 5e1, .5, 1_000, -0.0, 9223372036854775807]": `{"a":[50,50.0,50.0,0.5,1000,-0.0,9223372036854775807]}`,
		"a: [off, no, inf, 2024-10-21, '1.10', 1:30, ~, true]":     `{"a":["off","no","inf","2024-10-21","1.10","1:30",null,true]}`,
		"logit_bias: {50256: -100, true: 1}":                       `{"logit_bias":{"50256":-100,"true":1}}`,
		"a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}":                    `{"a":{"x":1,"y":2},"b":{"x":1,"y":3}}`,
		"# a note\n{\"a\": 1}":                                     `{"a":1}`,
	} {
		tree, err := canon.ParseJSONOrYAML([]byte(document), 1000)
		if got := string(canon.Encode(tree)); err != nil || got != want {
			t.Errorf("%q gives %s, %v; want %s", document, got, err, want)
		}
	}
}

func TestAmbiguousYAMLIsRefusedWithItsLine(t *testing.T) {
	for document, want := range map[string]string{
		"a: 1\nb: 2\na: 3":              "line 3",
		"a: 1\nb: 010":                  "line 2: this number has a leading zero",
		"a: " + strings.Repeat("1", 40): "put it in quotes",
		"a: .inf":                       "line 1: a number must be finite",
		"a:\n\tb: 1":                    "not tabs",
		"a:\u00a01\nb: 2":               "non-breaking",
		"```yaml\na: 1\n```":            "remove the lines",
		"a: 1\nb: none: simulated":      "line 2",
		"a: 1\n---\nb: 2":               "document",
		"? [a]\n: 1":                    "a key must be text",
		"a: !!binary /w==":              "line 1: JSON has no form for !!binary",
		"a: &a [*a]":                    "aliases",
		"a: &a " + strings.Repeat("x", 400) + "\nb: [*a, *a, *a]": "aliases",
		"a: " + strings.Repeat("x", 1000):                         "larger than 1000 bytes",
		`{"a": 1,}`:                                               "remove the comma",
	} {
		if _, err := canon.ParseJSONOrYAML([]byte(document), 1000); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q gives %v; want %q", document, err, want)
		}
	}
}
