package store

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/loadline/loadline/internal/jsonio"
)

// disk is a folder's path. Its methods take slash-separated names inside it.
type disk string

func (d disk) path(name string) string { return filepath.Join(string(d), filepath.FromSlash(name)) }

// open refuses links, pipes and devices, which a stranger's folder could use to stall or mislead a reader.
func (d disk) open(name string) (*os.File, error) {
	info, err := os.Lstat(d.path(name))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s is missing", name)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	return os.Open(d.path(name))
}

func (d disk) exists(name string) bool {
	_, err := os.Lstat(d.path(name))
	return err == nil
}

// maxDocument bounds a file that is read whole.
const maxDocument = 256 << 20

func (d disk) read(name string) ([]byte, error) {
	file, err := d.open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxDocument {
		return nil, fmt.Errorf("%s is larger than %d MiB", name, maxDocument>>20)
	}
	return io.ReadAll(io.LimitReader(file, maxDocument))
}

func (d disk) anchor(name string) (anchor, error) {
	file, err := d.open(name)
	if err != nil {
		return anchor{}, err
	}
	defer file.Close()
	sum := sha256.New()
	n, err := io.Copy(sum, file)
	return anchor{SHA256: hex.EncodeToString(sum.Sum(nil)), Bytes: n}, err
}

// check holds files to their receipt. One of the wrong size is not read.
func (d disk) check(files map[string]anchor) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		want := files[name]
		if info, err := os.Lstat(d.path(name)); err == nil && info.Mode().IsRegular() && info.Size() != want.Bytes {
			fate := "was changed"
			if info.Size() < want.Bytes {
				fate = "is truncated"
			}
			return fmt.Errorf("%s %s: it has %d bytes, and its receipt says %d", name, fate, info.Size(), want.Bytes)
		}
		if got, err := d.anchor(name); err != nil {
			return err
		} else if got != want {
			return fmt.Errorf("%s was changed: its SHA-256 is %s, and its receipt says %.64s", name, got.SHA256, want.SHA256)
		}
	}
	return nil
}

// readAnchored reads one of files if it matches its receipt, and gives nil for a name that is not among them.
func (d disk) readAnchored(files map[string]anchor, name string) ([]byte, error) {
	want, anchored := files[name]
	if !anchored {
		return nil, nil
	}
	if err := d.check(map[string]anchor{name: want}); err != nil {
		return nil, err
	}
	return d.read(name)
}

func (d disk) readJSON(name string, v any) error {
	data, err := d.read(name)
	if err != nil {
		return err
	}
	if err := jsonio.Unmarshal(data, v); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// list names everything in the folder but its directories, in order.
func (d disk) list() ([]string, error) {
	var names []string
	err := fs.WalkDir(os.DirFS(string(d)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		switch {
		case name == "lost+found" && entry.IsDir(): // the folder is the top of a volume
			return fs.SkipDir
		case entry.IsDir(), entry.Name() == ".DS_Store": // macOS writes one wherever a person looks
			return nil
		case name == lockFile:
			if info, err := entry.Info(); err != nil || info.Size() == 0 {
				return err
			}
		}
		names = append(names, name)
		return nil
	})
	return names, err
}

// replace makes a file appear whole or not at all.
func (d disk) replace(name string, write func(io.Writer) error) error {
	final := d.path(name)
	if err := os.RemoveAll(final + partial); err != nil {
		return err
	}
	file, err := os.OpenFile(final+partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if err = errors.Join(write(file), file.Sync(), file.Close()); err == nil {
		err = os.Rename(final+partial, final)
	}
	if err != nil {
		os.Remove(final + partial)
		return err
	}
	return SyncDir(filepath.Dir(final))
}

func (d disk) write(name string, data []byte) error {
	return d.replace(name, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// WriteFile makes any file appear whole or not at all, and syncs it.
func WriteFile(path string, data []byte) error {
	return disk(filepath.Dir(path)).write(filepath.Base(path), data)
}

func (d disk) writeJSON(name string, v any, options json.Options) error {
	data, err := json.Marshal(v, options, jsontext.WithIndent("  "))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return d.write(name, append(data, '\n'))
}

func (d disk) makeDir(name string) error {
	if err := os.MkdirAll(d.path(name), 0o777); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(d.path(name)))
}

// SyncDir makes a folder's entries outlast a crash.
func SyncDir(path string) error {
	if runtime.GOOS == "windows" { // it has no such call, and journals its directories
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.Sync(); err != nil && !errors.Is(err, errors.ErrUnsupported) && !errors.Is(err, syscall.EINVAL) {
		return err
	}
	return nil
}

// journal is a file that only grows, by whole pieces.
type journal struct {
	path string
	size int64 // of the pieces that are synced
}

// append adds one piece and syncs it, or leaves the file as it was.
func (j *journal) append(piece []byte) error {
	file, err := os.OpenFile(j.path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.WriteAt(piece, j.size)
	if err == nil {
		// Whatever lies beyond is a piece that a crash tore.
		err = errors.Join(file.Truncate(j.size+int64(len(piece))), file.Sync())
	}
	if err == nil && j.size == 0 {
		err = SyncDir(filepath.Dir(j.path))
	}
	if err != nil {
		return errors.Join(err, file.Truncate(j.size))
	}
	j.size += int64(len(piece))
	return nil
}
