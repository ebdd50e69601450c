package server

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

const (
	// mostFolderFiles allows for the largest study, with retries.
	mostFolderFiles = 200_000
	// mostFolderDepth bounds the folders that one name makes, which take room that no stated size counts.
	mostFolderDepth = 8
	// mostListBytes bounds a zip's list of files, which is read whole into memory before they can be counted.
	mostListBytes = 32 << 20
)

// pack writes a folder as a zip file. Its tables are already compressed.
func pack(w io.Writer, dir string) error {
	archive := zip.NewWriter(w)
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a plain file, so it cannot be sent", filepath.Join(dir, name))
		}
		out, err := archive.CreateHeader(&zip.FileHeader{Name: name, Modified: info.ModTime()})
		if err != nil {
			return err
		}
		return copyFile(out, filepath.Join(dir, name))
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

func copyFile(w io.Writer, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.Copy(w, f)
	return err
}

// limitedReaderAt ends once it has been asked for more than left bytes in all.
type limitedReaderAt struct {
	from io.ReaderAt
	left int64
}

func (r *limitedReaderAt) ReadAt(p []byte, at int64) (int, error) {
	if r.left -= int64(len(p)); r.left < 0 {
		return 0, io.EOF
	}
	return r.from.ReadAt(p, at)
}

// unpack makes the folder dir from a zip file, by way of a temporary file beside it. It writes only plain files, and only below dir.
func unpack(dir string, from io.Reader, mostBytes int64) error {
	spool, err := os.CreateTemp(filepath.Dir(dir), ".loadline-*.zip")
	if err != nil {
		return err
	}
	defer func() { _ = errors.Join(spool.Close(), os.Remove(spool.Name())) }()
	size, err := io.Copy(spool, from)
	if err != nil {
		return err
	}
	limited := &limitedReaderAt{spool, mostListBytes}
	archive, err := zip.NewReader(limited, size)
	if limited.left < 0 {
		return failf(http.StatusRequestEntityTooLarge, "the folder's list of files is past the limit of %d MiB; move what is no result out of it", mostListBytes>>20)
	} else if err != nil {
		return fmt.Errorf("the folder is not a zip file: %w", err)
	}
	limited.left = math.MaxInt64
	left := uint64(mostBytes)
	for _, f := range archive.File {
		// The reader holds each file to its stated size.
		if f.UncompressedSize64 > left || len(archive.File) > mostFolderFiles {
			return failf(http.StatusRequestEntityTooLarge, "the folder is past the limit of %d MiB in %d files; raise the service's --max-upload", mostBytes>>20, mostFolderFiles)
		}
		left -= f.UncompressedSize64
		if !filepath.IsLocal(f.Name) || f.Mode().Type()&^fs.ModeDir != 0 {
			return fmt.Errorf("%.80q is a link or lies outside the folder", f.Name)
		}
		if strings.Count(f.Name, "/")+strings.Count(f.Name, `\`) > mostFolderDepth {
			return fmt.Errorf("%.80q lies more than %d folders deep; move it out of the result folder", f.Name, mostFolderDepth)
		}
	}
	return os.CopyFS(dir, archive)
}
