package szl_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"

	"github.com/loadline/loadline/internal/canon"
	"github.com/loadline/loadline/internal/compat/szl"

	"bytes"
	"errors"
	"os"
	"os/exec"
	"testing"
)

// python runs the interpreter that has szl-engine-bench with extra variables, and returns its standard output.
// It skips the test where LOADLINE_SZL_PYTHON names none.
func python(t testing.TB, env []string, stdin []byte, args ...string) []byte {
	t.Helper()
	program := os.Getenv("LOADLINE_SZL_PYTHON")
	if program == "" {
		t.Skip("set LOADLINE_SZL_PYTHON to a Python that has szl-engine-bench 0.3.3")
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	// Nothing is inherited, so that no endpoint or proxy of the user's is reached.
	cmd.Env = append([]string{"PYTHONUTF8=1", "PYTHONWARNINGS=ignore", "SYSTEMROOT=" + os.Getenv("SYSTEMROOT")}, env...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(stdin), &stderr
	stdout, err := cmd.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited || stderr.Len() > 0 {
		t.Fatalf("%s: %v\n%s", program, err, &stderr)
	}
	return stdout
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
	printed := python(t, nil, []byte(strings.Join(documents, "\n")), "-c", script)
	wants := bytes.Split(printed, []byte("\n"))
	for i, document := range documents {
		tree, err := canon.Parse([]byte(document))
		if got := canon.Encode(tree); err != nil || !bytes.Equal(got, wants[i]) {
			t.Fatalf("%s\ngives  %s, %v\nPython %s", document, got, err, wants[i])
		}
	}
}

func TestFiguresEqualThoseOfSzlEngineBench(t *testing.T) {
	const script = `import json, sys
from szl_engine_bench.engine_bench import run_stats
print(json.dumps([run_stats(times, 3 * len(times)) for times in json.load(sys.stdin)]))`
	r := rand.New(rand.NewPCG(3, 5))
	streams := make([][]float64, 3000)
	for i := range streams {
		// Whole half-microseconds put many figures on a tie of the rounding.
		at := 0
		for range 2 + r.IntN(40) {
			at += r.IntN(40_000)
			streams[i] = append(streams[i], float64(at)/2e6)
		}
	}
	input, _ := json.Marshal(streams)
	printed := python(t, nil, input, "-c", script)
	var wants []szl.Sample
	if err := json.Unmarshal(printed, &wants); err != nil {
		t.Fatal(err)
	}
	for i, arrivals := range streams {
		if got, err := szl.Measure(arrivals, new(3*len(arrivals))); err != nil || !reflect.DeepEqual(got, wants[i]) {
			t.Fatalf("%v\ngives %+v, %v\nwant  %+v", arrivals, got, err, wants[i])
		}
	}
}
