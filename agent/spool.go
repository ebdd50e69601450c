package agent

import (
	"fmt"
	"io"
	"os"
)

// spool only grows. Append belongs to one goroutine; others may read what it has written.
type spool struct {
	file     *os.File
	size     int64
	unlinked bool
}

// newSpool makes a spool in dir, or in the system's folder for temporary files.
// Where the system allows, it has no name, so that a killed agent leaves nothing behind.
func newSpool(dir string) (*spool, error) {
	file, err := os.CreateTemp(dir, "loadline-spool-*")
	if err != nil {
		return nil, spoolError(err)
	}
	return &spool{file: file, unlinked: os.Remove(file.Name()) == nil}, nil
}

// checkSpool says why dir cannot hold a spool, or returns nil.
func checkSpool(dir string) error {
	f, err := newSpool(dir)
	if err == nil {
		f.Close()
	}
	return err
}

// Append adds data, and returns a reader of it.
func (f *spool) Append(data []byte) (*io.SectionReader, error) {
	if _, err := f.file.WriteAt(data, f.size); err != nil {
		return nil, spoolError(err)
	}
	f.size += int64(len(data))
	return io.NewSectionReader(f.file, f.size-int64(len(data)), int64(len(data))), nil
}

// All reads everything that has been appended so far.
func (f *spool) All() io.Reader { return io.NewSectionReader(f.file, 0, f.size) }

// Close discards the spool.
func (f *spool) Close() {
	_ = f.file.Close()
	if !f.unlinked {
		_ = os.Remove(f.file.Name())
	}
}

func spoolError(err error) error {
	return fmt.Errorf("cannot spool: %w; free some space, or name another folder with --spool-dir or TMPDIR", err)
}
