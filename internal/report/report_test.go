package report

import (
	"encoding/csv"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/mattn/go-runewidth"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	markup "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/store/storetest"
)

var fixtures = []string{"sweep", "bench", "carryover", "unreachable"}

const (
	hostileMarkup = "=1+1 <script>x</script></svg><img src=x onerror=y> \"' [a](http://e.invalid) www.e.invalid ![b](c) *d* _e_ `f` ~~g~~ | &amp; ;@h"
	hostile       = hostileMarkup + " \x1b[2J\x1b]0;t\a\u009b\u202e\r\n# i\n\xff\ufffe"
)

// poison puts hostile text at the head of every plain string that v holds.
func poison(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		if v.Type() == reflect.TypeFor[string]() && v.CanSet() {
			v.SetString(hostile + v.String())
		}
	case reflect.Pointer:
		poison(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			if name := v.Type().Field(i).Name; name != "Key" && name != "Denominator" { // these are loadline's own words
				poison(v.Field(i))
			}
		}
	case reflect.Slice:
		for i := range v.Len() {
			poison(v.Index(i))
		}
	case reflect.Map:
		if texts, ok := reflect.TypeAssert[map[string]string](v); ok && texts != nil {
			texts[hostile] = hostile
		}
	}
}

func poisoned(t *testing.T, name string) *analysis.Report {
	r := fixture(t, name)
	poison(reflect.ValueOf(r))
	return r
}

// inspect fails on an element that is not allowed or that could fetch or run anything, and returns the document's text.
func inspect(t *testing.T, document, allowed string) string {
	t.Helper()
	root, err := html.Parse(strings.NewReader(document))
	storetest.Must(t, err)
	var words strings.Builder
	for node := range root.Descendants() {
		if node.Type == html.TextNode {
			words.WriteString(node.Data)
		}
		if node.Type == html.ElementNode && !slices.Contains(strings.Fields("html head body "+allowed), node.Data) {
			t.Fatalf("outside text made a <%s>", node.Data)
		}
		for _, attribute := range node.Attr {
			if key := attribute.Key; key == "src" || key == "href" || strings.HasPrefix(key, "on") {
				t.Fatalf("<%s> has %s=%q", node.Data, key, attribute.Val)
			}
		}
	}
	return words.String()
}

func TestOutsideTextStaysText(t *testing.T) {
	const common = "h1 h2 h3 p ul li table colgroup thead tbody tr th td details summary "
	for _, name := range fixtures {
		t.Run(name, func(t *testing.T) {
			r := poisoned(t, name)
			page := render(t, "html", r, Options{})
			words := inspect(t, page, common+"meta title style article header section div span b small dl dt dd figure figcaption svg path circle text")
			if !strings.Contains(words, hostileMarkup) || strings.Contains(page, "url(") || strings.Contains(page, "@import") {
				t.Error("the HTML lost the text, or fetches something")
			}

			var converted strings.Builder
			github := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(markup.WithUnsafe()))
			storetest.Must(t, github.Convert([]byte(render(t, "markdown", r, Options{})), &converted))
			if words := inspect(t, converted.String(), common+"strong br"); !strings.Contains(words, hostileMarkup) {
				t.Error("the Markdown does not read back as the same text")
			}
			if strings.Count(converted.String(), "<h1") != 1 {
				t.Error("outside text made a heading in the Markdown")
			}

			for _, c := range render(t, "text", r, Options{Full: true}) {
				if c != '\n' && (unicode.IsControl(c) || unicode.Is(unicode.Bidi_Control, c)) {
					t.Fatalf("the text report holds %U", c)
				}
			}
		})
	}
}

func TestCSVHoldsNoFormula(t *testing.T) {
	table, err := csv.NewReader(strings.NewReader(render(t, "csv", poisoned(t, "sweep"), Options{}))).ReadAll()
	storetest.Must(t, err)
	if len(table) != 1+2*4 || !strings.HasPrefix(table[1][0], "'=1+1") {
		t.Fatalf("got %d rows, the first for %q", len(table), table[1][0])
	}
	formula := regexp.MustCompile(`(^|;)\s*[-=+@]`)
	if i := slices.IndexFunc(slices.Concat(table...), formula.MatchString); i >= 0 {
		t.Errorf("a spreadsheet would run %q", slices.Concat(table...)[i])
	}
}

func TestEveryChartIsWellFormedAndLabelled(t *testing.T) {
	r := poisoned(t, "sweep")
	for _, name := range []string{"", "attainment", "ttft", "tpot", "itl", "e2el", "ttft-percentiles", "itl-percentiles"} {
		svg := render(t, "svg", r, Options{Chart: name})
		decoder := xml.NewDecoder(strings.NewReader(svg))
		var err error
		for err == nil {
			_, err = decoder.Token()
		}
		if !errors.Is(err, io.EOF) || !strings.Contains(svg, "simulated") {
			t.Errorf("chart %q: %v, or it does not say that it is simulated", name, err)
		}
	}
}

var colorCodes = regexp.MustCompile(`\x1b\[[0-9;]*m`)

func TestTextFitsItsTerminal(t *testing.T) {
	for _, name := range fixtures {
		for _, r := range []*analysis.Report{fixture(t, name), poisoned(t, name)} {
			for asked, want := range map[int]int{0: 100, 60: 60, 200: 100} {
				for line := range strings.Lines(render(t, "text", r, Options{Full: true, Terminal: page.Terminal{Width: asked, Color: true}})) {
					if got := new(runewidth.Condition).StringWidth(colorCodes.ReplaceAllString(line, "")); got > want {
						t.Fatalf("%s at width %d has a line of %d columns:\n%s", name, asked, got, line)
					}
				}
			}
		}
	}
}

func TestColorChangesNoWord(t *testing.T) {
	r := fixture(t, "sweep")
	plain, colored := render(t, "text", r, Options{}), render(t, "text", r, Options{Terminal: page.Terminal{Color: true}})
	if strings.Contains(plain, "\x1b") || !strings.Contains(colored, "\x1b[") || colorCodes.ReplaceAllString(colored, "") != plain {
		t.Errorf("with colour:\n%s\nwithout:\n%s", colored, plain)
	}
}

func TestShareNeverRoundsUpToATarget(t *testing.T) {
	for share, want := range map[float64]string{0.89996: "89.9%", 0.9: "90.0%", 0.99999: "99.9%", 1: "100.0%", 0.57: "57.0%", 0: "0.0%"} {
		if got := Share(&share); got != want {
			t.Errorf("%v reads %s, want %s", share, got, want)
		}
	}
}

func TestMetadataFillsTheProvenance(t *testing.T) {
	r := fixture(t, "sweep")
	r.Plan.Metadata = map[string]string{"driver": "550", "sglang.driver": "560", "note": "after the fix"}
	r.Plan.Binding = &spec.Binding{Declared: map[string]string{"subject.model_revision": "abc123", "subject.weights_sha256": "f00d"}}
	got := render(t, "markdown", r, Options{})
	for _, want := range []string{
		"**driver of vllm**: 550\n", "**driver of sglang**: 560\n", "**note**: after the fix\n",
		"**revision**: abc123\n", "**subject.weights_sha256**: f00d\n", "**MISSING**: tokenizer, quantization\n",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("the provenance lacks %s", want)
		}
	}
}

func TestOutliersAreNamedAtEveryRate(t *testing.T) {
	r := fixture(t, "sweep")
	r.Arms[1].Points[3].Endpoints[1].Outlier = "it is slow"
	got := strings.Join(strings.Fields(render(t, "text", r, Options{})), " ")
	if want := "sglang at 150 req/s: endpoint http://gpu-4:8000 stands out: it is slow"; !strings.Contains(got, want) {
		t.Errorf("the report lacks %q", want)
	}
}

func TestReportsWithLittleInThemStillRender(t *testing.T) {
	unbounded := fixture(t, "sweep")
	for i := range unbounded.Arms {
		arm := &unbounded.Arms[i]
		arm.Points, arm.Peak, arm.Capacity = arm.Points[:1], nil, nil
		storetest.Must(t, arm.Points[0].Rate.UnmarshalJSON([]byte(`"inf"`)))
	}
	for _, r := range []*analysis.Report{{}, {Plan: &spec.Spec{}, Kind: spec.Sweep}, unbounded} {
		for _, format := range []string{"text", "markdown", "json", "csv", "html"} {
			if got := render(t, format, r, Options{Full: true}); got == "" || regexp.MustCompile(`NaN|Inf\b|%!`).MatchString(got) {
				t.Errorf("%s:\n%s", format, got)
			}
		}
	}
}

func TestTheStoredJSONLeavesOutTheBulkAndSaysSo(t *testing.T) {
	r := fixture(t, "sweep")
	var whole strings.Builder
	storetest.Must(t, WriteAll(&whole, "json", []Source{{Report: r}}, Options{}))
	stored := render(t, "json", r, Options{})
	for _, key := range []string{`"percentile_curves":`, `"timeline":`} {
		if !strings.Contains(whole.String(), key) || strings.Contains(stored, key) || !strings.Contains(stored, "[]."+key[1:len(key)-1]) {
			t.Errorf("%s is not printed, or is stored, or is not named as left out", key)
		}
	}
	for _, key := range []string{`      "capacity_rate":`, `          "agents":`, `              "ttft_ms":`} {
		if !strings.Contains(stored, "\n"+key) {
			t.Errorf("the stored copy lacks %s", key)
		}
	}
	if len(stored) > whole.Len()*3/5 {
		t.Errorf("the stored copy has %d bytes of %d", len(stored), whole.Len())
	}
}

// large is the sweep fixture grown to 8 arms at 40 rates, 5 runs each.
func large(t testing.TB) *analysis.Report {
	r := fixture(t, "sweep")
	arm, planned, seq := r.Arms[0], r.Plan.Arms[0], 100
	r.Arms, r.Plan.Arms, r.Comparison = nil, nil, nil
	point := arm.Points[1]
	for i := range 8 {
		arm.Name, arm.Points = fmt.Sprint("arm", i), nil
		planned.Name = arm.Name
		for rate := range 40 {
			p := point
			p.Rate, p.Trials = spec.Number(5*(rate+1)), nil
			for run := range 5 {
				trial := *point.Trials[0]
				seq++
				trial.Seq, trial.Arm, trial.Rate, trial.Run = seq, arm.Name, p.Rate, run+1
				p.Trials = append(p.Trials, &trial)
			}
			arm.Points = append(arm.Points, p)
		}
		r.Arms, r.Plan.Arms = append(r.Arms, arm), append(r.Plan.Arms, planned)
	}
	return r
}

func TestALargeSweepMakesASmallPage(t *testing.T) {
	if size := len(render(t, "html", large(t), Options{})); size > 1<<20 {
		t.Errorf("1,600 trials made a page of %d bytes", size)
	}
}
