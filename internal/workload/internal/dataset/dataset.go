// Package dataset reads files of prompts and traces, however they were saved.
//
// A file is read once, as a stream, into a spool on disk. Memory therefore
// follows the rows that are used, a pipe serves as well as a file, and a later
// change to the file cannot alter a run. The package knows nothing of salts,
// tokenizers or request bodies.
package dataset

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"time"
)

// Layout is a kind of file.
type Layout string

// The layouts, by their names on the command line.
const (
	ShareGPT Layout = "sharegpt"
	Custom   Layout = "custom"
	Batch    Layout = "batch"
	Text     Layout = "text"
	Trace    Layout = "trace"
)

const (
	// MaxRowBytes bounds a line, or one element of a JSON array, after decompression.
	MaxRowBytes = 16 << 20
	// MaxTokens bounds any one length.
	MaxTokens = 10_000_000
	// BytesPerToken stands in for a tokenizer where only text is known.
	BytesPerToken = 4
)

// Options settle what a file cannot tell. The zero value detects everything.
type Options struct {
	Layout Layout
	// Columns maps time, input, output or blocks to a trace's own name for it.
	Columns map[string]string
	// Model keeps only a trace's rows for that model.
	Model     string
	TimeUnit  string
	BlockSize int

	// notText keeps a table or JSON of an unknown layout from being detected as lines of text.
	notText bool
}

// File is the usable rows of a file. Its methods are safe for concurrent use.
type File struct {
	Layout Layout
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
	spool *spool
}

var structuredName = regexp.MustCompile(`(?i)\.(csv|tsv|jsonl?)(\.\w+)?$`)

// Open reads the file at path.
func Open(path string, o Options) (*File, error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the dataset: %w", err)
	}
	defer in.Close()
	o.notText = structuredName.MatchString(path)
	f, err := Read(in, o)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// Read reads a whole file from a stream.
func Read(in io.Reader, o Options) (_ *File, err error) {
	r, err := newReader(o)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, r.file.Close())
		}
	}()
	digest := sha256.New()
	text, release, err := decode(bufio.NewReaderSize(io.TeeReader(in, digest), 1<<16))
	if err != nil {
		return nil, err
	}
	defer release()
	if err := r.readAll(text); err != nil {
		return nil, err
	}
	r.file.SHA256 = hex.EncodeToString(digest.Sum(nil))
	return r.file, r.finish()
}

// Close removes the spool.
func (f *File) Close() error { return f.spool.close() }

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
