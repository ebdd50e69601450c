package server

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/redact"
	"github.com/loadline/loadline/internal/study"
)

// Submission is a run as a client asks for it. It holds the study's own types
// whole, so a new setting travels unasked; guard.go says which may.
type Submission struct {
	Name    string        `json:"name"`
	By      string        `json:"by"`
	Request study.Request `json:"request"`
	Options study.Options `json:"options"`
	Agents  Choice        `json:"agents"`
	// Keys are never stored. KeyNames names, by arm, a variable of the service that holds its key.
	Keys     Keys              `json:"keys"`
	KeyNames map[string]string `json:"key_names"`
}

// Choice says which agents a run takes: Count of those that have every label, or with 0 all of them.
type Choice struct {
	Count  int      `json:"count"`
	Labels []string `json:"labels"`
}

// NewSubmission takes what a command would have run itself, less what belongs to the client's own process.
func NewSubmission(r study.Request, o study.Options) (_ *Submission, err error) {
	if r.ManifestFile != "" || r.Baseline != "" || len(r.Redo) > 0 {
		return nil, errors.New("--manifest, --baseline and --redo cannot go to a service; leave --server out, and add the folder with `loadline runs push`")
	}
	if r.Classes == nil && r.ClassesOver != nil {
		if r.Classes, err = r.ClassesOver(nil); err != nil {
			return nil, err
		}
	}
	if w := &r.Workload; len(r.Classes) == 0 && w.Dataset == "" && w.Path == "" && r.WorkloadOver != nil {
		given, err := r.WorkloadOver(nil)
		if err != nil {
			return nil, err
		}
		r.Workload = *cmp.Or(given, w)
	}
	s := &Submission{Request: r, Options: o, Keys: Keys{o.Header, r.Headers, r.ClassHeaders}}
	return s, s.walk(func(f field) error {
		if f.use == local {
			f.value.SetZero()
		}
		return nil
	})
}

// Files lists the paths that the request names, each of which is to be uploaded.
func (s *Submission) Files() (paths []string) {
	_ = s.eachFile(func(path string, _ use) (string, error) {
		paths = append(paths, path)
		return path, nil
	})
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

// eachFile replaces every path in the request.
func (s *Submission) eachFile(change func(string, use) (string, error)) error {
	return s.walk(func(f field) error {
		if f.use != file && f.use != folder {
			return nil
		}
		return eachString(f.value, func(text reflect.Value) error {
			path, err := change(text.String(), f.use)
			text.SetString(path)
			return err
		})
	})
}

// encode leaves out what was not given.
func encode(v any) ([]byte, error) {
	return json.Marshal(v, jsonio.Options(), json.OmitZeroStructFields(true))
}

// decode refuses a key that it does not know, since to pass over a setting would measure something else.
func decode(data []byte, v any) error {
	if err := json.Unmarshal(data, v, jsonio.Options(), json.RejectUnknownMembers(true), json.MatchCaseInsensitiveNames(true)); errors.Is(err, json.ErrUnknownName) {
		return fmt.Errorf("%w; check its spelling, or install the client's release of loadline on the service", err)
	} else if err != nil {
		return fmt.Errorf("the request is not the JSON that this route takes: %w", err)
	}
	return nil
}

// rewritten is a deep copy without its Keys, whose text has passed through change.
func (s *Submission) rewritten(change func(string) string) (*Submission, error) {
	bare := *s
	bare.Keys = Keys{}
	data, err := encode(bare)
	if err != nil {
		return nil, err
	}
	clone := new(Submission)
	return clone, decode([]byte(change(string(data))), clone)
}

// secrets are the keys of the headers, and those within the request, such as in a URL's query.
func (s *Submission) secrets() redact.Secrets {
	request, _ := encode(s.Request) // it was decoded from JSON, or is about to be refused
	return s.Keys.secrets().With(string(request))
}
