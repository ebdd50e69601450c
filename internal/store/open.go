package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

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
	if err := RefuseForeign(disk(dir).path(ReceiptsFile), "prev_hash"); err != nil {
		return nil, err
	}
	data, err := disk(dir).read(ReceiptsFile)
	if err != nil {
		return nil, err
	}
	chain, torn, broken := ReadChain(data)
	f := emptyFolder(dir)
	f.torn = torn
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
	if len(f.Problems) == 0 {
		return f, nil
	}
	// What looks like damage may be the rules of a later format.
	if format := f.declaredFormat(data); format > result.Format {
		return nil, fmt.Errorf("%s is in result format %d, and this loadline reads up to format %d; %w", dir, format, result.Format, ErrNewerFormat)
	}
	if f.Plan == nil {
		return nil, fmt.Errorf("%s cannot be read: %s", dir, f.Problems[0])
	}
	return f, nil
}

func emptyFolder(dir string) *Folder {
	return &Folder{Dir: dir, Head: Genesis, evidence: map[string]anchor{}}
}

// declaredFormat is the later of the formats that the first plan and the first unread receipt claim.
func (f *Folder) declaredFormat(receipts []byte) int {
	var plan, receipt struct {
		Format int `json:"format"`
		Run    struct {
			Format int `json:"format"`
		} `json:"run"`
	}
	line, _, _ := bytes.Cut(receipts[f.Chain.size():], []byte("\n"))
	_ = jsonio.Unmarshal(line, &receipt) // damage is named by the caller
	_ = disk(f.Dir).readJSON(PlanFile(1), &plan)
	return max(plan.Format, receipt.Run.Format)
}

// RefuseForeign spares the reading of a large file that is no result: one that names none of the keys near its start.
func RefuseForeign(path string, keys ...string) error {
	const large, start = 1 << 20, 64 << 10
	if info, err := os.Stat(path); err != nil || info.Size() < large || !info.Mode().IsRegular() {
		return nil // reading it will tell
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, start))
	head = bytes.ReplaceAll(head, []byte{0}, nil) // as in UTF-16
	if err != nil || slices.ContainsFunc(keys, func(key string) bool { return bytes.Contains(head, []byte(`"`+key+`"`)) }) {
		return err
	}
	return fmt.Errorf("%s is no result of loadline: it does not start like one; name a result folder", path)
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
	if s.Format == 1 {
		s.Method = 1
	}
	var damage error
	switch s.Type {
	case planStep:
		damage = f.applyPlan(&s)
	case attemptStep:
		damage = f.applyAttempt(&s)
	default:
		f.Seal, f.sealFiles = &s.Seal.Seal, s.Files
		f.Seal.Method = s.Method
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
	case s.Format < 1 || s.Format > result.Format:
		return errors.New("not the receipt of a result folder")
	case s.Type == planStep:
		required = PlanFile(len(f.Plans) + 1)
		owns = func(name string) bool { return name == required || name == manifestFile(len(f.Plans)+1) }
	case s.Type == attemptStep && s.Attempt != nil && len(f.Plans) > 0:
		if s.Attempt.Seq != f.lastSeq+1 {
			return fmt.Errorf("attempt %d follows attempt %d", s.Attempt.Seq, f.lastSeq)
		}
		required = AttemptPath(s.Attempt.Seq, AttemptFile)
		owns = func(name string) bool { return path.Dir(name) == path.Dir(required) }
	case s.Type == sealStep && s.Seal != nil:
		owns = func(name string) bool { return !isAttemptPath(name) }
		for _, name := range s.Seal.Written {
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

func (f *Folder) applyPlan(s *step) (err error) {
	f.Plans = append(f.Plans, StoredPlan{FirstSeq: f.lastSeq + 1})
	n := len(f.Plans)
	plan := new(spec.Spec)
	// A plan stands even where its manifest is damaged.
	if err := f.load(map[string]anchor{PlanFile(n): s.Files[PlanFile(n)]}, PlanFile(n), plan); err != nil {
		return err
	}
	if manifestDigest(plan) != s.ManifestSHA256 || plan.Format != s.Format {
		return fmt.Errorf("%s does not say what its receipt says", PlanFile(n))
	}
	stored := &f.Plans[n-1]
	stored.Plan, f.Plan = plan, plan
	stored.Manifest, err = disk(f.Dir).readAnchored(s.Files, manifestFile(n))
	return err
}

func (f *Folder) applyAttempt(s *step) error {
	f.lastSeq++
	name := AttemptPath(f.lastSeq, AttemptFile)
	a := result.Attempt{Method: s.Method}
	if err := f.load(s.Files, name, &a); err != nil {
		return err
	}
	if summarize(&a) != *s.Attempt {
		return fmt.Errorf("%s does not say what its receipt says", name)
	}
	f.Attempts = append(f.Attempts, a)
	return nil
}

// load checks files, and decodes one of them.
func (f *Folder) load(files map[string]anchor, name string, v any) error {
	if err := disk(f.Dir).check(files); err != nil {
		return err
	}
	return disk(f.Dir).readJSON(name, v)
}
