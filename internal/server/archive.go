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
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/results"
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

func (s *Server) getFolder(w http.ResponseWriter, r *http.Request) error {
	run, err := s.lookUp(r.Context(), r.PathValue("id"))
	switch {
	case err != nil:
		return err
	case !run.Done:
		return failf(http.StatusConflict, "run %s is %s; its folder can be pulled once it has ended", run.ID, run.State)
	case !run.HasReport:
		return failf(http.StatusConflict, "run %s ended as %s before it stored anything", run.ID, run.State)
	}
	w.Header().Set("Content-Type", "application/zip")
	attach(w, run.ID+".zip")
	if err := pack(w, s.path(run.ID, resultDir)); err != nil {
		s.log.Warn("a download was cut short", "run", run.ID, "error", err)
		panic(http.ErrAbortHandler) // so that half a folder cannot pass for a whole one
	}
	return nil
}

// postFolder adds a result folder that was made elsewhere. One that is already here is not added twice.
func (s *Server) postFolder(w http.ResponseWriter, r *http.Request) error {
	dir, err := s.scratch()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	now, query, folder := time.Now().UTC(), r.URL.Query(), filepath.Join(dir, resultDir)
	run := Run{ID: newID(now), Name: query.Get("name"), By: query.Get("by"), Pushed: true}
	if len(run.Name) > 200 || len(run.By) > 200 {
		return errors.New("the run's name and the submitter's may have at most 200 bytes each")
	}
	if err := unpack(folder, r.Body, s.config.MaxUpload); err != nil {
		return err
	}
	s.pushing.Lock()
	defer s.pushing.Unlock()
	verified, err := results.Verify(r.Context(), folder, results.Trust{})
	if err != nil {
		return fmt.Errorf("the folder does not verify: %w", err)
	}
	if same, err := s.index.find(r.Context(), filter{}.and("head = ?", verified.Head)); err != nil {
		return err
	} else if len(same) > 0 {
		return reply(w, http.StatusOK, same[0])
	}
	source, err := report.OpenFolder(folder, analysis.Options{})
	if err != nil {
		return err
	}
	run.conclude(source)
	// It takes its place in the history by when it was measured.
	run.Submitted = source.Report.Plan.Created
	if err := s.adopt(dir, entry{Run: run}); err != nil {
		return failf(http.StatusInsufficientStorage, "the service could not store the folder: %v", err)
	}
	return reply(w, http.StatusCreated, run)
}
