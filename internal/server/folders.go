package server

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/store"
)

// Names in the data folder, and in that of one run.
const (
	indexFile  = "loadline.db"
	runsDir    = "runs"
	scratchDir = "scratch"

	resultDir  = "result"
	uploadsDir = "uploads"
	// noteFile keeps what a result folder does not say, such as the run's name, for a new index.
	noteFile = "run.json"
	logFile  = "progress.log"
)

func (s *Server) path(id string, names ...string) string {
	return filepath.Join(append([]string{s.config.Data, runsDir, id}, names...)...)
}

// scratch makes a folder in which a run takes shape. One that a crash leaves is removed at the next start.
func (s *Server) scratch() (string, error) {
	return os.MkdirTemp(filepath.Join(s.config.Data, scratchDir), "")
}

// adopt makes a scratch folder a run's, and lists the run. When it returns, both are on the disk.
func (s *Server) adopt(scratch string, e entry) error {
	err := writeNote(scratch, e.Run)
	if err == nil {
		err = syncTree(scratch)
	}
	if err == nil {
		err = os.Rename(scratch, s.path(e.Run.ID))
	}
	if err != nil {
		return err
	}
	if err = store.SyncDir(s.path("")); err == nil {
		err = s.index.save(e)
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(s.path(e.Run.ID)))
	}
	return nil
}

func writeNote(dir string, r Run) error {
	data, err := jsonio.Indent(r)
	// A run whose folder was deleted must still be able to end.
	if err = cmp.Or(err, os.MkdirAll(dir, 0o750)); err != nil {
		return err
	}
	return store.WriteFile(filepath.Join(dir, noteFile), data)
}

func syncTree(root string) error {
	return filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return cmp.Or(err, store.SyncDir(path))
		}
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(f.Sync(), f.Close())
	})
}

// checkRoom writes a file, since free space as the system counts it knows nothing of quotas.
func (s *Server) checkRoom() error {
	path := filepath.Join(s.config.Data, scratchDir, "room-"+newID(s.opened))
	defer os.Remove(path)
	return store.WriteFile(path, make([]byte, 1<<20))
}

// unlisted compares the index with the folders. It forgets finished runs whose folders were removed, and returns the folders that it lacks.
func (s *Server) unlisted() (ids []string, err error) {
	folders, err := os.ReadDir(s.path(""))
	if err != nil {
		return nil, err
	}
	for _, folder := range folders {
		if folder.IsDir() || folder.Type() == fs.ModeSymlink {
			ids = append(ids, folder.Name())
		}
	}
	if err := s.index.forgetAllBut(ids); err != nil {
		s.log.Warn("cannot forget the runs whose folders are gone", "error", err)
	}
	return s.index.lacking(ids)
}

// reindex lists runs by their folders, while the service is already open.
func (s *Server) reindex(ctx context.Context, ids []string) {
	for batch := range slices.Chunk(ids, 100) {
		var entries []entry
		for _, id := range batch {
			if ctx.Err() != nil {
				return
			}
			if r, err := s.readRun(id); err != nil {
				s.log.Warn("a folder holds no run", "folder", s.path(id), "error", err)
			} else {
				entries = append(entries, entry{Run: r})
			}
		}
		if err := s.index.save(entries...); err != nil {
			s.log.Error("cannot list the result folders; the next start tries again", "error", err)
			return
		}
	}
	if len(ids) > 0 {
		s.log.Info("listed result folders that the index lacked", "folders", len(ids))
	}
}

// readRun takes a run's figures from its result folder, and only the rest from its note.
func (s *Server) readRun(id string) (r Run, err error) {
	data, noNote := os.ReadFile(s.path(id, noteFile))
	if noNote == nil {
		noNote = jsonio.Unmarshal(data, &r)
	}
	noted := r
	source, err := report.OpenFolder(s.path(id, resultDir), analysis.Options{})
	switch r.ID = id; {
	case err == nil:
		r.conclude(source)
		r.Submitted = cmp.Or(r.Submitted, source.Report.Plan.Created)
	case noNote != nil:
		return r, err
	case r.HasReport:
		return Run{ID: id, Name: r.Name, By: r.By, Kind: r.Kind, Submitted: r.Submitted, State: result.Invalid, Done: true, Reason: err.Error()}, nil
	}
	if noNote == nil && !noted.Done {
		r.State, r.Done, r.Reason = Cancelled, true, "the queue was lost before it ended; submit it again"
	} else if noted.State == Cancelled || noted.Error != "" {
		r.State, r.Reason = noted.State, noted.Reason
	}
	return r, nil
}

// shelf keeps the reports that were read last, and reads one folder at a time, since scoring one takes a core.
type shelf struct {
	mu      sync.Mutex
	sources []report.Source
}

func (c *shelf) open(dir string) (report.Source, error) {
	const kept = 8
	c.mu.Lock()
	defer c.mu.Unlock()
	if at := slices.IndexFunc(c.sources, func(s report.Source) bool { return s.Path == dir }); at >= 0 {
		return c.sources[at], nil
	}
	source, err := report.OpenFolder(dir, analysis.Options{})
	if err == nil {
		c.sources = slices.Insert(c.sources[:min(len(c.sources), kept-1)], 0, source)
	}
	return source, err
}
