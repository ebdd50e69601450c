package store

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/plain"
)

// inventory sorts the files that are not evidence.
type inventory struct {
	// unfinished belong to a step that was under way: the next plan or attempt, or a file that was being replaced.
	unfinished []string
	// orphans lie among the attempts, yet no receipt or unfinished step explains them.
	orphans []string
	// others are the reports and the operator's own files, which a seal anchors.
	others []string
}

func (f *Folder) inventory() (inventory, error) {
	var found inventory
	names, err := disk(f.Dir).list()
	for _, name := range names {
		switch {
		case f.isEvidence(name):
		case f.isUnfinished(name):
			found.unfinished = append(found.unfinished, name)
		case isAttemptPath(name):
			found.orphans = append(found.orphans, name)
		default:
			found.others = append(found.others, name)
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
		return whole == AttemptPath(f.lastSeq+1, path.Base(whole)) && slices.Contains(attemptFiles, path.Base(whole))
	}
	next := len(f.Plans) + 1
	return whole == PlanFile(next) || whole == manifestFile(next) || isPartial && (whole == ReportJSON || whole == ReportHTML)
}

// ErrUnsealed is the error for a chain that no seal ends.
var ErrUnsealed = errors.New("the chain ends without a seal, so the run is unfinished: it was interrupted, it is still running, " +
	"or the chain was truncated; run the command again with the same --out to finish it")

// CheckSealed demands a chain that ends in a seal, and exactly the files that it anchors.
func (f *Folder) CheckSealed() error {
	if len(f.Problems) > 0 {
		return errors.New(f.Problems[0])
	}
	found, err := f.inventory()
	switch {
	case err != nil:
		return err
	case len(found.orphans) > 0:
		return fmt.Errorf("%s has no receipt: it is extra, or %s was truncated", found.orphans[0], ReceiptsFile)
	case len(f.torn) > 0:
		return fmt.Errorf("%s, line %d is truncated: %w", ReceiptsFile, len(f.Chain)+1, ErrUnsealed)
	case !f.Sealed:
		return fmt.Errorf("%s, after %s: %w", ReceiptsFile, plain.Count(len(f.Chain), "receipt"), ErrUnsealed)
	case len(found.unfinished) > 0:
		return fmt.Errorf("%s has no receipt: it is extra, or a command that continued this folder was killed or is still running", found.unfinished[0])
	}
	if err := disk(f.Dir).check(f.sealFiles); err != nil {
		return err
	}
	for _, name := range found.others {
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
