package canon_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/canon"
	"github.com/loadline/loadline/internal/compare/szltest"
)

func TestTheCanonicalFormIsPythons(t *testing.T) {
	for document, want := range map[string]string{
		`[50.0, 50, 5e1, 0.0001, 0.00001, 1e-6, 1e15, 1e16, -0.0, -0, 1.5e300, 5e-324]`: `[50.0,50,50.0,0.0001,1e-05,1e-06,1000000000000000.0,1e+16,-0.0,0,1.5e+300,5e-324]`,
		`123456789012345678901234567890`:                                                `123456789012345678901234567890`,
		`"<>&\/\u2028\u007f\u00e9"`:                                                     "\"<>&/\u2028\x7fé\"",
		`"\"\\\b\f\n\r\t\u0000\u001F"`:                                                  `"\"\\\b\f\n\r\t\u0000\u001f"`,
		`{"\ud83d\ude00": 1, "\uffff": 2, "a": {}, "B": [ ] }`:                          "{\"B\":[],\"a\":{},\"\uffff\":2,\"😀\":1}",
	} {
		tree, err := canon.Parse([]byte(document))
		if got := string(canon.Encode(tree)); err != nil || got != want {
			t.Errorf("%s gives %s, %v; want %s", document, got, err, want)
		}
	}
}

func TestAGoFloatStaysAFloat(t *testing.T) {
	got, err := canon.Marshal(map[string]any{"f": 2.0, "i": 2, "p": new(3.0)})
	if want := `{"f":2.0,"i":2,"p":3.0}`; err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := canon.Marshal(math.NaN()); err == nil {
		t.Error("NaN was encoded")
	}
}

func TestAmbiguousJSONIsRefusedWithItsPath(t *testing.T) {
	for document, want := range map[string]string{
		`{"a":[{"b":1,"\u0062":2}]}`: "$.a[0].b: duplicate key",
		`{"a":NaN}`:                  "$.a: not JSON at line 1: a number must be finite",
		`{"a":-Infinity}`:            "$.a: not JSON at line 1: a number must be finite",
		`{"a b":1e999}`:              `$["a b"]: a number must be finite`,
		`["\ud800"]`:                 "$[0]: not JSON",
		"[\"\xff\"]":                 "$[0]: not JSON",
		"{\n\"a\":1,\n}":             "line 2: remove the comma",
		"// note\n{}":                "JSON has no comments",
		`{} {}`:                      "something follows",
		``:                           "it is empty",
		`{"a":`:                      "ends too soon",
		strings.Repeat("[", 1e6):     "nested more than 32 deep",
		"\xff\xfe\x00\xd8":           "invalid UTF-16",
		strings.Repeat(" ", 1<<20+1): "larger than 1048576 bytes",
	} {
		if _, err := canon.ParseDocument([]byte(document), 1<<20); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q gives %v; want %q", document, err, want)
		}
	}
}

// randomDocument is written by the standard library and fmt, which share no code with the encoder.
func randomDocument(r *rand.Rand, depth int) string {
	text := func() string {
		runes := make([]rune, r.IntN(6))
		for i := range runes {
			runes[i] = []rune{0, 0x20, 0x70, 0x2020, 0xffe0, 0x1f600}[r.IntN(6)] + r.Int32N(0x20)
		}
		quoted, _ := json.Marshal(string(runes))
		return string(quoted)
	}
	switch kind := r.IntN(6 + 2*min(depth, 1)); kind {
	case 0:
		return []string{"null", "true", "false", "-0", "-0.0"}[r.IntN(5)]
	case 1:
		return fmt.Sprintf("%d%d", r.Int64()|1-math.MaxInt64/2, r.Uint64()>>r.IntN(64))
	case 2:
		return fmt.Sprintf("%.17e", math.Float64frombits(r.Uint64()&^(1<<52))) // one clear exponent bit keeps it finite
	case 3:
		return fmt.Sprintf("%de%d", r.IntN(2000)-1000, r.IntN(50)-25)
	case 4:
		return fmt.Sprintf("%.*f", 1+r.IntN(8), r.ExpFloat64()*100)
	case 5:
		return text()
	default:
		var parts []string
		for i := range r.IntN(6) {
			part := randomDocument(r, depth-1)
			if kind == 7 {
				part = fmt.Sprintf(`%s%d": %s`, strings.TrimSuffix(text(), `"`), i, part)
			}
			parts = append(parts, part)
		}
		return string("[{"[kind-6]) + strings.Join(parts, ", ") + string("]}"[kind-6])
	}
}

func TestTheEncoderAgreesWithPythonOnRandomDocuments(t *testing.T) {
	const script = `import json, sys
for line in sys.stdin.buffer:
    text = json.dumps(json.loads(line), sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    sys.stdout.buffer.write(text.encode() + b"\n")`
	r := rand.New(rand.NewPCG(4, 8))
	documents := make([]string, 20_000)
	for i := range documents {
		documents[i] = randomDocument(r, 4)
	}
	printed := szltest.Python(t, nil, []byte(strings.Join(documents, "\n")), "-c", script)
	wants := bytes.Split(printed, []byte("\n"))
	for i, document := range documents {
		tree, err := canon.Parse([]byte(document))
		if got := canon.Encode(tree); err != nil || !bytes.Equal(got, wants[i]) {
			t.Fatalf("%s\ngives  %s, %v\nPython %s", document, got, err, wants[i])
		}
	}
}

func FuzzParse(f *testing.F) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 30 {
		f.Add([]byte(randomDocument(r, 3)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		tree, err := canon.Parse(data)
		if err != nil {
			return
		}
		again, err := canon.Parse(canon.Encode(tree))
		if !json.Valid(data) || err != nil || !reflect.DeepEqual(tree, again) {
			t.Errorf("%q became %q: %v", data, canon.Encode(tree), err)
		}
	})
}
