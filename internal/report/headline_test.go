package report

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/capacity"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/stats"
)

func lines(t *testing.T, r *analysis.Report) []string {
	return strings.Split(strings.TrimSuffix(render(t, "text", r, Options{}), "\n"), "\n")
}

// opening is all that stands above the state, on one line.
func opening(t *testing.T, r *analysis.Report) string {
	top, _, _ := strings.Cut(render(t, "text", r, Options{}), " · ")
	return strings.Join(strings.Fields(top), " ")
}

func TestEveryFormatOpensWithTheAnswer(t *testing.T) {
	r := fixture(t, "sweep")
	r.Kind, r.Arms, r.Comparison = spec.Capacity, r.Arms[:1], nil
	r.Arms[0].Estimate = &analysis.Estimate{Rate: 23.6, Low: 23, High: new(24.2), OutputTokens: new(3020.4), Requests: 8200, Stopped: capacity.Precise}
	const want = "vllm carries 23.6 req/s (95%: 23.0 to 24.2), 3,020 output tokens/s, with 90% good."
	if got := lines(t, r); got[0] != want || !strings.Contains(got[1], "8,200 requests, at the precision") {
		t.Errorf("the text opens with %q", got[:2])
	}
	if got := strings.Split(strings.ReplaceAll(render(t, "markdown", r, Options{}), "**", ""), "\n")[2]; !strings.HasPrefix(got, want) {
		t.Errorf("the Markdown opens with %q", got)
	}
	top, _, _ := strings.Cut(render(t, "html", r, Options{}), "<figure")
	if !strings.Contains(regexp.MustCompile(`<.*?>`).ReplaceAllString(top, ""), want) {
		t.Error("the HTML does not have the answer above its first chart")
	}
	if got := leadChart(r).Charts[0].Spans; len(got) != 1 || got[0].From != 23 || got[0].At != 23.6 || got[0].To != 24.2 {
		t.Errorf("the chart draws the capacity as %+v", got)
	}
}

func TestWhatChangesTheAnswerStandsBesideIt(t *testing.T) {
	doubt := func(arm string, from spec.Number, code analysis.Code) func(*analysis.Report) {
		return func(r *analysis.Report) {
			r.Findings = append(r.Findings, analysis.Finding{Code: code, Arm: arm, Doubt: true, From: from, Text: when(arm != "", arm+": ") + "beware"})
		}
	}
	added := func(median, low, high float64) func(*analysis.Report) {
		return func(r *analysis.Report) {
			r.Comparison.Pairs[0].Added = []analysis.Added{{Metric: stats.TTFT, Rate: 40, Median: median, Interval: &analysis.Interval{Low: low, High: high}}}
		}
	}
	for want, change := range map[string]func(*analysis.Report){
		`^sglang carries 108 .* vllm carries 76.2 .* Behind sglang: 0.71 times its capacity \(95%: 0.65 to 0.77\)`: func(*analysis.Report) {},

		`Tied with sglang: 0.71`:                                                 func(r *analysis.Report) { r.Comparison.Ranking[1].Place = 1 },
		`carries at least 108 req/s \(95%: 101 or more\)`:                        func(r *analysis.Report) { e := r.Arms[1].Estimate; e.AtLeast, e.High = true, nil },
		`vllm carries .* DOUBTFUL: beware MEASURED, with 1 doubt$`:               doubt("vllm", 70, "outage"),
		`offered. MEASURED$`:                                                     doubt("vllm", 150, "outage"),
		`^- UNFINISHED: beware sglang .* UNFINISHED$`:                            func(r *analysis.Report) { r.Standing = "UNFINISHED"; doubt("", 0, "unfinished")(r) },
		`^- INVALID: swapped sglang .* INVALID$`:                                 func(r *analysis.Report) { r.State, r.Reasons = result.Invalid, []string{"swapped"} },
		`sglang adds 3.10 ms to median TTFT \(95%: 2.80 to 3.40\), against vllm`: added(3.1, 2.8, 3.4),
		`vllm adds 3.10 ms to median TTFT \(95%: 2.80 to 3.40\), against sglang`: added(-3.1, -3.4, -2.8),
		`Median TTFT at 40 req/s is tied`:                                        added(0.1, -0.2, 0.4),
	} {
		r := fixture(t, "sweep")
		if change(r); !regexp.MustCompile(want).MatchString(opening(t, r)) {
			t.Errorf("got  %s\nwant %s", opening(t, r), want)
		}
	}
}

func TestRunsThatDisagreeAreShownApart(t *testing.T) {
	r := fixture(t, "sweep")
	p := &r.Arms[0].Points[1]
	p.Disagree, p.Trials[1].Attainment = true, new(0.0)
	for _, format := range []string{"text", "html"} {
		if !strings.Contains(render(t, format, r, Options{}), "runs disagree: 100% 0%") {
			t.Errorf("the %s report pools them", format)
		}
	}
}

func TestAShortReportStaysShort(t *testing.T) {
	for kind, most := range map[spec.Kind]int{spec.Capacity: 30, spec.Sweep: 42} {
		for _, arms := range []int{1, 2, 3, 8} {
			r := large(t)
			r.Kind, r.Arms, r.Comparison = kind, r.Arms[:arms], &analysis.Comparison{}
			for _, arm := range r.Arms {
				r.Comparison.Ranking = append(r.Comparison.Ranking, analysis.Rank{Arm: arm.Name, Place: 1, Tied: true, Ratio: 1})
				r.Findings = append(r.Findings, slices.Repeat([]analysis.Finding{{Arm: arm.Name, Doubt: true, Text: strings.Repeat("doubt ", 25)}}, 5)...)
			}
			got := lines(t, r)
			text := strings.Join(got, "\n")
			if len(got) > most || !strings.Contains(text, r.Arms[arms-1].Name) || !strings.Contains(text, "DOUBTFUL") {
				t.Errorf("a %s of %d arms has %d lines:\n%s", kind, arms, len(got), text)
			}
			// The capacity is 76.2, so the rates on either side of it are the last to go.
			if arms == 1 && !regexp.MustCompile(`(?m)^ +75 .*\n +80 `).MatchString(text) {
				t.Errorf("a %s lacks the rates around its capacity:\n%s", kind, text)
			}
		}
	}
}

func TestAShortReportKeepsTheWarningsAboutWhatWasSent(t *testing.T) {
	r := large(t)
	r.Plan.Warnings = []string{"ignore_eos is left out", "7 rows were skipped"}
	r.Warnings = slices.Concat([]string{"first", "second", "third", "fourth", "fifth"}, r.Plan.Warnings)
	text := strings.Join(lines(t, r), "\n")
	if !strings.Contains(text, r.Plan.Warnings[0]) || !strings.Contains(text, r.Plan.Warnings[1]) || strings.Contains(text, "fifth") {
		t.Errorf("the wrong notes gave way:\n%s", text)
	}
}
