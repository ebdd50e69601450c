package report

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/report/benchfile"
	"github.com/loadline/loadline/internal/report/gate"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/store"
)

// Source is one thing to report on: a result folder, or one client's result files.
type Source struct {
	// Path and Head, the hash of its last receipt, are a folder's. They may be empty.
	Path, Head string
	Report     *analysis.Report
	// Gates are the answers to --require.
	Gates []gate.Result

	folder *store.Folder
	files  *benchfile.Set
}

// Name tells a source from others in a message.
func (s Source) Name() string {
	if s.files != nil {
		return "the files of " + s.files.Client
	}
	return s.Path
}

// foreign reports whether another client measured a source.
func foreign(s Source) bool { return s.files != nil && s.files.Client == benchfile.VLLM }

// State is the gravest among the sources.
func State(sources []Source) result.State {
	gravest := result.Measured
	for _, s := range sources {
		gravest = result.Graver(gravest, s.Report.State)
	}
	return gravest
}

// openFolder reads and scores a result folder.
func openFolder(dir string, scoring analysis.Options) (Source, error) {
	folder, err := store.Open(dir)
	if err != nil {
		return Source{}, err
	}
	r, err := Analyze(folder, scoring)
	return Source{Path: dir, Head: folder.Head, Report: r, folder: folder}, err
}

// Open reads result folders, result files and folders of such files. A path
// that cannot be read costs only itself: the rest come with the error.
func Open(paths []string, scoring analysis.Options, groupBy []string) (sources []Source, err error) {
	var runs []*benchfile.Run
	var problems []error
	var unread []string
	for _, path := range paths {
		files, err := resultFiles(path)
		if err == nil && files == nil {
			var source Source
			if source, err = openFolder(path, scoring); err == nil {
				sources = append(sources, source)
			}
		}
		problems = append(problems, err)
		for _, file := range files {
			read, err := benchfile.Read(file, scoring.Objectives)
			if runs = append(runs, read...); err != nil {
				problems, unread = append(problems, err), append(unread, err.Error())
			}
		}
	}
	if len(runs) > 0 || len(unread) == 0 {
		sets, err := benchfile.Group(runs, benchfile.Options{GroupBy: groupBy, Attainment: scoring.Attainment})
		problems = append(problems, err)
		for _, set := range sets {
			if len(unread) > 0 { // a curve may lack points
				set.Report.State, set.Report.Reasons = result.Invalid, append(set.Report.Reasons, unread...)
			}
			sources = append(sources, Source{Report: set.Report, files: set})
		}
	}
	return sources, errors.Join(problems...)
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
