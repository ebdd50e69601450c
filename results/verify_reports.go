package results

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/buildinfo"
	"github.com/loadline/loadline/internal/canon"
	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/store"
)

// checkReports recomputes what the seal publishes. Figures must agree whichever
// build wrote them. Words and layout may change between builds, so they must
// agree only if this very build wrote them; otherwise the summary says whether they did.
func checkReports(f *store.Folder, s *Verified) error {
	fresh, err := report.Analyze(f.AtSeal(), analysis.Options{})
	if err != nil {
		return err
	}
	s.State = string(fresh.State)
	build := buildinfo.Current()
	sameBuild := f.Seal.Build == build && build.Commit != "" && !build.Modified
	const remedy = "; loadline report derives it afresh"

	published, err := f.Derived(store.ReportJSON)
	if err != nil {
		return err
	}
	if published != nil {
		unchecked, err := checkFigures(published, fresh)
		if err == nil && unchecked != nil && sameBuild {
			err = describe(*unchecked)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", store.ReportJSON, err)
		}
		s.checked("every figure of %s, recomputed from the records", store.ReportJSON)
		if unchecked != nil {
			s.Unchecked = append(s.Unchecked, fmt.Sprintf("the sentences of %s and keys that only one build has, such as %s%s", store.ReportJSON, unchecked.Path, remedy))
		}
	}

	page, err := f.Derived(store.ReportHTML)
	if err != nil || page == nil {
		return err
	}
	var redrawn bytes.Buffer
	if err := report.Write(&redrawn, "html", fresh, report.Options{}); err != nil {
		return err
	}
	switch {
	case bytes.Equal(page, redrawn.Bytes()):
		s.checked("%s, drawn again byte for byte", store.ReportHTML)
	case sameBuild:
		return fmt.Errorf("%s is not the page that the records give", store.ReportHTML)
	default:
		s.Unchecked = append(s.Unchecked, "what "+store.ReportHTML+" shows, since this build draws it differently"+remedy)
	}
	return nil
}

// checkFigures returns the first difference that is not one of figures, if there is no other.
func checkFigures(published []byte, fresh *analysis.Report) (unchecked *canon.Difference, err error) {
	got, err := canon.Parse(published)
	if err != nil {
		return nil, err
	}
	recomputed, err := jsonio.Marshal(fresh)
	if err != nil {
		return nil, err
	}
	want, err := canon.Parse(recomputed)
	if err != nil {
		return nil, err
	}
	// A later build may add keys, but no build leaves out these.
	essential := regexp.MustCompile(`^\$\.(state|labels|arms(\[\d+\]\.(name|state|peak_goodput|peak_rate|capacity_rate|points(\[\d+\]\.(rate|runs|state|goodput|throughput|attainment))?))?)$`)
	prose := regexp.MustCompile(`^\$\.labels|\.(reasons|warnings|peak_text|capacity_text|summary|outlier|meaning)(\[\d+\])?$`)
	for _, d := range canon.Diff(canon.Root, got, want) {
		oneSided := d.Got == canon.Absent{} || d.Want == canon.Absent{}
		switch {
		case sameFigure(d.Got, d.Want):
		case essential.MatchString(d.Path) && oneSided, !oneSided && !prose.MatchString(d.Path):
			return nil, describe(d)
		case unchecked == nil:
			unchecked = &d
		}
	}
	return unchecked, checkLabels(published, fresh)
}

func describe(d canon.Difference) error {
	return fmt.Errorf("%s is %s, but the records give %s", d.Path, canon.Show(d.Got), canon.Show(d.Want))
}

// sameFigure allows for CPUs whose last bits differ, which can move the ninth decimal that figures are rounded to.
func sameFigure(got, want any) bool {
	_, gotWhole := got.(canon.Int)
	_, wantWhole := want.(canon.Int)
	a, aOK := canon.Float(got)
	b, bOK := canon.Float(want)
	return aOK && bOK && (!gotWhole || !wantWhole) && math.Abs(a-b) <= 1.5e-9+1e-12*math.Abs(b)
}

// checkLabels keeps a report from dropping a label that changes what its figures mean.
func checkLabels(published []byte, fresh *analysis.Report) error {
	var stated struct {
		Labels []analysis.Label `json:"labels"`
	}
	if err := jsonio.Unmarshal(published, &stated); err != nil {
		return err
	}
	for _, name := range []string{
		analysis.LabelSimulated, analysis.LabelClosedLoop, analysis.LabelUnbound, analysis.LabelNotInterleaved,
		analysis.LabelSystemComparison, analysis.LabelUnfinished, analysis.LabelUncontrolled,
	} {
		is := func(l analysis.Label) bool { return l.Name == name }
		if slices.ContainsFunc(fresh.Labels, is) && !slices.ContainsFunc(stated.Labels, is) {
			return errors.New("$.labels lacks the label " + name)
		}
	}
	return nil
}
