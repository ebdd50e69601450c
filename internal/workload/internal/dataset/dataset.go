// Package dataset reads files of prompts and traces, however they were saved.
//
// A file is read once, as a stream, into a spool on disk. Memory therefore
// follows the rows that are used, a pipe serves as well as a file, and a later
// change to the file cannot alter a run. The package knows nothing of salts,
// tokenizers or request bodies.
package dataset

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/loadline/loadline/loadcore"
)

// The layouts, by their names on the command line.
const (
	ShareGPT = "sharegpt"
	Custom   = "custom"
	Batch    = "batch"
	Text     = "text"
	Trace    = "trace"
)

const (
	// MaxRowBytes bounds a line, or one element of a JSON array, after decompression.
	MaxRowBytes = 16 << 20
	// MaxTokens bounds any one length.
	MaxTokens = 10_000_000
	// BytesPerToken stands in for a tokenizer where only text is known.
	BytesPerToken = 4
)

// File is the usable rows of a file. Its methods are safe for concurrent use.
type File struct {
	Layout string
	SHA256 string
	Rows   int
	// Skipped counts the rows that are left out; Notes says why, and what was assumed.
	Skipped int
	Notes   []string

	// HasMessages says that some row is a chat, and HasIDs that some prompt is token ids.
	HasMessages, HasIDs bool
	// Fields lists the body fields that rows bring along.
	Fields []string

	// BlockSize is the tokens that a hash id stands for; 0 if a trace has none.
	BlockSize int
	// Span runs from a trace's first request to its last.
	Span time.Duration
	// Sorted says that a trace's rows are in order of time.
	Sorted bool

	clock clock
	spool
}

// Open reads a workload's file. What the workload leaves unsaid is detected.
func Open(w loadcore.Workload) (*File, error) {
	in, err := os.Open(w.Path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the dataset: %w", err)
	}
	defer in.Close()
	f, err := read(in, w)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", w.Path, err)
	}
	return f, nil
}

func read(in io.Reader, w loadcore.Workload) (*File, error) {
	r, err := newReader(w)
	if err != nil {
		return nil, err
	}
	digest := sha256.New()
	if err = r.readStream(io.TeeReader(in, digest)); errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the compressed file is cut short; fetch it again")
	} else if err == nil {
		err = r.finish()
	}
	if err != nil {
		return nil, errors.Join(err, r.file.Close())
	}
	r.file.SHA256 = hex.EncodeToString(digest.Sum(nil))
	return r.file, nil
}

func atLine(line int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("line %d: %w", line, err)
}

// excerpt shortens a value for a message.
func excerpt(text string) string {
	if len(text) > 60 {
		return fmt.Sprintf("%q...", text[:60])
	}
	return fmt.Sprintf("%q", text)
}
