package report

import (
	"io"
	"math"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

func writeJSON(w io.Writer, sources []Source) error {
	document := jsonOf(sources[0])
	if len(sources) > 1 {
		several := severalJSON{State: gravest(sources)}
		for _, s := range sources {
			several.Reports = append(several.Reports, jsonOf(s))
			if !s.foreign() {
				several.Arms = append(several.Arms, armsJSON(s)...)
			}
		}
		document = several
	}
	return writeIndented(w, document)
}

func writeIndented(w io.Writer, document any, options ...json.Options) error {
	data, err := json.Marshal(document, append(options, jsonio.Options(), jsontext.WithIndent("  "))...)
	if err == nil {
		_, err = w.Write(append(data, '\n'))
	}
	return err
}

// writeStoredJSON is the copy that a folder keeps. It names the bulky keys that it leaves to loadline report.
func writeStoredJSON(w io.Writer, r *analysis.Report) error {
	document := struct {
		*analysis.Report
		LeftOut []string `json:"left_out"`
	}{r, []string{"points[].percentile_curves", "trials[].timeline", "trials[].agents", "trials[].endpoints"}}
	// These types do not call the marshalers again. Each field that is always zero hides the key of its name.
	type point analysis.Point
	type trial analysis.Trial
	return writeIndented(w, document, json.WithMarshalers(json.JoinMarshalers(
		json.MarshalToFunc(func(out *jsontext.Encoder, p *analysis.Point) error {
			return json.MarshalEncode(out, struct {
				*point
				Curves bool `json:"percentile_curves,omitzero"`
			}{point: (*point)(p)})
		}),
		json.MarshalToFunc(func(out *jsontext.Encoder, t *analysis.Trial) error {
			return json.MarshalEncode(out, struct {
				*trial
				Timeline  bool `json:"timeline,omitzero"`
				Agents    bool `json:"agents,omitzero"`
				Endpoints bool `json:"endpoints,omitzero"`
			}{trial: (*trial)(t)})
		}))))
}

// severalJSON keeps "arms" for scripts that read it. Another client's are only in Reports.
type severalJSON struct {
	State   result.State `json:"state"`
	Arms    []armJSON    `json:"arms"`
	Reports []any        `json:"reports"`
}

type folderJSON struct {
	Source string       `json:"source,omitempty"`
	Head   string       `json:"head,omitempty"`
	Gates  []GateResult `json:"gates,omitempty"`
	*analysis.Report
}

type filesJSON struct {
	Client string       `json:"client"`
	Gates  []GateResult `json:"gates,omitempty"`
	result.Verdict
	Labels      []analysis.Label `json:"labels"`
	Attainment  float64          `json:"attainment_target"`
	Denominator string           `json:"denominator"`
	Arms        []armJSON        `json:"arms"`
}

// armJSON is the part of an arm that both folders and files have.
type armJSON struct {
	Name         string            `json:"name"`
	Source       string            `json:"source,omitempty"`
	State        result.State      `json:"state"`
	PeakGoodput  *float64          `json:"peak_goodput"`
	PeakRate     *float64          `json:"peak_rate"`
	CapacityRate *float64          `json:"capacity_rate"`
	Peak         *analysis.Mark    `json:"peak"`
	Capacity     *analysis.Mark    `json:"capacity"`
	Fleet        *analysis.Fleet   `json:"fleet,omitzero"`
	Metadata     map[string]string `json:"metadata,omitempty"`
	Files        []string          `json:"files,omitempty"`
	Points       []pointJSON       `json:"points"`
}

type pointJSON struct {
	analysis.Speeds
	Rate            spec.Number      `json:"rate"`
	Runs            int              `json:"runs"`
	State           result.State     `json:"state"`
	Offered         int              `json:"offered"`
	Completed       int              `json:"completed"`
	Failed          int              `json:"failed"`
	Goodput         *float64         `json:"goodput"`
	Throughput      *float64         `json:"throughput"`
	Attainment      *float64         `json:"attainment"`
	GoodOfCompleted *float64         `json:"good_of_completed"`
	GoodputSpread   *analysis.Spread `json:"goodput_spread"`
	// Worst holds, for result files, each percentile of the run in which it was highest.
	Worst map[string]float64 `json:"worst_ms,omitempty"`
}

func jsonOf(s Source) any {
	r := s.Report
	if s.Files == nil {
		return folderJSON{s.Path, s.Head, s.Gates, r}
	}
	return filesJSON{s.Files.Client, s.Gates, r.Verdict, r.Labels, r.Attainment, r.Denominator, armsJSON(s)}
}

func armsJSON(s Source) (arms []armJSON) {
	for i, a := range s.Report.Arms {
		arm := armJSON{
			Name: a.Name, Source: s.Name(), State: a.State,
			PeakGoodput: a.PeakGoodput, PeakRate: a.PeakRate, CapacityRate: a.CapacityRate, Peak: a.Peak, Capacity: a.Capacity, Fleet: a.Fleet,
		}
		for _, p := range a.Points {
			point := pointJSON{
				p.Speeds, p.Rate, p.Runs, p.State, p.Offered, p.Completed, p.Failed,
				p.Goodput, p.Throughput, p.Attainment, p.GoodOfCompleted, p.GoodputSpread, nil,
			}
			if s.Files != nil {
				point.Worst = savedPercentiles(&p)
			}
			arm.Points = append(arm.Points, point)
		}
		if s.Files != nil {
			arm.Metadata, arm.Files = s.Files.Arms[i].Setup, s.Files.Arms[i].Files
		}
		arms = append(arms, arm)
	}
	return arms
}

func savedPercentiles(p *analysis.Point) map[string]float64 {
	saved := map[string]float64{}
	for _, l := range latencies {
		for i, v := range percentiles(l.of(&p.Figures)) {
			if !math.IsNaN(v) {
				saved[string(l.metric)+"_"+percentileNames[i]] = v
			}
		}
	}
	return saved
}
