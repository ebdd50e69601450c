package store

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Inventory sorts the files that are not evidence.
type Inventory struct {
	// Unfinished belong to a step that was under way: the next plan or attempt, or a file that was being replaced.
	Unfinished []string
	// Orphans lie among the attempts, yet no receipt or unfinished step explains them.
	Orphans []string
	// Others are the reports and the operator's own files, which a seal anchors.
	Others []string
}

// Inventory lists the folder as it is now.
func (f *Folder) Inventory() (Inventory, error) {
	var found Inventory
	names, err := disk(f.Dir).list()
	for _, name := range names {
		switch {
		case f.isEvidence(name):
		case f.isUnfinished(name):
			found.Unfinished = append(found.Unfinished, name)
		case isAttemptPath(name):
			found.Orphans = append(found.Orphans, name)
		default:
			found.Others = append(found.Others, name)
		}
	}
	return found, err
}

func (f *Folder) isEvidence(name string) bool {
	_, anchored := f.evidence[name]
	return anchored || name == ReceiptsFile
}

func (f *Folder) isUnfinished(name string) bool {
	whole, isPartial := strings.CutSuffix(name, partial)
	if isAttemptPath(name) {
		return whole == AttemptPath(f.lastSeq+1, path.Base(whole)) && slices.Contains(attemptFiles(), path.Base(whole))
	}
	next := len(f.Plans) + 1
	return whole == PlanFile(next) || whole == manifestFile(next) || isPartial && (whole == ReportJSON || whole == ReportHTML)
}

func isAttemptPath(name string) bool { return strings.HasPrefix(name, attemptsDir+"/") }

func attemptFiles() []string {
	return []string{AttemptFile, ScheduleFile, RecordsFile, SamplesFile, HistogramsFile}
}

// Torn reports whether the chain's file ends in the middle of a receipt.
func (f *Folder) Torn() bool { return len(f.torn) > 0 }

// CheckSeal checks the files that the latest seal anchors, and that others holds no more than those.
func (f *Folder) CheckSeal(others []string) error {
	for _, name := range slices.Sorted(maps.Keys(f.sealFiles)) {
		if err := disk(f.Dir).check(name, f.sealFiles[name]); err != nil {
			return err
		}
	}
	for _, name := range others {
		if _, anchored := f.sealFiles[name]; !anchored {
			return fmt.Errorf("%s is extra: no receipt anchors it; if it is yours, move it out of the folder", name)
		}
	}
	return nil
}

// Files is the number of files that the chain anchors.
func (f *Folder) Files() int { return len(f.evidence) + len(f.sealFiles) }

// CheckOutside refuses a path inside a result folder, for a file that would be written after its seal. Neither need exist yet.
func CheckOutside(dir, file string) error {
	from, fromErr := filepath.Abs(dir)
	to, toErr := filepath.Abs(file)
	if relative, err := filepath.Rel(from, to); cmp.Or(fromErr, toErr, err) == nil && filepath.IsLocal(relative) {
		return fmt.Errorf("%s is inside the result folder %s, which would then fail verify; write it somewhere else", file, dir)
	}
	return nil
}
