package manifest_test

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/loadline/loadline/manifest"
)

func ExampleLoad() {
	data, _ := os.ReadFile("../examples/sweep.manifest.json")
	m, _ := manifest.Load(data)
	fmt.Println(m.Load.Rates, *m.Objectives.TTFT, m.Arms[1].Engine, m.SameHardware())

	_, err := manifest.Load(bytes.Replace(data, []byte(`"runs"`), []byte(`"Runs"`), 1))
	fmt.Println(err)
	// Output:
	// [5 10 20] 500 sglang true
	// $.load.Runs: unknown field; write it as "runs"
	// $.load.runs: missing; it must be an integer from 1 to 1000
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

func TestYAMLHasTheDigestOfTheSameJSON(t *testing.T) {
	text, err := os.ReadFile("../examples/sweep.manifest.yaml")
	if err != nil {
		t.Fatal(err)
	}
	asJSON := strings.Replace(example(t), `"$schema": "../manifest/sweep.schema.json",`, "", 1)
	want, _ := manifest.Load([]byte(asJSON))
	for _, saved := range []string{string(text), "\ufeff---\r\n" + strings.ReplaceAll(string(text), "\n", "\r\n")} {
		if got, err := manifest.Load([]byte(saved)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v\nwant %+v", got, err, want)
		}
	}
}

func TestEachKindOfRuleSaysWhatItWants(t *testing.T) {
	for want, change := range map[string][2]string{
		"$.load.runs: must be an integer from 1 to 1000, not 1001":                                      {`"runs": 2`, `"runs": 1001`},
		"$.load.rates[0]: must be a number above 0 and at most 1000000000, not 0":                       {`[5,`, `[0,`},
		"$.load.rates: must be a list of 0 to 1000, not 5":                                              {`[5, 10, 20]`, `5`},
		`$.load.burstiness: must be a number above 0 and at most 1000000000, or "inf", not "even"`:      {`"runs"`, `"burstiness": "even", "runs"`},
		`$.protocol.flush: must be "auto" or "require" or "off", not false`:                             {`"require"`, `false`},
		"$.protocol.tail_prompts: must be an integer from 0 to 100000000, or null, not -1":              {`"order_seed": 1`, `"tail_prompts": -1`},
		`$.workload.chat: must be true or false, not "yes"`:                                             {`"seed": 1`, `"chat": "yes"`},
		"$.workload.seed: must be an integer of 64 bits, not 9223372036854775808":                       {`"seed": 1`, `"seed": 9223372036854775808`},
		`$.workload.input_range_ratio: must be below 1, unless range_style is "inferencex"`:             {`"seed": 1`, `"input_range_ratio": 1`},
		"$.workload.fields: must be an object, not 1":                                                   {`{"temperature": 0.0}`, `1`},
		"$.arms[0].version: must be one line of text, not 1.1; put text in quotes":                      {`"engine"`, `"version": 1.10, "engine"`},
		"$.objectives.itl_ms: unknown field; the fields here are attainment, e2el_ms, tpot_ms, ttft_ms": {`"tpot_ms"`, `"itl_ms"`},
	} {
		if _, err := manifest.Load([]byte(strings.Replace(example(t), change[0], change[1], 1))); fmt.Sprint(err) != want {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
}

func TestAFloodOfProblemsIsCutShort(t *testing.T) {
	_, err := manifest.Load([]byte(`{"arms": [{}` + strings.Repeat(",{}", 500) + "]}"))
	if said := fmt.Sprint(err); strings.Count(said, "\n") != 100 || !strings.HasSuffix(said, "mend these first") {
		t.Error(said)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add([]byte(example(f)))
	f.Add([]byte("load: &a {rates: [1, .5]}\narms:\n- <<: *a\n  name: 2024-01-01\n"))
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
