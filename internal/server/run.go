package server

import (
	"cmp"
	"crypto/rand"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// Beside these states, a run that is done has its result's.
const (
	Queued    result.State = "QUEUED"
	Waiting   result.State = "WAITING"
	Running   result.State = "RUNNING"
	Cancelled result.State = "CANCELLED"
)

var states = []result.State{Queued, Waiting, Running, Cancelled, result.Measured, result.Failed, result.Blocked, result.Invalid}

// Run is a run as the index keeps it and the API shows it. It holds no key.
type Run struct {
	ID     string       `json:"id"`
	Name   string       `json:"name"`
	By     string       `json:"by"`
	Kind   spec.Kind    `json:"kind"`
	State  result.State `json:"state"`
	Done   bool         `json:"done"`
	Reason string       `json:"reason"`
	// Error is what stopped it early, if anything did.
	Error    string    `json:"error,omitzero"`
	Position int       `json:"position,omitzero"`
	LostKeys []KeyName `json:"lost_keys,omitempty"`
	Pushed   bool      `json:"pushed,omitzero"`
	// Form is what the page submitted, without its key.
	Form *form `json:"form,omitzero"`

	Submitted time.Time `json:"submitted"`
	Started   time.Time `json:"started,omitzero"`
	Ended     time.Time `json:"ended,omitzero"`
	Progress  *Progress `json:"progress,omitzero"`
	Agents    []string  `json:"agents"`

	Objectives string            `json:"objectives"`
	Workload   string            `json:"workload"`
	Metadata   map[string]string `json:"metadata"`
	// Conditions is equal in runs whose capacities can be compared.
	Conditions string   `json:"conditions,omitzero"`
	Head       string   `json:"head,omitzero"`
	HasReport  bool     `json:"has_report"`
	Standing   Standing `json:"standing,omitzero"`
	// Unit is that of its capacities, such as req/s.
	Unit   string   `json:"unit,omitzero"`
	Labels []string `json:"labels"`
	Arms   []Arm    `json:"arms"`
}

// Standing is the badge that heads the run's report.
type Standing struct {
	Text string `json:"text"`
	Tone string `json:"tone"`
}

// Arm is an engine, with the report's answer for it.
type Arm struct {
	Name      string             `json:"name"`
	Endpoints []string           `json:"endpoints"`
	Model     string             `json:"model"`
	Engine    string             `json:"engine"`
	Version   string             `json:"version"`
	Figure    string             `json:"figure"`
	Answer    string             `json:"answer"`
	Doubted   bool               `json:"doubted"`
	Capacity  *analysis.Estimate `json:"capacity,omitzero"`
}

func newID(now time.Time) string {
	return now.UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:6])
}

// title names a run beside others.
func (r *Run) title() string { return cmp.Or(r.Name, r.ID) }

// describe takes what a plan says. Its keys must be masked.
func (r *Run) describe(plan *spec.Spec) {
	r.Kind, r.Objectives, r.Workload, r.Metadata, r.Arms = plan.Kind, plan.Objectives.String(), report.Traffic(plan), plan.Metadata, nil
	for _, planned := range plan.Arms {
		arm := Arm{Name: planned.Name, Model: planned.Model}
		for _, endpoint := range planned.Endpoints {
			arm.Endpoints = append(arm.Endpoints, withoutQuery(endpoint))
		}
		if len(planned.Servers) > 0 {
			arm.Engine, arm.Version = planned.Servers[0].Engine, planned.Servers[0].Version
		}
		r.Arms = append(r.Arms, arm)
	}
}

// summarize takes what a report says, in its words.
func (r *Run) summarize(source report.Source) {
	figures := source.Report
	r.describe(figures.Plan)
	summary := report.Summarize(figures)
	r.Head, r.HasReport, r.Conditions, r.Unit = source.Head, true, summary.Conditions, summary.Unit
	r.Standing, r.Labels = Standing{summary.Standing.Text, string(summary.Standing.Tone)}, summary.Labels
	for i := range figures.Arms {
		for j := range r.Arms {
			if arm := &r.Arms[j]; arm.Name == figures.Arms[i].Name {
				said := summary.Arms[i]
				arm.Figure, arm.Answer, arm.Doubted, arm.Capacity = said.Figure, said.Sentence, said.Doubted, figures.Arms[i].Estimate
			}
		}
	}
}

// conclude gives a run the state of its folder.
func (r *Run) conclude(source report.Source) {
	r.summarize(source)
	r.State, r.Done, r.Reason = source.Report.State, true, strings.Join(source.Report.Reasons, "; ")
}

// words are what a search looks through.
func (r *Run) words() string {
	words := []string{r.ID, r.Name, r.By, string(r.Kind), r.Workload, r.Objectives}
	for key, value := range r.Metadata {
		words = append(words, key+"="+value)
	}
	for _, arm := range r.Arms {
		words = append(append(words, arm.Name, arm.Model, arm.Engine, arm.Version), arm.Endpoints...)
	}
	return strings.ToLower(strings.Join(words, "\n"))
}
