package store

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/loadline/loadline/internal/result"
)

const cutShort = "the coordinator stopped before this attempt was stored; run the command again with the same --out to repeat it"

// settle ends whatever step was left unfinished, so that another can start.
func (w *Writer) settle() error {
	if !w.lock.Locked() {
		return errors.New("the result folder is closed")
	}
	w.stopRecording()
	// This makes the chain's file, or mends its end.
	if !w.started && (len(w.folder.Chain) == 0 || len(w.folder.torn) > 0) {
		if err := w.receipts.append(w.unwritten); err != nil {
			return w.cannotWrite(err)
		}
		w.folder.torn = nil
	}
	w.started = true
	return w.cannotWrite(w.recover())
}

func (w *Writer) stopRecording() {
	if r := w.recording; r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.stopped, w.recording = true, nil
	}
}

// recover keeps an attempt that began, and removes the files of any other unfinished step: nothing acknowledged those.
func (w *Writer) recover() error {
	found, err := w.folder.inventory()
	if err != nil {
		return err
	}
	seq := w.folder.lastSeq + 1
	began := w.disk.exists(AttemptPath(seq, AttemptFile))
	if !began && w.disk.exists(AttemptPath(seq, RecordsFile)) {
		return fmt.Errorf("%s is missing", AttemptPath(seq, AttemptFile))
	}
	for _, name := range found.unfinished {
		if began && isAttemptPath(name) && !strings.HasSuffix(name, partial) {
			continue
		}
		if err := os.Remove(w.disk.path(name)); err != nil {
			return err
		}
	}
	if !began {
		return nil
	}
	return w.keepAsInvalid(seq)
}

func (w *Writer) keepAsInvalid(seq int) error {
	name := AttemptPath(seq, AttemptFile)
	var a result.Attempt
	if err := w.disk.readJSON(name, &a); err != nil {
		return err
	}
	scheduled := 0
	for _, err := range unpack[result.Entry](w.disk, seq, ScheduleFile) {
		if err != nil {
			return err
		}
		scheduled++
	}
	if a.Seq != seq || a.Requests != scheduled {
		return fmt.Errorf("%s does not fit its folder or its schedule", name)
	}
	r := w.newRecording(&a)
	if err := errors.Join(r.records.heal(), r.samples.heal()); err != nil {
		return err
	}
	for record, err := range r.Records() {
		if err == nil {
			err = r.mark(record.Index)
		}
		if err != nil {
			return fmt.Errorf("attempt %d: %w", seq, err)
		}
	}
	if n := len(a.Faults); n == 0 || a.Faults[n-1].Reason != cutShort {
		a.Faults = append(a.Faults, result.Fault{State: result.Invalid, Reason: cutShort})
	}
	a.Verdict = result.Verdict{State: result.Invalid, Reasons: []string{cutShort}}
	return r.finish(&a, nil)
}
