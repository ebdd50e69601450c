package store

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// ErrNewerFormat ends the error for a folder that a later loadline wrote.
var ErrNewerFormat = errors.New("upgrade loadline")

// Open reads a result folder and checks every file of evidence against its
// receipt. It takes no lock and changes nothing, so it may read a running sweep.
func Open(dir string) (*Folder, error) {
	if info, err := os.Stat(dir); err != nil {
		return nil, err
	} else if !info.IsDir() || !disk(dir).exists(ReceiptsFile) {
		return nil, fmt.Errorf("%s is not a result folder: %s is missing", dir, ReceiptsFile)
	}
	data, err := disk(dir).read(ReceiptsFile)
	if err != nil {
		return nil, err
	}
	if err := refuseNewer(dir, data); err != nil {
		return nil, err
	}
	chain, torn, broken := ReadChain(data)
	f := &Folder{Dir: dir, Head: Genesis, evidence: map[string]anchor{}, torn: torn}
	for i, r := range chain {
		if err := f.apply(r); err != nil {
			broken = fmt.Errorf("line %d: %w", i+1, err)
			break
		}
	}
	if broken != nil {
		f.Problems = append(f.Problems, fmt.Sprintf("%s, %v", ReceiptsFile, broken))
		f.Sealed, f.Finished = false, false
	}
	if f.Plan == nil && len(f.Problems) > 0 {
		return nil, fmt.Errorf("%s cannot be read: %s", dir, f.Problems[0])
	}
	return f, nil
}

// refuseNewer comes before any check of the chain, whose rules a later format may change.
func refuseNewer(dir string, receipts []byte) error {
	plan, _ := disk(dir).read(PlanFile(1))
	for _, document := range append(slices.Collect(bytes.Lines(receipts)), plan) {
		var declared struct {
			Format int `json:"format"`
			Run    struct {
				Format int `json:"format"`
			} `json:"run"`
		}
		_ = jsonio.Unmarshal(document, &declared) // damage is named later
		if format := max(declared.Format, declared.Run.Format); format > result.Format {
			return fmt.Errorf("%s is in result format %d, and this loadline reads up to format %d; %w", dir, format, result.Format, ErrNewerFormat)
		}
	}
	return nil
}

// apply takes in one receipt. Damage to its files is a Problem; an error means that the receipt itself makes no sense.
func (f *Folder) apply(r Receipt) error {
	var s step
	if err := r.Decode(&s); err != nil {
		return err
	}
	if err := f.admit(&s); err != nil {
		return err
	}
	var damage error
	switch s.Type {
	case planStep:
		damage = f.applyPlan(&s)
	case attemptStep:
		damage = f.applyAttempt(&s)
	default:
		at, _ := time.Parse(time.RFC3339, r.Time)
		f.Seal = &Seal{Finished: s.Seal.Finished, Verdict: s.Seal.Verdict, Build: s.Seal.Build, Time: at}
		f.sealFiles, f.derived = s.Files, s.Seal.Derived
	}
	if damage != nil {
		f.Problems = append(f.Problems, damage.Error())
	}
	f.Sealed = s.Type == sealStep
	f.Finished = f.Sealed && s.Seal.Finished
	if !f.Sealed {
		maps.Copy(f.evidence, s.Files)
	}
	f.Chain, f.Head = append(f.Chain, r), r.SelfHash
	return nil
}

// admit checks that a step may come next, and names only files that are its own.
func (f *Folder) admit(s *step) error {
	var required string
	var owns func(name string) bool
	switch {
	case s.Format < 1:
		return errors.New("not the receipt of a result folder")
	case s.Type == planStep:
		required = PlanFile(len(f.Plans) + 1)
		owns = func(name string) bool { return !isAttemptPath(name) }
	case s.Type == attemptStep && s.Attempt != nil && len(f.Plans) > 0:
		if s.Attempt.Seq != f.lastSeq+1 {
			return fmt.Errorf("attempt %d follows attempt %d", s.Attempt.Seq, f.lastSeq)
		}
		required = AttemptPath(s.Attempt.Seq, AttemptFile)
		owns = func(name string) bool { return path.Dir(name) == path.Dir(required) }
	case s.Type == sealStep && s.Seal != nil:
		owns = func(name string) bool { return !isAttemptPath(name) }
		for _, name := range s.Seal.Derived {
			if _, ok := s.Files[name]; !ok {
				return fmt.Errorf("it does not anchor %q", name)
			}
		}
	default:
		return fmt.Errorf("a receipt of type %.40q cannot stand here", s.Type)
	}
	if _, ok := s.Files[required]; !ok && required != "" {
		return fmt.Errorf("it does not anchor %s", required)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Files)) {
		if f.isEvidence(name) || !owns(name) || !filepath.IsLocal(name) || path.Clean(name) != name {
			return fmt.Errorf("it may not anchor %q", name)
		}
	}
	return nil
}

func (f *Folder) applyPlan(s *step) error {
	f.Plans = append(f.Plans, StoredPlan{FirstSeq: f.lastSeq + 1})
	n := len(f.Plans)
	plan := new(spec.Spec)
	if err := f.load(s, PlanFile(n), plan); err != nil {
		return err
	}
	if manifestDigest(plan) != s.ManifestSHA256 || plan.Format != s.Format {
		return fmt.Errorf("%s does not say what its receipt says", PlanFile(n))
	}
	stored := &f.Plans[n-1]
	stored.Plan, f.Plan = plan, plan
	if want, ok := s.Files[manifestFile(n)]; ok {
		var err error
		if stored.Manifest, err = disk(f.Dir).readChecked(manifestFile(n), want); err != nil {
			return err
		}
	}
	return f.checkRest(s, PlanFile(n))
}

func (f *Folder) applyAttempt(s *step) error {
	f.lastSeq++
	name := AttemptPath(f.lastSeq, AttemptFile)
	var a result.Attempt
	if err := f.load(s, name, &a); err != nil {
		return err
	}
	if summarize(&a) != *s.Attempt {
		return fmt.Errorf("%s does not say what its receipt says", name)
	}
	if err := f.checkRest(s, name); err != nil {
		return err
	}
	f.Attempts = append(f.Attempts, a)
	return nil
}

func (f *Folder) load(s *step, name string, v any) error {
	data, err := disk(f.Dir).readChecked(name, s.Files[name])
	if err != nil {
		return err
	}
	if err := jsonio.Unmarshal(data, v); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (f *Folder) checkRest(s *step, loaded string) error {
	for _, name := range slices.Sorted(maps.Keys(s.Files)) {
		if name == loaded {
			continue
		}
		if err := disk(f.Dir).check(name, s.Files[name]); err != nil {
			return err
		}
	}
	return nil
}
