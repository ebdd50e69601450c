package server

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/loadline/loadline/internal/redact"
)

// Keys are the headers of every request, each arm's own, and each class's own.
type Keys struct {
	Header  http.Header            `json:"header"`
	Arms    map[string]http.Header `json:"arms"`
	Classes map[string]http.Header `json:"classes"`
}

// KeyName names a header of an arm, of a class, or with neither of every request.
type KeyName struct {
	Arm    string `json:"arm"`
	Class  string `json:"class,omitzero"`
	Header string `json:"header"`
}

func (k KeyName) String() string {
	return strings.TrimSuffix("the header "+k.Header+" of "+k.Arm+k.Class, " of ")
}

// byName is the same keys, flat.
func (k Keys) byName() map[KeyName][]string {
	all := map[KeyName][]string{}
	add := func(arm, class string, header http.Header) {
		for name, values := range header {
			all[KeyName{arm, class, http.CanonicalHeaderKey(name)}] = values
		}
	}
	add("", "", k.Header)
	for arm, header := range k.Arms {
		add(arm, "", header)
	}
	for class, header := range k.Classes {
		add("", class, header)
	}
	return all
}

func keysOf(all map[KeyName][]string) Keys {
	k := Keys{http.Header{}, map[string]http.Header{}, map[string]http.Header{}}
	of := func(owners map[string]http.Header, owner string) http.Header {
		if owners[owner] == nil {
			owners[owner] = http.Header{}
		}
		return owners[owner]
	}
	for name, values := range all {
		header := k.Header
		if name.Arm != "" {
			header = of(k.Arms, name.Arm)
		} else if name.Class != "" {
			header = of(k.Classes, name.Class)
		}
		header[name.Header] = values
	}
	return k
}

func (k Keys) names() []KeyName {
	return slices.SortedFunc(maps.Keys(k.byName()), func(a, b KeyName) int { return cmp.Compare(a.String(), b.String()) })
}

func (k Keys) secrets() redact.Secrets {
	return redact.Of(slices.AppendSeq(slices.AppendSeq([]http.Header{k.Header}, maps.Values(k.Arms)), maps.Values(k.Classes))...)
}

func (k Keys) check() error {
	for name, values := range k.byName() {
		if !httpguts.ValidHeaderFieldName(name.Header) || !httpguts.ValidHeaderFieldValue(strings.Join(values, "")) {
			return errors.New("a header's name or value holds a character that HTTP does not allow")
		}
		if name.Header == "Host" {
			return errors.New("a submitted run cannot set the header Host, which could lead past --allow-target; name that host in the URL")
		}
	}
	return nil
}

// unlock gives a job its submission, if the keys are all that it had.
func (j *job) unlock(keys Keys) error {
	// A key that is given only to be put back in a URL is not also sent as a header.
	given, needed := keys.byName(), map[KeyName][]string{}
	for _, name := range j.ticket.Headers {
		if needed[name] = given[name]; needed[name] == nil {
			return errors.New("the run still lacks " + name.String() + "; give it as when the run was submitted")
		}
	}
	sub, err := j.ticket.Submission.rewritten(keys.secrets().Unmask)
	if err != nil {
		return err
	}
	// A mark may stay in words that are never sent.
	sent := sub.Request
	sent.Metadata = nil
	if data, _ := encode(sent); redact.Masked(string(data)) {
		return errors.New("the run still lacks the key that was in a URL or a request's field; give it with --api-key")
	}
	sub.Keys, j.submission = keysOf(needed), sub
	return nil
}
