// Package store keeps a result folder: the plans, each attempt's evidence, and
// the receipts that anchor them. It computes no figure and judges nothing.
//
// A step writes and syncs its files, then appends its receipt. So a file
// without a receipt belongs to the one step that was under way, and the next
// writer finishes or undoes that step.
package store

import (
	"fmt"
	"path"
	"strings"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// Names in a result folder.
const (
	ReceiptsFile = "receipts.jsonl"
	ReportJSON   = "report.json"
	ReportHTML   = "report.html"

	lockFile    = ".lock"
	attemptsDir = "attempts"
	// partial marks a file that is renamed once it is whole.
	partial = ".partial"
)

// Names in an attempt's folder.
const (
	AttemptFile    = "attempt.json"
	ScheduleFile   = "schedule.jsonl.gz"
	RecordsFile    = "records.jsonl.gz"
	SamplesFile    = "samples.jsonl.gz"
	HistogramsFile = "histograms.bin"
)

var attemptFiles = []string{AttemptFile, ScheduleFile, RecordsFile, SamplesFile, HistogramsFile}

func isAttemptPath(name string) bool { return strings.HasPrefix(name, attemptsDir+"/") }

// AttemptPath names one file of an attempt, from the top of the folder.
func AttemptPath(seq int, name string) string {
	return path.Join(attemptsDir, fmt.Sprintf("%04d", seq), name)
}

// PlanFile names the nth plan, from 1.
func PlanFile(n int) string { return numbered("plan", n) }

func manifestFile(n int) string { return numbered("manifest", n) }

func numbered(stem string, n int) string {
	if n == 1 {
		return stem + ".json"
	}
	return fmt.Sprintf("%s-%d.json", stem, n)
}

// Seal closes one command's work on a folder.
type Seal struct {
	// Finished is false when the command was interrupted, or failed, before its last trial.
	Finished bool           `json:"finished"`
	Verdict  result.Verdict `json:"verdict"`
	// Derived holds ReportJSON and ReportHTML, to be written. A reader leaves it nil.
	Derived map[string][]byte `json:"-"`
	// Build and Method, the version of the analysis that made the estimates, are the store's to fill in.
	Build  spec.Build `json:"build"`
	Method int        `json:"-"`
}

// The types of step.
const (
	planStep    = "plan"
	attemptStep = "attempt"
	sealStep    = "seal"
)

// step is the "run" of a receipt.
type step struct {
	Type   string `json:"type"`
	Format int    `json:"format"`
	// Method is absent in format 1, which had only method 1.
	Method int `json:"method"`
	// Files are evidence, fixed for good. A seal's hold only until the next seal.
	Files map[string]anchor `json:"files"`

	ManifestSHA256 string   `json:"manifest_sha256,omitzero"`
	Attempt        *summary `json:"attempt,omitzero"`
	Seal           *closing `json:"seal,omitzero"`
}

type anchor struct {
	SHA256 string `json:"sha256"`
	Bytes  int64  `json:"bytes"`
}

// summary lets the chain be read on its own.
type summary struct {
	Seq int `json:"seq"`
	result.Trial
	State          result.State `json:"state"`
	Requests       int          `json:"requests"`
	WorkloadSHA256 string       `json:"workload_sha256"`
}

func summarize(a *result.Attempt) summary {
	return summary{Seq: a.Seq, Trial: a.Trial, State: a.Verdict.State, Requests: a.Requests, WorkloadSHA256: a.WorkloadSHA256}
}

type closing struct {
	Seal
	// Written lists the seal's files that loadline wrote; the rest are the operator's.
	Written []string `json:"derived"`
}

func manifestDigest(p *spec.Spec) string {
	if p.Binding == nil {
		return ""
	}
	return p.Binding.ManifestSHA256
}
