package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/gzip"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// Recording is the attempt that is running. It is safe for concurrent use.
type Recording struct {
	w        *Writer
	seq      int
	hide     func(string) string // takes keys out of free text
	encoding json.Options

	mu               sync.Mutex
	records, samples journal
	zip              *gzip.Writer
	member           bytes.Buffer
	line             []byte
	seen             []bool // by index
	stopped          bool
}

var errStopped = errors.New("the attempt is no longer being recorded")

// Begin stores the schedule of the next attempt, which may be nil. It sets a.Seq, a.Requests and a.WorkloadSHA256.
func (w *Writer) Begin(a *result.Attempt, schedule result.Entries) (*Recording, error) {
	if w.folder.Plan == nil {
		return nil, errors.New("an attempt needs a stored plan")
	}
	if err := w.settle(); err != nil {
		return nil, err
	}
	a.Seq, a.Requests = w.folder.lastSeq+1, 0
	r := w.newRecording(a)
	err := errors.Join(w.disk.makeDir(attemptsDir), w.disk.makeDir(AttemptPath(a.Seq, "")))
	if err == nil && schedule != nil {
		var digest result.WorkloadDigest
		err = w.disk.replace(AttemptPath(a.Seq, ScheduleFile), func(out io.Writer) error { return pack(r, out, digested(a.Seq, schedule, &digest)) })
		a.Requests, a.WorkloadSHA256, r.seen = digest.Requests, digest.String(), make([]bool, digest.Requests)
	}
	if err == nil { // this file comes last: it says that the attempt began
		err = w.disk.writeJSON(AttemptPath(a.Seq, AttemptFile), a, r.encoding)
	}
	if err != nil {
		return nil, w.cannotWrite(err)
	}
	w.recording = r
	return r, nil
}

// digested passes a schedule on, as long as it is in order of index, and adds it to digest.
func digested(seq int, schedule result.Entries, digest *result.WorkloadDigest) result.Entries {
	return func(yield func(result.Entry, error) bool) {
		for entry, err := range schedule {
			if err == nil && entry.Index != digest.Requests {
				err = fmt.Errorf("%s: line %d is request %d", AttemptPath(seq, ScheduleFile), digest.Requests+1, entry.Index)
			}
			if digest.Add(&entry); !yield(entry, err) || err != nil {
				return
			}
		}
	}
}

func (w *Writer) newRecording(a *result.Attempt) *Recording {
	r := &Recording{w: w, seq: a.Seq, hide: w.folder.secrets.Text, encoding: rewriting(w.folder.secrets.Text), seen: make([]bool, a.Requests)}
	r.zip, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	r.records.path = w.disk.path(AttemptPath(a.Seq, RecordsFile))
	r.samples.path = w.disk.path(AttemptPath(a.Seq, SamplesFile))
	return r
}

// addMember adds the gzip member that write makes to a table.
func (r *Recording) addMember(table *journal, write func(io.Writer) error) error {
	r.member.Reset()
	if err := write(&r.member); err != nil {
		return err
	}
	return r.w.cannotWrite(table.append(r.member.Bytes()))
}

// AddRecords stores a batch, whole or not at all. It is synced when the call returns.
func (r *Recording) AddRecords(records []loadcore.Record) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped {
		return errStopped
	}
	return r.addRecords(records)
}

func (r *Recording) addRecords(records []loadcore.Record) (err error) {
	marked := 0
	for ; marked < len(records); marked++ {
		if err = r.mark(records[marked].Index); err != nil {
			break
		}
	}
	if err == nil && len(records) > 0 {
		err = r.addMember(&r.records, func(w io.Writer) error { return r.packRecords(w, records) })
	}
	if err != nil {
		for i := range marked {
			r.seen[records[i].Index] = false
		}
	}
	return err
}

func (r *Recording) mark(index int) error {
	if index < 0 || index >= len(r.seen) {
		return fmt.Errorf("request %d is not in the schedule", index)
	}
	if r.seen[index] {
		return fmt.Errorf("request %d already has an outcome", index)
	}
	r.seen[index] = true
	return nil
}

// AddSamples stores readings of engines and GPUs.
func (r *Recording) AddSamples(samples []result.Sample) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped {
		return errStopped
	}
	if len(samples) == 0 {
		return nil
	}
	return r.addMember(&r.samples, func(w io.Writer) error {
		return pack(r, w, func(yield func(result.Sample, error) bool) {
			for _, sample := range samples {
				if !yield(sample, nil) {
					return
				}
			}
		})
	})
}

// Records streams what is stored so far. Nothing may be added meanwhile.
func (r *Recording) Records() iter.Seq2[loadcore.Record, error] {
	return unpack[loadcore.Record](r.w.disk, r.seq, RecordsFile)
}

// Samples returns what is stored so far.
func (r *Recording) Samples() ([]result.Sample, error) {
	return collect(unpack[result.Sample](r.w.disk, r.seq, SamplesFile))
}

// Finish stores the attempt as it ended, and its receipt. Only one that is not
// MEASURED may lack histograms, or outcomes: its missing requests become Lost.
func (r *Recording) Finish(a *result.Attempt, merged *stats.Histograms) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	missing := slices.Index(r.seen, false)
	switch {
	case r.stopped:
		return errStopped
	case a.Seq != r.seq || a.Requests != len(r.seen):
		return fmt.Errorf("attempt %d of %d requests is not the one that began", a.Seq, a.Requests)
	case a.Verdict.State == result.Measured && missing >= 0:
		return fmt.Errorf("attempt %d cannot be MEASURED: request %d has no outcome", a.Seq, missing)
	case a.Verdict.State == result.Measured && merged == nil:
		return fmt.Errorf("attempt %d cannot be MEASURED without its histograms", a.Seq)
	}
	r.stopped = true
	return r.w.cannotWrite(r.finish(a, merged))
}

func (r *Recording) finish(a *result.Attempt, merged *stats.Histograms) error {
	if err := r.addLost(); err != nil {
		return err
	}
	for _, t := range []*journal{&r.records, &r.samples} {
		if t.size == 0 { // a first batch that failed leaves an empty file
			if err := t.heal(); err != nil {
				return err
			}
		}
	}
	if merged != nil {
		data, err := merged.MarshalBinary()
		if err != nil {
			return err
		}
		if err := r.w.disk.write(AttemptPath(a.Seq, HistogramsFile), data); err != nil {
			return err
		}
	}
	if err := r.w.disk.writeJSON(AttemptPath(a.Seq, AttemptFile), a, r.encoding); err != nil {
		return err
	}
	var names []string
	for _, file := range attemptFiles {
		if name := AttemptPath(a.Seq, file); r.w.disk.exists(name) {
			names = append(names, name)
		}
	}
	return r.w.commit(step{Type: attemptStep, Attempt: new(summarize(a))}, names)
}

// addLost gives an outcome to each request that has none.
func (r *Recording) addLost() error {
	if !slices.Contains(r.seen, false) {
		return nil
	}
	const batchSize = 10_000
	var batch []loadcore.Record
	for entry, err := range unpack[result.Entry](r.w.disk, r.seq, ScheduleFile) {
		if err != nil {
			return err
		}
		if entry.Index >= 0 && entry.Index < len(r.seen) && r.seen[entry.Index] {
			continue
		}
		record := result.Lost(entry.Slot, "the attempt ended before this request was reported")
		record.BodySHA256 = entry.BodySHA256
		if batch = append(batch, record); len(batch) == batchSize {
			if err := r.addRecords(batch); err != nil {
				return err
			}
			batch = batch[:0]
		}
	}
	return r.addRecords(batch)
}
