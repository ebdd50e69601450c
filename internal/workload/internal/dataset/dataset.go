// Package dataset reads files of prompts and traces, however they were saved.
//
// A file is read once, as a stream, into a spool on disk. Memory therefore
// follows the rows that are used, a pipe serves as well as a file, and a later
// change to the file cannot alter a run. The package knows nothing of salts,
// tokenizers or request bodies.
package dataset

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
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
	// Reading is the version of this reader. It rises when a file that an earlier one took is read otherwise.
	Reading = 2
)

// File is the usable rows of a file. Its methods are safe for concurrent use.
type File struct {
	Layout string
	SHA256 string
	Rows   int
	// Skipped counts the rows that are left out; Notes says why, and what was assumed.
	Skipped int
	Notes   []string
	// Corrected says that an earlier Reading gives other rows.
	Corrected bool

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

	// Sessions group the rows, where --turns asks for that or the layout is one of sessions.
	Sessions []Session
	// OwnBlocks says that each session counts its hash ids afresh.
	OwnBlocks bool

	clock clock
	spool
}

// Open reads a workload's file, or as one all the files that its path matches as a pattern.
// What the workload leaves unsaid is detected. Unless mostRows is 0, it stops at the first row of a trace past that many.
func Open(w loadcore.Workload, mostRows int) (*File, error) {
	return read(w, func(r *reader) error {
		r.mostRows = mostRows
		paths := []string{w.Path}
		if info, err := os.Stat(w.Path); err != nil {
			if paths, _ = filepath.Glob(w.Path); len(paths) == 0 {
				return fmt.Errorf("cannot read the dataset: %w", err)
			}
		} else if names, _ := fs.Glob(os.DirFS(w.Path), "[^.]*.json*"); info.IsDir() && len(names) > 0 {
			r.folder, paths = true, nil
			for _, name := range names {
				paths = append(paths, filepath.Join(w.Path, name))
			}
		}
		for _, path := range paths {
			if len(paths) > 1 {
				r.shard = " of " + filepath.Base(path)
			}
			if err := r.readFile(path); errors.Is(err, errFolder) && r.folder {
				return fmt.Errorf("%s: %w", w.Path, errFolder)
			} else if err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
		}
		return nil
	})
}

var errFolder = errors.New("this is a folder, and not one of WEKA sessions; name a file in it, or pass --dataset-name hf for a copy of a Hugging Face data set")

func read(w loadcore.Workload, fill func(*reader) error) (*File, error) {
	r, err := newReader(w)
	if err != nil {
		return nil, err
	}
	if err = fill(r); err == nil {
		if err = r.finish(); err != nil {
			err = fmt.Errorf("%s: %w", w.Path, err)
		}
	}
	if err != nil {
		return nil, errors.Join(err, r.file.Close())
	}
	return r.file, nil
}

func (r *reader) readFile(path string) error {
	in, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("cannot read the dataset: %w", err)
	}
	defer in.Close()
	if info, err := in.Stat(); err == nil && info.IsDir() {
		return errFolder
	}
	// A pipe cannot be read at an offset, and so is never taken for Parquet.
	magic := make([]byte, len(parquetMagic))
	if _, err := in.ReadAt(magic, 0); err == nil && string(magic) == parquetMagic {
		size, err := io.Copy(r.digest, in)
		if err != nil {
			return err
		}
		return r.readParquet(in, size)
	}
	return r.readStream(in)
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
