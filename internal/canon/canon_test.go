package canon_test

import (
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/canon"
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

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"a":[null,true,-0,-0.0,1e-7,2.5E+20,123456789012345678901234567890],"\ud83d\ude00":{"":"\u0000\n"}}`))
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
