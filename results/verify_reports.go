package results

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/canon"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/store"
)

const (
	point   = `arms\[\d+\]\.points\[\d+\]`
	figures = `rate|runs|offered|completed|failed|good|goodput|throughput|attainment`
)

// These match paths in report.json.
var (
	// essential is what no report may leave out. Other keys come and go between builds.
	essential = regexp.MustCompile(`^\$\.(state|labels|arms|arms\[\d+\]\.(name|state|points|peak_goodput|peak_rate|capacity_rate)|` +
		point + `\.(state|` + figures + `))$`)
	// facts follow from the plan and the records by their definitions, so every method gives the same.
	facts = regexp.MustCompile(`^\$\.(kind|objectives.*|attainment_target|plan\..*|arms|arms\[\d+\]\.(name|points)|carryover|` +
		`(` + point + `(\.trials\[\d+\])?|carryover\[\d+\]\.(first|repeat|flushed))\.` +
		`(` + figures + `|(input|output)_tokens|(output|total_token)_throughput|(ttft|tpot|itl|e2el)_ms.*))$`)
	sentences = regexp.MustCompile(`\.(reasons|warnings)$`)
)

// checkReports recomputes what the seal publishes: the facts always, and the estimates if this build's
// method made them. Words and layout must agree only if this very build wrote them.
func checkReports(f *store.Folder, v *Verified) error {
	fresh, err := report.Analyze(f.AtSeal(), analysis.Options{})
	if err != nil {
		return err
	}
	v.State = string(fresh.State)
	ownMethod, build := f.Seal.Method == analysis.Method, spec.CurrentBuild()
	ownBuild := f.Seal.Build == build && build.Commit != "" && !build.Modified
	const remedy = "; loadline report derives it afresh"

	for _, derived := range []struct{ name, format string }{{store.ReportJSON, "json"}, {store.ReportHTML, "html"}} {
		published, err := f.Derived(derived.name)
		if err != nil {
			return err
		}
		if published == nil {
			continue
		}
		var again bytes.Buffer
		if err := report.Write(&again, derived.format, fresh, report.Options{}); err != nil {
			return err
		}
		switch {
		case derived.name == store.ReportJSON:
			if err := checkJSON(published, again.Bytes(), f.Seal.Method, ownBuild, v); err != nil {
				return fmt.Errorf("%s: %w", derived.name, err)
			}
		case bytes.Equal(published, again.Bytes()):
			v.checked("%s, drawn again byte for byte", derived.name)
		case ownMethod && ownBuild:
			return fmt.Errorf("%s is not the page that the records give", derived.name)
		default:
			v.unchecked("what %s shows, since this build draws it differently%s", derived.name, remedy)
		}
	}
	return nil
}

func checkJSON(published, fresh []byte, method int, ownBuild bool, v *Verified) error {
	got, err := canon.Parse(published)
	if err != nil {
		return err
	}
	want, err := canon.Parse(fresh)
	if err != nil {
		return err
	}
	var reworded []string
	for _, d := range canon.Diff(canon.Root, got, want) {
		oneSided := d.Got == canon.Absent{} || d.Want == canon.Absent{}
		switch {
		case sameFigure(d.Got, d.Want):
		case method != analysis.Method && d.Path == "$.state" && !oneSided:
			v.State = fmt.Sprint(d.Got) // a verdict stands as it was sealed
		case method != analysis.Method && d.Path != canon.Root && !facts.MatchString(d.Path):
		case method == analysis.Method && ownBuild, oneSided && essential.MatchString(d.Path), !oneSided && !isProse(d):
			return fmt.Errorf("%s is %s, but the records give %s", d.Path, canon.Show(d.Got), canon.Show(d.Want))
		default:
			reworded = append(reworded, d.Path)
		}
	}
	if method != analysis.Method {
		v.checked("the counts, goodput, attainment and percentiles of %s, recomputed from the records", store.ReportJSON)
		v.unchecked("its intervals, capacity, findings and verdicts, which method %d made; loadline report gives those of method %d", method, analysis.Method)
		return checkLabels(got, want)
	}
	v.checked("every figure of %s, recomputed from the records", store.ReportJSON)
	if len(reworded) > 0 {
		v.unchecked("the sentences of %s and keys that only one build has, such as %s; loadline report derives it afresh", store.ReportJSON, reworded[0])
	}
	return nil
}

// isProse tells two wordings from two names or codes.
func isProse(d canon.Difference) bool {
	got, _ := d.Got.(string)
	want, _ := d.Want.(string)
	if facts.MatchString(d.Path) || strings.HasSuffix(d.Path, ".name") {
		return false
	}
	return sentences.MatchString(d.Path) || strings.Contains(got, " ") && strings.Contains(want, " ")
}

// sameFigure allows for CPUs whose last bits differ, which can move the ninth decimal that figures are rounded to.
func sameFigure(got, want any) bool {
	_, gotWhole := got.(canon.Int)
	_, wantWhole := want.(canon.Int)
	a, aOK := canon.Float(got)
	b, bOK := canon.Float(want)
	return aOK && bOK && (!gotWhole || !wantWhole) && math.Abs(a-b) <= 1.5e-9+1e-12*math.Abs(b)
}

// checkLabels keeps a report of any method from dropping a label that follows from its plan.
func checkLabels(published, fresh any) error {
	var stated, due struct {
		Labels []analysis.Label `json:"labels"`
	}
	if err := cmp.Or(canon.Decode(published, &stated), canon.Decode(fresh, &due)); err != nil {
		return err
	}
	for _, name := range []string{
		analysis.LabelSimulated, analysis.LabelClosedLoop, analysis.LabelUnbound, analysis.LabelNotInterleaved, analysis.LabelSystemComparison,
	} {
		is := func(l analysis.Label) bool { return l.Name == name }
		if slices.ContainsFunc(due.Labels, is) && !slices.ContainsFunc(stated.Labels, is) {
			return fmt.Errorf("$.labels lacks the label %s", name)
		}
	}
	return nil
}
