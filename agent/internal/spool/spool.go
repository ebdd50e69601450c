// Package spool keeps an attempt's bytes on disk, so that memory does not grow
// with them. It does not know what they are.
package spool

import (
	"fmt"
	"io"
	"os"
)

// File only grows. Append belongs to one goroutine; others may read what it has written.
type File struct {
	file     *os.File
	size     int64
	unlinked bool
}

// Create makes a spool in dir, or in the system's folder for temporary files.
// Where the system allows, it has no name, so that a killed agent leaves nothing behind.
func Create(dir string) (*File, error) {
	file, err := os.CreateTemp(dir, "loadline-spool-*")
	if err != nil {
		return nil, explain(err)
	}
	return &File{file: file, unlinked: os.Remove(file.Name()) == nil}, nil
}

// Check says why dir cannot hold a spool, or returns nil.
func Check(dir string) error {
	f, err := Create(dir)
	if err == nil {
		f.Close()
	}
	return err
}

// Append adds data, and returns a reader of it.
func (f *File) Append(data []byte) (*io.SectionReader, error) {
	if _, err := f.file.WriteAt(data, f.size); err != nil {
		return nil, explain(err)
	}
	f.size += int64(len(data))
	return io.NewSectionReader(f.file, f.size-int64(len(data)), int64(len(data))), nil
}

// All reads everything that has been appended so far.
func (f *File) All() io.Reader { return io.NewSectionReader(f.file, 0, f.size) }

// Close discards the spool.
func (f *File) Close() {
	_ = f.file.Close()
	if !f.unlinked {
		_ = os.Remove(f.file.Name())
	}
}

func explain(err error) error {
	return fmt.Errorf("cannot spool: %w; free some space, or name another folder with --spool-dir or TMPDIR", err)
}
