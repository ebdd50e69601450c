package manifest_test

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/encoding/unicode"

	"github.com/loadline/loadline/internal/canon"
	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/sweepschema"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/manifest"
)

var update = flag.Bool("update", false, "rewrite sweep.schema.json")

func ExampleLoad() {
	data, _ := os.ReadFile("../examples/sweep.manifest.json")
	m, _ := manifest.Load(data)
	fmt.Println(m.Load.Rates, *m.Objectives.TTFT, m.Arms[1].Engine, m.SameHardware())

	_, err := manifest.Load(bytes.Replace(data, []byte(`"runs"`), []byte(`"Runs"`), 1))
	fmt.Println(err)
	// Output:
	// [5 10 20] 500 sglang true
	// $.load.runs: missing; it must be an integer from 1 to 1000
	// $.load.Runs: unknown field; write it as "runs"
}

func ExampleCanonical() {
	canonical, _ := manifest.Canonical([]byte(`{"b": 0.00001, "a": [50.0, 50, "<&>"]}`))
	fmt.Printf("%s\n", canonical)
	// Output: {"a":[50.0,50,"<&>"],"b":1e-05}
}

func example(t testing.TB) string {
	data, err := os.ReadFile("../examples/sweep.manifest.json")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestHowAFileWasSavedChangesNothing(t *testing.T) {
	plain := example(t)
	want, _ := manifest.Load([]byte(plain))
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(plain)
	sorted, _ := manifest.Canonical([]byte(plain))
	for i, saved := range []string{"\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"), little, big, string(sorted)} {
		if got, err := manifest.Load([]byte(saved)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("form %d: %+v, %v", i, got, err)
		}
	}
}

func TestWhatJSONCannotSpellIsRead(t *testing.T) {
	m, err := manifest.Load([]byte(strings.NewReplacer(
		`"runs"`, `"burstiness": "inf", "runs"`, `"seed": 1`, `"seed": 9223372036854775807, "chat": true`, `0.0}`, `0.0, "stop": ["\n"]}`,
	).Replace(example(t))))
	if err != nil || !math.IsInf(m.Load.Burstiness, 1) || m.Workload.Seed != math.MaxInt64 || m.Load.Path != "/v1/chat/completions" ||
		m.Workload.Fields != `{"stop":["\n"],"temperature":0.0}` {
		t.Errorf("%+v, %v", m, err)
	}
}

func TestEveryProblemIsNamedByItsPath(t *testing.T) {
	cases := [][3]string{
		{`"model_revision": "` + strings.Repeat("1", 40), `"model_revision": "main`, "$.subject.model_revision: must be a commit"},
		{`2222"`, `2222\n"`, "$.subject.weights_sha256: must be a SHA-256"},
		{`"bf16"`, `"bf\u001b16"`, "$.subject.precision: must be"},
		{`"none",`, `"TODO",`, "$.subject.quantization: still to be filled in"},
		{`"input_len": 64`, `"input_len": 0`, "$.workload.input_len: made-up prompts need"},
		{`[5, 10, 20]`, `[5, 10, 5.0]`, "$.load.rates[2]: repeats"},
		{`"runs": 2`, `"runs": 2.0`, "$.load.runs: must be an integer"},
		{`"order_seed": 1`, `"order_seed": true`, "$.protocol.order_seed: must be an integer"},
		{`"tpot_ms"`, `"itl_ms"`, "$.objectives.itl_ms: unknown field"},
		{`"http://127.0.0.1:18001"`, `"http://me:secret@host"`, "$.arms[0].endpoints[0]: must be an http"},
		{`"the simulator of this checkout"`, `"vllm/vllm-openai:Latest"`, "$.arms[0].build: must be an image digest"},
		{`"second"`, `"first"`, "$.arms[1].name: repeats"},
	}
	broken := example(t)
	for _, c := range cases {
		broken = strings.Replace(broken, c[0], c[1], 1)
	}
	_, err := manifest.Load([]byte(broken))
	said := fmt.Sprint(err)
	for _, c := range cases {
		if !strings.Contains(said, c[2]) {
			t.Errorf("nothing says %q", c[2])
		}
	}
	if strings.Count(said, "\n")+1 != len(cases) || strings.Contains(said, "secret") {
		t.Errorf("want %d problems and no secret, got:\n%s", len(cases), said)
	}
}

func TestAnotherSchemaIsRefusedByName(t *testing.T) {
	if _, err := manifest.Load([]byte(`{"schema": "loadline.sweep/v2"}`)); err == nil || strings.Contains(err.Error(), "\n") || !strings.Contains(err.Error(), "v2") {
		t.Error(err)
	}
}

func TestThePublishedSchemaIsCurrent(t *testing.T) {
	schema := sweepschema.Rule().Schema()
	schema["$schema"], schema["title"] = "https://json-schema.org/draft/2020-12/schema", sweepschema.Name
	want, err := jsonio.Indent(schema)
	if err == nil && *update {
		err = os.WriteFile("sweep.schema.json", want, 0o666)
	}
	if got, _ := os.ReadFile("sweep.schema.json"); err != nil || !bytes.Equal(bytes.ReplaceAll(got, []byte("\r"), nil), want) {
		t.Errorf("run go test ./manifest -update: %v", err)
	}
}

// A setting that the schema lacked would be passed over in a declared sweep.
func TestTheSchemaCoversEverySettingOfTheWorkload(t *testing.T) {
	declared := sweepschema.Rule().Schema()["properties"].(map[string]any)["workload"].(map[string]any)["properties"].(map[string]any)
	var keys []string
	for field := range reflect.TypeFor[loadcore.Workload]().Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		keys = append(keys, key)
	}
	slices.Sort(keys)
	if got := slices.Sorted(maps.Keys(declared)); !slices.Equal(got, keys) {
		t.Errorf("the schema has %q, and loadcore.Workload %q", got, keys)
	}
}

// mutate calls visit with each value of the tree replaced in turn, and with each key that the schema knows set.
func mutate(tree any, schema map[string]any, visit func()) {
	values := []any{
		nil, true, canon.Int("0"), canon.Int("-1"), canon.Int("7"), canon.Int("99999999999999999999"), 0.5, 1e300, "", " ", "TODO", "inf", "latest", "a\n",
		"a\u202e", strings.Repeat("a", 64), strings.Repeat("A", 40), "https://[::1]:1/v1", []any{}, []any{"a"}, map[string]any{}, map[string]any{"input": "a"},
	}
	switch v := tree.(type) {
	case []any:
		was := v[0]
		mutate(was, schema["items"].(map[string]any), visit)
		for _, v[0] = range values {
			visit()
		}
		v[0] = was
	case map[string]any:
		properties, _ := schema["properties"].(map[string]any)
		for _, key := range append(slices.Collect(maps.Keys(properties)), "unknown") {
			was, present := v[key]
			inner, _ := properties[key].(map[string]any)
			mutate(was, inner, visit)
			for _, v[key] = range values {
				visit()
			}
			delete(v, key)
			visit()
			if present {
				v[key] = was
			}
		}
	}
}

func TestAValidatorAndTheLoaderAgree(t *testing.T) {
	validator, err := jsonschema.NewCompiler().Compile("sweep.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	tree, _ := canon.Parse([]byte(example(t)))
	accepted, refused := 0, 0
	mutate(tree, sweepschema.Rule().Schema(), func() {
		document := canon.Encode(tree)
		instance, _ := jsonschema.UnmarshalJSON(bytes.NewReader(document))
		theirs := validator.Validate(instance)
		_, ours := manifest.Load(document)
		// The loader also relates values to each other, which the schema does not.
		if (theirs == nil) != (ours == nil) && (ours == nil || !strings.Contains(ours.Error(), "made-up prompts")) {
			t.Fatalf("%s\nthe validator says %v\nthe loader says %v", document, theirs, ours)
		}
		if ours == nil {
			accepted++
		} else {
			refused++
		}
	})
	if accepted < 100 || refused < 1000 {
		t.Errorf("only %d documents were accepted and %d refused", accepted, refused)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add([]byte(example(f)))
	f.Add([]byte(`{"workload":{"dataset":"trace"},"load":{"rates":[1,1]},"arms":[null,{"name":1}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := manifest.Load(data)
		if err != nil && !strings.HasPrefix(err.Error(), "$") {
			t.Errorf("a problem without a path: %v", err)
		}
		if err == nil && (len(m.Arms) == 0 || m.Load.Runs < 1 || len(m.SHA256) != 64) {
			t.Errorf("loaded %+v", m)
		}
	})
}
