package report

import (
	"errors"
	"fmt"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report/page"
)

// require fills in each source's gates, and says in a line each which were missed.
// The baseline, a result folder or "", is scored like the sources.
func require(sources []Source, required []Gate, baseline string, scoring analysis.Options) (missed []string, err error) {
	var old Source
	if baseline != "" {
		if old, err = OpenFolder(baseline, scoring); err != nil {
			return nil, fmt.Errorf("--baseline: %w", err)
		}
	}
	var problems, undecided []error
	for i := range sources {
		s := &sources[i]
		if len(required) > 0 && (s.Report.ByUsers() || old.Report != nil && old.Report.ByUsers()) {
			problems = append(problems, fmt.Errorf("%s: a sweep over users is a closed loop, which no gate can rest on; gate a capacity or a sweep over rates", s.Name()))
			continue
		}
		if s.Gates, err = checkGates(required, s.Report, old.Report); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", s.Name(), err))
		}
		for _, answer := range s.Gates {
			if answer.Answer == analysis.Undecided {
				undecided = append(undecided, fmt.Errorf("%s is undecided on %s: %s", answer.Arm, answer.Gate, answer.Detail))
			} else if !answer.Met {
				missed = append(missed, fmt.Sprintf("%s MISSED %s: %s", answer.Arm, answer.Gate, answer.Detail))
			}
		}
	}
	if len(missed) == 0 { // else the answer is known
		problems = append(problems, undecided...)
	}
	return missed, errors.Join(problems...)
}

// faults says in a line each why sources do not stand.
func faults(sources []Source) (lines []string) {
	for _, s := range sources {
		for _, reason := range s.Report.Reasons {
			lines = append(lines, fmt.Sprintf("%s: %s: %s", s.Report.State, s.Name(), reason))
		}
	}
	return lines
}

func gates(s Source) (notes page.Notes) {
	for _, answer := range s.Gates {
		about := page.Cell{Text: "met " + answer.Gate, Tone: page.Good}
		switch {
		case answer.Answer == analysis.Pass:
			about.Text = "pass " + answer.Gate
		case answer.Answer == analysis.Undecided:
			about = page.Cell{Text: "UNDECIDED " + answer.Gate, Tone: page.Warn}
		case answer.Answer == analysis.Regressed:
			about = page.Cell{Text: "REGRESSED " + answer.Gate, Tone: page.Bad}
		case !answer.Met:
			about = page.Cell{Text: "MISSED " + answer.Gate, Tone: page.Bad}
		}
		notes = append(notes, page.Note{About: about, Text: answer.Arm + ": " + answer.Detail})
	}
	return notes
}
