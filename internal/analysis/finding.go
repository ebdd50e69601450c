package analysis

import (
	"reflect"
	"slices"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// Finding is one thing that the evidence shows, beyond its figures.
type Finding struct {
	Code Code `json:"code"`
	// State is the state that it leads to. A warning has none.
	State result.State `json:"state,omitempty"`
	// Doubt marks a warning that may change the answer. It bears on every figure at the offered rate From, or above.
	Doubt bool        `json:"doubt,omitzero"`
	From  spec.Number `json:"from_rate,omitzero"`
	// Arm and Trial say where it was seen, if its holder has several. Others counts further trials with the like.
	Arm    string        `json:"arm,omitempty"`
	Trial  *result.Trial `json:"trial,omitzero"`
	Others int           `json:"other_trials,omitzero"`
	Values Values        `json:"values,omitempty"`
	Text   string        `json:"text"`
}

// Code names a kind of finding, such as "outage". Package report has a sentence for each.
type Code string

// Values are a finding's figures, by name.
type Values map[string]any

// Findings holds each finding once.
type Findings []Finding

const measured = result.Measured

func (list *Findings) add(findings ...Finding) {
	for _, f := range findings {
		if !list.holds(f) {
			*list = append(*list, f)
		}
	}
}

func (list *Findings) holds(f Finding) bool {
	return slices.ContainsFunc(*list, func(held Finding) bool { return reflect.DeepEqual(held, f) })
}

// Find returns the first with that code, or nil.
func (list *Findings) Find(code Code) *Finding {
	if i := slices.IndexFunc(*list, func(f Finding) bool { return f.Code == code }); i >= 0 {
		return &(*list)[i]
	}
	return nil
}

func (list *Findings) warn(code Code, v Values) { list.add(Finding{Code: code, Values: v}) }

func (list *Findings) doubt(from spec.Number, code Code, v Values) {
	list.add(Finding{Code: code, Doubt: true, From: from, Values: v})
}

func (list *Findings) reject(state result.State, code Code, v Values) {
	list.add(Finding{Code: code, State: state, Values: v})
}

// state is the gravest that any finding leads to.
func (list *Findings) state() result.State {
	state := measured
	for _, f := range *list {
		state = result.Graver(state, f.State)
	}
	return state
}

// reasons are the findings that decide a state.
func (list *Findings) reasons() Findings {
	return slices.DeleteFunc(slices.Clone(*list), func(f Finding) bool { return f.State == "" })
}

func (list *Findings) warnings() Findings {
	return slices.DeleteFunc(slices.Clone(*list), func(f Finding) bool { return f.State != "" })
}

// quote passes on sentences that were stored: as reasons for a state, or as warnings if it is MEASURED.
func quote(state result.State, sentences ...string) (list Findings) {
	if state == measured {
		state = ""
	} else if !state.Known() {
		state = result.Invalid
	}
	for _, sentence := range sentences {
		list.reject(state, "stated", Values{"text": sentence})
	}
	return list
}
