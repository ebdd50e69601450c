package store

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/redact"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// Folder is a result folder at one moment. Whatever it returns matches its receipt.
type Folder struct {
	Dir string
	// Plan is the latest plan, or nil if none is stored yet. Plans holds them all, in order.
	Plan  *spec.Spec
	Plans []StoredPlan
	// Attempts leaves out any that is still running, or whose files are damaged.
	Attempts []result.Attempt
	// Seal is the latest seal, or nil. Sealed says that nothing follows it, and Finished that its command also ran to the end.
	Seal             *Seal
	Sealed, Finished bool
	// Head is the hash of the last receipt.
	Head  string
	Chain Chain
	// Problems name evidence that is damaged or missing. A run that was merely cut short has none.
	Problems []string

	evidence  map[string]anchor
	sealFiles map[string]anchor
	lastSeq   int
	secrets   redact.Secrets // of the writer, in its own view
	torn      []byte         // the start of a receipt, at the end of the chain's file
}

// StoredPlan is one plan with the manifest that was stored beside it.
type StoredPlan struct {
	// Plan is nil if its file is damaged.
	Plan     *spec.Spec
	Manifest []byte
	// FirstSeq is the first attempt that could run under it.
	FirstSeq int
}

// PlanOf is the plan under which an attempt ran.
func (f *Folder) PlanOf(a *result.Attempt) *spec.Spec {
	for _, stored := range slices.Backward(f.Plans) {
		if stored.FirstSeq <= a.Seq {
			return stored.Plan
		}
	}
	return nil
}

// Records streams an attempt's records in the order in which they arrived, which is not that of their indexes.
func (f *Folder) Records(a *result.Attempt) iter.Seq2[loadcore.Record, error] {
	return rows[loadcore.Record](f, a, RecordsFile)
}

// Schedule streams an attempt's schedule. It ends in an error unless it has the attempt's length and workload_sha256.
func (f *Folder) Schedule(a *result.Attempt) result.Entries {
	return func(yield func(result.Entry, error) bool) {
		var digest result.WorkloadDigest
		for entry, err := range digested(a.Seq, rows[result.Entry](f, a, ScheduleFile), &digest) {
			if err == nil && digest.Requests > a.Requests {
				break
			}
			if !yield(entry, err) || err != nil {
				return
			}
		}
		if digest.Requests != a.Requests || a.Requests > 0 && digest.String() != a.WorkloadSHA256 {
			yield(result.Entry{}, fmt.Errorf("%s: its length or its workload_sha256 is not the attempt's", AttemptPath(a.Seq, ScheduleFile)))
		}
	}
}

// Samples returns an attempt's readings of engines and GPUs.
func (f *Folder) Samples(a *result.Attempt) ([]result.Sample, error) {
	return collect(rows[result.Sample](f, a, SamplesFile))
}

func rows[T any](f *Folder, a *result.Attempt, table string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		name := AttemptPath(a.Seq, table)
		want, anchored := f.evidence[name]
		if !anchored {
			return
		}
		if err := disk(f.Dir).check(map[string]anchor{name: want}); err != nil {
			yield(*new(T), err)
			return
		}
		unpack[T](disk(f.Dir), a.Seq, table)(yield)
	}
}

// Histograms returns an attempt's merged histograms, or nil if it ended without any.
func (f *Folder) Histograms(a *result.Attempt) (*stats.Histograms, error) {
	name := AttemptPath(a.Seq, HistogramsFile)
	data, err := disk(f.Dir).readAnchored(f.evidence, name)
	if data == nil {
		return nil, err
	}
	merged := new(stats.Histograms)
	if err := merged.UnmarshalBinary(data); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return merged, nil
}

// Derived returns a file that the latest seal anchors, or nil if it has none of that name.
func (f *Folder) Derived(name string) ([]byte, error) {
	return disk(f.Dir).readAnchored(f.sealFiles, name)
}

// Sealing is the folder that a seal's reports describe: as if s were written,
// but with the head before it, since a report cannot hold the hash that covers it.
func (f *Folder) Sealing(s Seal) *Folder {
	view := f.clone()
	verdict, _ := rewritten(&s.Verdict, f.secrets.Text) // it holds only text
	view.Seal = &Seal{Finished: s.Finished, Verdict: *verdict}
	view.Sealed, view.Finished = true, s.Finished
	return view
}

// AtSeal is what Sealing gave for the seal that ends the chain.
func (f *Folder) AtSeal() *Folder {
	view := f.Sealing(*f.Seal)
	view.Chain = view.Chain[:len(view.Chain)-1]
	view.Head = view.Chain.Head()
	return view
}

func (f *Folder) clone() *Folder {
	view := *f
	view.Plans, view.Attempts, view.Chain = slices.Clone(f.Plans), slices.Clone(f.Attempts), slices.Clone(f.Chain)
	view.evidence = maps.Clone(f.evidence)
	return &view
}
