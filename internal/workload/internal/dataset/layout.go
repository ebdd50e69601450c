package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// addRow takes a row of a table or of JSON.
func (r *reader) addRow(row record) error {
	switch {
	case isWEKA(row.header):
		return r.addWEKA(row)
	case r.file.OwnBlocks:
		return errors.New("this row is no WEKA session, as those above are")
	case r.folder:
		return errFolder
	}
	layout := r.layoutOf(row.header)
	if layout == "" {
		return fmt.Errorf("the row has none of prompt, messages, conversations, instruction, question, turns, body or input_length, only %s", excerpt(strings.Join(row.names, ", ")))
	}
	sessions := r.asked.Turns != ""
	if err := cmp.Or(r.setLayout(layout), row.check(layout, sessions)); err != nil {
		return err
	}
	clear(row.used)
	defer func(before int) {
		if r.file.dropped+r.file.Rows > before {
			r.noteUnused(row)
		}
	}(r.file.dropped + r.file.Rows)
	switch {
	case layout == Trace && sessions:
		return r.addLinked(row)
	case layout == Trace:
		if !row.isTable() && isLinked(row.header) {
			r.count("sent alone", "they belong to sessions, whose turns --turns all sends one after another")
		}
		return r.addTrace(row)
	case layout == Batch && sessions:
		return errNoSessions
	case layout == Batch:
		return r.addBatch(row)
	case !isEmpty(row.raw(mediaColumn)):
		return r.skip("it refers to an image, video or audio file")
	case sessions:
		return r.addSession(row)
	case layout == ShareGPT:
		return r.addConversation(row)
	default:
		return r.addCustom(row)
	}
}

func (r *reader) layoutOf(h *header) string {
	switch asked := r.asked.Dataset; {
	case h.isTrace() && (asked == Trace || h.isTable()):
		return Trace
	case h.has(turnsColumn), asked == ShareGPT && h.has(messagesColumn):
		return ShareGPT
	case h.has(promptColumn), h.has(messagesColumn):
		return Custom
	case h.has(bodyColumn):
		return Batch
	case r.file.Layout == ShareGPT:
		return ShareGPT // published sets hold rows with an id and nothing else
	case h.isTrace():
		return Trace
	case h.has(instructionColumn), h.has(questionsColumn):
		return Custom
	}
	return ""
}

// setLayout holds every row to the layout of the first.
func (r *reader) setLayout(layout string) error {
	asked, found := r.asked.Dataset, r.file.Layout
	switch {
	case found != "" && found != layout:
		return fmt.Errorf("this row has the %s layout, but those above have the %s layout", layout, found)
	case asked != "" && (asked == Trace) != (layout == Trace):
		return fmt.Errorf("the file has the %s layout, not %s; pass --dataset-name %[1]s", layout, asked)
	}
	r.file.Layout = layout
	return nil
}
