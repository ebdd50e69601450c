package report

import (
	"bytes"
	"compress/gzip"
	"flag"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/store/storetest"
)

var update = flag.Bool("update", false, "rewrite the golden reports")

// fixture is a stored report, so that these tests follow the renderers and not the analysis.
func fixture(t testing.TB, name string) *analysis.Report {
	t.Helper()
	zipped, err := os.ReadFile("testdata/" + name + ".json.gz")
	storetest.Must(t, err)
	unzipped, err := gzip.NewReader(bytes.NewReader(zipped))
	storetest.Must(t, err)
	data, err := io.ReadAll(unzipped)
	storetest.Must(t, err)
	var r analysis.Report
	storetest.Must(t, jsonio.Unmarshal(data, &r))
	if name == "sweep" { // it was stored without estimates
		r.Arms[0].Estimate = &analysis.Estimate{Rate: 76.2, Low: 71.4, High: new(80.9), OutputTokens: new(1219.2)}
		r.Arms[1].Estimate = &analysis.Estimate{Rate: 108, Low: 101, High: new(112.0), OutputTokens: new(1728.0)}
		r.Comparison.Ranking = []analysis.Rank{{Arm: "sglang", Place: 1}, {Arm: "vllm", Place: 2, Ratio: 0.706, Low: 0.654, High: new(0.772)}}
	}
	return &r
}

func render(t testing.TB, format string, r *analysis.Report, o Options) string {
	t.Helper()
	var out strings.Builder
	storetest.Must(t, Write(&out, format, r, o))
	return out.String()
}

func TestGolden(t *testing.T) {
	// Where a line lands to the pixel differs between CPUs. The chart package tests that by arithmetic.
	drawings := regexp.MustCompile(`(?s)<style>.*?</style>|<svg xmlns.*?</svg>`)
	for _, test := range []struct {
		fixture, format, file string
		options               Options
	}{
		{"sweep", "text", "sweep.txt", Options{}},
		{"sweep", "text", "sweep-full.txt", Options{Full: true, Terminal: page.Terminal{Width: 80}}},
		{"sweep", "markdown", "sweep.md", Options{}},
		{"sweep", "csv", "sweep.csv", Options{}},
		{"sweep", "html", "sweep.html", Options{}},
		{"bench", "text", "bench.txt", Options{}},
		{"carryover", "text", "carryover.txt", Options{}},
		{"carryover", "csv", "carryover.csv", Options{}},
		{"unreachable", "text", "unreachable.txt", Options{}},
	} {
		t.Run(test.file, func(t *testing.T) {
			got := drawings.ReplaceAllString(render(t, test.format, fixture(t, test.fixture), test.options), "[drawing]")
			if *update {
				storetest.Must(t, os.WriteFile("testdata/"+test.file, []byte(got), 0o644))
			}
			want, err := os.ReadFile("testdata/" + test.file)
			storetest.Must(t, err)
			gotLines, wantLines := strings.Split(got+"(end)", "\n"), strings.Split(string(want)+"(end)", "\n")
			for i := range min(len(gotLines), len(wantLines)) {
				if gotLines[i] != wantLines[i] {
					t.Fatalf("line %d:\n got %s\nwant %s\nif that is meant, run: go test ./internal/report -update", i+1, gotLines[i], wantLines[i])
				}
			}
		})
	}
}

// BenchmarkHTML renders 8 arms at 40 rates, 5 runs each.
func BenchmarkHTML(b *testing.B) {
	r := large(b)
	for b.Loop() {
		storetest.Must(b, Write(io.Discard, "html", r, Options{}))
	}
}
