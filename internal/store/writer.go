package store

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/redact"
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
	// Secrets are taken out of all that is stored, as are the keys that a plan or the manifest names as such.
	Secrets redact.Secrets
}

// Writer is the one process that may add to a folder. It is not safe for concurrent use.
type Writer struct {
	options   Options
	disk      disk
	lock      *flock.Flock
	folder    *Folder
	receipts  journal
	recording *Recording
	// unwritten is a last receipt that a crash left without its newline.
	unwritten []byte
	// started says that the writer was asked to store something. Until then, Close removes the paths that Create made.
	started bool
	made    []string
}

// Create locks a new or an existing result folder, and checks that it may be added to. If nothing is
// stored before Close, all is left as it was. The first step settles what a crash left unfinished.
func Create(dir string, o Options) (*Writer, error) {
	d := disk(dir)
	w := &Writer{options: o, disk: d, receipts: journal{path: d.path(ReceiptsFile)}}
	w.lock = flock.New(d.path(lockFile), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	err := w.takeLock()
	if err == nil {
		err = w.reopen()
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	w.folder.secrets = o.Secrets.With(string(o.Manifest))
	return w, nil
}

func (w *Writer) takeLock() error {
	var missing []string
	for path := w.lock.Path(); !disk(path).exists(".") && path != filepath.Dir(path); path = filepath.Dir(path) {
		missing = append(missing, path)
	}
	if err := w.disk.makeDir("."); err != nil {
		return fmt.Errorf("cannot make the result folder: %w", err)
	}
	locked, err := w.lock.TryLock()
	if err != nil {
		return fmt.Errorf("cannot lock the result folder: %w", err)
	}
	// A writer that has just closed may have removed the file that was locked.
	held, _ := w.lock.Stat()
	named, _ := os.Stat(w.lock.Path())
	if !locked || !os.SameFile(held, named) {
		return fmt.Errorf("another loadline is writing to %s; wait for it, or name another folder", w.disk)
	}
	w.made = missing
	return nil
}

func (w *Writer) reopen() (err error) {
	dir := string(w.disk)
	if !w.disk.exists(ReceiptsFile) {
		w.folder = emptyFolder(dir)
		names, err := w.disk.list()
		if len(names) > 0 {
			return fmt.Errorf("%s holds %s but no %s, so it is not a result folder; name a new or empty folder", dir, names[0], ReceiptsFile)
		}
		return err
	}
	if w.folder, err = Open(dir); err != nil {
		return err
	}
	f := w.folder
	w.receipts.size = int64(f.Chain.size())
	// A receipt that lacks only its newline is whole.
	if r, err := f.Chain.Next(append(slices.Clip(f.torn), '\n')); err == nil && f.apply(r) == nil {
		w.unwritten = r.Line()
	}
	found, err := f.inventory()
	if err != nil {
		return err
	}
	return w.mayContinue(found)
}

func (w *Writer) mayContinue(found inventory) error {
	f := w.folder
	strays := found.orphans
	if len(f.Chain) == 0 { // only a first plan may come before the first receipt
		strays = slices.Concat(strays, found.others, slices.DeleteFunc(found.unfinished, func(name string) bool { return !isAttemptPath(name) }))
	}
	if len(strays) > 0 {
		f.Problems = append(f.Problems, strays[0]+" has no receipt")
	}
	if len(f.Problems) > 0 {
		return fmt.Errorf("%s cannot be continued, because its evidence was altered: %s; restore it from a copy, or name a new folder", f.Dir, f.Problems[0])
	}
	if len(f.Chain) == 0 {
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

// Changed reports whether the folder is owed a seal: this writer added to it, or took it up where a crash left it.
func (w *Writer) Changed() bool { return w.started && !w.folder.Sealed }

// AddPlan stores a copy of a whole plan, which replaces the one before, unless that says the same.
func (w *Writer) AddPlan(p *spec.Spec) error {
	f := w.folder
	typed := *p
	typed.Warnings = nil // prose may name a flag without its value
	given, err := jsonio.Marshal(typed)
	if err != nil {
		return err
	}
	f.secrets = f.secrets.With(string(given))
	if p, err = masked(p, f.secrets); err != nil {
		return err
	}
	if err := w.settle(); err != nil {
		return err
	}
	if p.Format = result.Format; f.Plan != nil && sameButForFormat(*f.Plan, *p) {
		return nil
	}
	n := len(f.Plans) + 1
	names := []string{PlanFile(n)}
	if manifest := w.manifest(); p.Binding != nil && manifest != nil {
		names = append(names, manifestFile(n))
		if err := w.disk.write(manifestFile(n), []byte(f.secrets.Mask(string(manifest)))); err != nil {
			return w.cannotWrite(err)
		}
	}
	if err := w.disk.writeJSON(PlanFile(n), p, jsonio.Options()); err != nil {
		return w.cannotWrite(err)
	}
	return w.cannotWrite(w.commit(step{Type: planStep, ManifestSHA256: manifestDigest(p)}, names))
}

// sameButForFormat compares encodings, since a key that an earlier release did not write reads as nil, and not as empty.
func sameButForFormat(a, b spec.Spec) bool {
	a.Format = b.Format
	first, _ := jsonio.Marshal(a) // both were decoded from JSON
	second, _ := jsonio.Marshal(b)
	return bytes.Equal(first, second)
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
	var derived []string
	for _, name := range []string{ReportHTML, ReportJSON} {
		if data, given := s.Derived[name]; given {
			derived, err = append(derived, name), w.disk.write(name, data)
		} else {
			err = os.Remove(w.disk.path(name)) // it is stale
		}
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return "", w.cannotWrite(err)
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
	s.Verdict, s.Build = w.folder.Sealing(s).Seal.Verdict, spec.CurrentBuild()
	if err := w.commit(step{Type: sealStep, Seal: &closing{s, derived}}, found.others); err != nil {
		return "", w.cannotWrite(err)
	}
	return w.folder.Head, nil
}

// Close releases the lock. It seals nothing.
func (w *Writer) Close() error {
	w.stopRecording()
	var err error
	if runtime.GOOS == "windows" { // it removes no file that is open
		err = w.lock.Close()
	}
	if !w.started {
		for _, path := range w.made {
			os.Remove(path) // a folder that is in use is not empty, and stays
		}
	}
	w.made = nil
	return errors.Join(err, w.lock.Close())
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

var errDisk = errors.New("what is stored is safe, so make room or mend the disk, and run the command again")

func (w *Writer) cannotWrite(err error) error {
	if err == nil || errors.Is(err, errDisk) {
		return err
	}
	return fmt.Errorf("cannot write to %s: %w; %w", w.disk, err, errDisk)
}
