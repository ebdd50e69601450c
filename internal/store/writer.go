package store

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/loadline/loadline/internal/buildinfo"
	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// Options are what a writer needs beyond the folder's path.
type Options struct {
	// SignKey signs every receipt. A folder has one signer, or none, for good.
	SignKey ed25519.PrivateKey
	// Manifest is stored beside each plan that has a Binding. If it is nil, the one stored before is carried on.
	Manifest []byte
	// Method is the version of the analysis that judges attempts and makes the reports. Every receipt names it.
	Method int
}

// Writer is the one process that may add to a folder. It is not safe for concurrent use.
type Writer struct {
	options   Options
	disk      disk
	lock      *flock.Flock
	folder    *Folder
	receipts  journal
	recording *Recording
}

// Create makes a result folder, or reopens one, and locks it. An attempt that
// was begun but never finished joins the chain as INVALID, with its records.
func Create(dir string, o Options) (*Writer, error) {
	w := &Writer{options: o, disk: disk(dir)}
	if err := w.disk.makeDir("."); err != nil {
		return nil, fmt.Errorf("cannot make the result folder: %w", err)
	}
	if !w.disk.exists(ReceiptsFile) {
		if names, err := w.disk.list(); err != nil {
			return nil, err
		} else if len(names) > 0 && !w.disk.exists(ReceiptsFile) { // another writer may just have made it
			return nil, fmt.Errorf("%s holds %s but no %s, so it is not a result folder; name a new or empty folder", dir, names[0], ReceiptsFile)
		}
	}
	w.lock = flock.New(w.disk.path(lockFile), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	if locked, err := w.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("cannot lock the result folder: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("another loadline is writing to %s; wait for it, or name another folder", dir)
	}
	if err := w.reopen(); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func (w *Writer) reopen() (err error) {
	w.receipts = journal{path: w.disk.path(ReceiptsFile)}
	if !w.disk.exists(ReceiptsFile) {
		if err := w.receipts.append(nil); err != nil {
			return w.cannotWrite(err)
		}
	}
	if w.folder, err = Open(string(w.disk)); err != nil {
		return err
	}
	f := w.folder
	w.receipts.size = int64(f.Chain.size())
	// A receipt that lacks only its newline is whole.
	var last []byte
	if r, err := f.Chain.Next(append(slices.Clip(f.torn), '\n')); err == nil && f.apply(r) == nil {
		last = r.Line()
	}
	found, err := f.inventory()
	if err != nil {
		return err
	}
	if err := w.mayContinue(found); err != nil {
		return err
	}
	if len(f.torn) > 0 {
		if err := w.receipts.append(last); err != nil {
			return w.cannotWrite(err)
		}
		f.torn = nil
	}
	return w.cannotWrite(w.recover())
}

func (w *Writer) mayContinue(found inventory) error {
	f := w.folder
	const remedy = "restore it from a copy, or name a new folder"
	if len(f.Problems) > 0 {
		return fmt.Errorf("%s cannot be continued, because its evidence was altered: %s; %s", f.Dir, f.Problems[0], remedy)
	}
	if len(found.orphans) > 0 {
		return fmt.Errorf("%s cannot be continued, because its evidence was altered: %s has no receipt; %s", f.Dir, found.orphans[0], remedy)
	}
	if len(f.Chain) == 0 {
		if strays := slices.DeleteFunc(slices.Concat(found.others, found.unfinished), func(name string) bool {
			return !isAttemptPath(name) && f.isUnfinished(name)
		}); len(strays) > 0 {
			return fmt.Errorf("%s cannot be continued: it holds %s, yet %s is empty; %s", f.Dir, strays[0], ReceiptsFile, remedy)
		}
		return nil
	}
	switch signer := f.Chain[0].Signer(); signer {
	case SignerOf(w.options.SignKey):
		return nil
	case "":
		return fmt.Errorf("%s is unsigned, and a signature cannot vouch for what came before it; leave out --sign-key, or name a new folder", f.Dir)
	default:
		return fmt.Errorf("%s is signed by the key %s; pass that key as --sign-key, or name a new folder", f.Dir, signer)
	}
}

// Folder reads what is stored so far. Later steps do not change it.
func (w *Writer) Folder() *Folder { return w.folder.clone() }

// AddPlan stores a whole plan, which replaces the one before. It sets p.Format.
func (w *Writer) AddPlan(p *spec.Spec) error {
	if err := w.settle(); err != nil {
		return err
	}
	p.Format = result.Format
	n := len(w.folder.Plans) + 1
	names := []string{PlanFile(n)}
	if manifest := w.manifest(); p.Binding != nil && manifest != nil {
		names = append(names, manifestFile(n))
		if err := w.disk.write(manifestFile(n), manifest); err != nil {
			return w.cannotWrite(err)
		}
	}
	if err := w.writeJSON(PlanFile(n), p); err != nil {
		return w.cannotWrite(err)
	}
	return w.cannotWrite(w.commit(step{Type: planStep, ManifestSHA256: manifestDigest(p)}, names))
}

func (w *Writer) manifest() []byte {
	if plans := w.folder.Plans; w.options.Manifest == nil && len(plans) > 0 {
		return plans[len(plans)-1].Manifest
	}
	return w.options.Manifest
}

// Seal writes the derived files, anchors them and every other file that is not
// evidence, and returns the head of the chain. Derive them from Folder().Sealing(s).
func (w *Writer) Seal(s Seal) (head string, err error) {
	if err := w.settle(); err != nil {
		return "", err
	}
	derived := slices.Sorted(maps.Keys(s.Derived))
	for _, name := range derived {
		if w.folder.isEvidence(name) || w.folder.isUnfinished(name) || name != filepath.Base(name) || name == lockFile {
			return "", fmt.Errorf("a derived file cannot be named %q", name)
		}
		if err := w.disk.write(name, s.Derived[name]); err != nil {
			return "", w.cannotWrite(err)
		}
	}
	for _, stale := range append([]string{ReportJSON, ReportHTML}, w.folder.derived...) {
		if !slices.Contains(derived, stale) && w.disk.exists(stale) {
			if err := os.Remove(w.disk.path(stale)); err != nil {
				return "", err
			}
		}
	}
	found, err := w.folder.inventory()
	if err != nil {
		return "", err
	}
	// A link has no digest. It must not cost the seal, and verify names it.
	found.others = slices.DeleteFunc(found.others, func(name string) bool {
		info, err := os.Lstat(w.disk.path(name))
		return err != nil || !info.Mode().IsRegular()
	})
	s.Build = buildinfo.Current()
	if err := w.commit(step{Type: sealStep, Seal: &closing{s, derived}}, found.others); err != nil {
		return "", w.cannotWrite(err)
	}
	return w.folder.Head, nil
}

// Close releases the lock. It seals nothing.
func (w *Writer) Close() error {
	w.stopRecording()
	return w.lock.Close()
}

// commit makes a step part of the folder, once its files are synced.
func (w *Writer) commit(s step, names []string) (err error) {
	s.Format, s.Method, s.Files = result.Format, w.options.Method, map[string]anchor{}
	for _, name := range names {
		if s.Files[name], err = w.disk.anchor(name); err != nil {
			return err
		}
	}
	if err := w.folder.admit(&s); err != nil {
		return err
	}
	r, err := NewReceipt(w.folder.Head, time.Now(), s, w.options.SignKey)
	if err != nil {
		return err
	}
	if err := w.receipts.append(r.Line()); err != nil {
		return err
	}
	// Reading the step back keeps the writer's view the same as any reader's.
	if err := w.folder.apply(r); err != nil {
		return err
	}
	if len(w.folder.Problems) > 0 {
		return errors.New(w.folder.Problems[0])
	}
	return nil
}

func (w *Writer) writeJSON(name string, v any) error {
	data, err := jsonio.Indent(v)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return w.disk.write(name, data)
}

func (w *Writer) cannotWrite(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write to %s: %w; what is stored is safe, so make room or mend the disk, and run the command again", w.disk, err)
}
