package store

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/redact"
	"github.com/loadline/loadline/internal/spec"
)

// rewriting passes all free text through change as it is encoded, so that a new field needs
// no care of its own. Numbers, digests and named types, such as states, are not free text.
func rewriting(change func(string) string) json.Options {
	return json.JoinOptions(jsonio.Options(), json.WithMarshalers(json.JoinMarshalers(
		json.MarshalToFunc(func(out *jsontext.Encoder, text *string) error { return out.WriteToken(jsontext.String(change(*text))) }),
		json.MarshalFunc(func(raw *jsontext.Value) ([]byte, error) { return []byte(change(raw.String())), nil }),
	)))
}

// rewritten is a deep copy of v, with its free text changed.
func rewritten[T any](v *T, change func(string) string) (*T, error) {
	data, err := json.Marshal(v, rewriting(change))
	if err != nil {
		return nil, err
	}
	clone := new(T)
	return clone, jsonio.Unmarshal(data, clone)
}

// masked is a plan as it may be stored.
func masked(p *spec.Spec, secrets redact.Secrets) (*spec.Spec, error) {
	for _, arm := range p.Arms {
		if secrets.Text(arm.Name) != arm.Name {
			return nil, errors.New("an arm's name holds a key, which is never stored; give it another with --arm NAME=URL")
		}
	}
	return rewritten(p, secrets.Mask)
}

// Resume returns a copy of the latest plan, and its manifest if it has one, with
// the keys put back that were masked in them. Both are nil if no plan is stored.
func (f *Folder) Resume(secrets redact.Secrets) (plan *spec.Spec, manifest []byte, err error) {
	if f.Plan == nil {
		return nil, nil, nil
	}
	if plan, err = rewritten(f.Plan, secrets.Unmask); err != nil {
		return nil, nil, err
	}
	if stored := f.Plans[len(f.Plans)-1].Manifest; stored != nil {
		manifest = []byte(secrets.Unmask(string(stored)))
	}
	// A mark may stay in words that are never sent.
	sent := *plan
	sent.Metadata, sent.Warnings = nil, nil
	data, err := jsonio.Marshal(sent)
	if err == nil && (redact.Masked(string(data)) || redact.Masked(string(manifest))) {
		err = fmt.Errorf("%s was run with a key, which its plan shows as REDACTED; give the same key again, in the flag, variable or manifest that held it", f.Dir)
	}
	return plan, manifest, err
}
