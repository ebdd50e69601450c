package report

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/internal/workload"
)

// Source is one thing to report on: a result folder, or one client's result files.
type Source struct {
	// Path and Head, the hash of its last receipt, are a folder's. They may be empty.
	Path, Head string
	Report     *analysis.Report
	// Gates are the answers to --require.
	Gates []GateResult

	// GPUs are those of one replica of each arm; nil unless they were given.
	GPUs map[string]int
	// trace is the demand, where that was a file.
	trace *workload.TraceSummary

	// Files is nil for a folder.
	Files *Files
}

// Files says which results make up a report that has no plan. A percentile
// in that report is NaN where the files lack it, and else the worst among the runs.
type Files struct {
	Client string
	// Foreign says that the client is not loadline, so its figures are defined differently.
	Foreign bool
	// Arms are in the order of the report's.
	Arms []FileArm
}

// FileArm is the results of one curve.
type FileArm struct {
	// Setup holds the settings and metadata on which they all agree.
	Setup        map[string]string
	Files, Dates []string
}

// Name tells a source from others in a message.
func (s Source) Name() string {
	if s.Files != nil {
		return "the files of " + s.Files.Client
	}
	return s.Path
}

func (s Source) foreign() bool { return s.Files != nil && s.Files.Foreign }

// RanSince reports whether an attempt has begun since then.
func (s Source) RanSince(then time.Time) bool {
	return slices.ContainsFunc(attempts(s.Report), func(t *analysis.Trial) bool { return !t.Started.Before(then) })
}

func gravest(sources []Source) result.State {
	state := result.Measured
	for _, s := range sources {
		state = result.Graver(state, s.Report.State)
	}
	return state
}

// OpenFolder reads and scores a result folder.
func OpenFolder(dir string, scoring analysis.Options) (Source, error) {
	folder, err := store.Open(dir)
	if err != nil {
		return Source{}, err
	}
	r, err := Analyze(folder, scoring)
	if err == nil {
		err = scoring.Check(r.Plan.Classes)
	}
	return Source{Path: dir, Head: folder.Head, Report: r}, err
}

// resultFiles lists the result files that a path names. It is nil for what should be a result folder.
func resultFiles(path string) (files []string, err error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s does not exist; name a result folder or a result file", path)
	} else if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		if name := info.Name(); isResultFolder(filepath.Dir(path)) && (name == store.ReceiptsFile || name == store.ReportJSON || name == store.ReportHTML) {
			return nil, fmt.Errorf("%s is part of a result folder; name the folder, %s", path, filepath.Dir(path))
		}
		return []string{path}, nil
	}
	if isResultFolder(path) {
		return nil, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return plain.Compare(a.Name(), b.Name()) })
	var folders []string
	for _, entry := range entries {
		name, inside := strings.ToLower(entry.Name()), filepath.Join(path, entry.Name())
		switch {
		case isResultFolder(inside):
			folders = append(folders, inside)
		case entry.IsDir() || strings.HasPrefix(name, ".") || strings.HasSuffix(name, ".pytorch.json"):
		case slices.Contains([]string{".json", ".jsonl"}, filepath.Ext(strings.TrimSuffix(name, ".gz"))):
			files = append(files, inside)
		}
	}
	if len(files) == 0 && len(folders) > 0 {
		slices.Reverse(folders)
		return nil, fmt.Errorf("%s is not a result folder, but holds some; name one of %s", path, plain.Some(folders, 3))
	}
	return files, nil
}

// isResultFolder is true of a damaged one too.
func isResultFolder(dir string) bool {
	return slices.ContainsFunc([]string{store.ReceiptsFile, store.PlanFile(1)}, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	})
}
