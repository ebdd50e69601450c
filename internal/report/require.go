package report

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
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

// The names of gates.
const (
	goodputGate    = "goodput"
	capacityGate   = "capacity"
	attainmentGate = "attainment"
	noDrop         = "no-drop"
)

// Gate is one requirement, which every arm must meet.
type Gate struct {
	name string
	// limit is the least figure, or the share of a baseline's that may be lost.
	limit float64
	text  string
}

// GateResult is one gate's answer for one arm.
type GateResult struct {
	Gate   string `json:"gate"`
	Arm    string `json:"arm"`
	Met    bool   `json:"met"`
	Detail string `json:"detail"`
	// Answer and Change are those of a gate on a change from a baseline.
	Answer analysis.Decision `json:"answer,omitzero"`
	Change *Change           `json:"change,omitzero"`
}

// parseGates reads gates such as "goodput:20". A baseline and a gate that compares with one need each other.
func parseGates(texts []string, haveBaseline bool) (gates []Gate, err error) {
	for _, text := range texts {
		name, limit, _ := strings.Cut(text, ":")
		share, isPercent, err := spec.ParseShare(limit)
		g := Gate{name: name, text: text, limit: share}
		number := err == nil && g.limit > 0 && !math.IsInf(g.limit, 0)
		switch name {
		case goodputGate, capacityGate:
			if !number || isPercent {
				return nil, fmt.Errorf("--require %s needs requests a second above 0, as in %s:20", text, name)
			}
		case attainmentGate:
			if !number || g.limit > 1 {
				return nil, fmt.Errorf("--require %s needs a share, as in attainment:0.95 or attainment:95%%", text)
			}
		case noDrop:
			if text != noDrop && (!number || !isPercent || g.limit >= 1) {
				return nil, fmt.Errorf("--require %s: write no-drop, or no-drop:5%% to allow a drop of that size", text)
			}
		default:
			if !onChange(name) {
				return nil, fmt.Errorf("unknown gate %q; use goodput:RATE, capacity:RATE, attainment:SHARE, no-drop, capacity-drop, goodput-drop or one such as ttft-p99-rise", text)
			}
			if text == name {
				g.limit = defaultAllowance
			} else if !number || !isPercent || g.limit >= 1 && strings.HasSuffix(name, "-drop") {
				return nil, fmt.Errorf("--require %s: write the loss to allow as a percentage above 0, as in %s:5%%", text, name)
			}
		}
		gates = append(gates, g)
	}
	if slices.ContainsFunc(gates, func(g Gate) bool { return g.name == noDrop || onChange(g.name) }) != haveBaseline {
		return nil, errors.New("--baseline DIR and a gate that compares with it, such as --require capacity-drop or no-drop, go together; give both")
	}
	return gates, nil
}

// checkGates answers each gate for each arm. One that the evidence cannot decide is an error, never a pass.
// The baseline may be nil if no gate needs it.
func checkGates(gates []Gate, r, baseline *analysis.Report) (results []GateResult, err error) {
	if len(gates) == 0 {
		return nil, nil
	}
	if err := decidable(r); err != nil {
		return nil, err
	}
	for _, g := range gates {
		for i := range r.Arms {
			arm := &r.Arms[i]
			answer := GateResult{Gate: g.text, Arm: arm.Name}
			switch {
			case onChange(g.name):
				err = g.change(&answer, r, arm, baseline)
			case g.name != capacityGate && r.Kind.Steered():
				err = errors.New("a capacity study overloads the engine on purpose, at rates of its own; require capacity:RATE, or run a sweep")
			case g.name == noDrop:
				answer.Met, answer.Detail, err = g.against(r, arm, baseline)
			default:
				answer.Met, answer.Detail, err = g.least(r, arm)
			}
			if err != nil {
				return nil, fmt.Errorf("--require %s cannot be decided: %w", g.text, err)
			}
			results = append(results, answer)
		}
	}
	return results, nil
}

func decidable(r *analysis.Report) error {
	switch {
	case r.State != result.Measured:
		return result.Errorf(r.State, "no gate was checked, since the figures do not stand")
	case r.Kind.Staged():
		return errors.New("--require needs a sweep or a bench run, not a carry-over")
	case r.Labelled(analysis.LabelUnfinished):
		return errors.New("no gate was checked, since the study is unfinished; run it again with the same --out")
	}
	return nil
}
