// Package api holds what differs between the routes that loadline measures. For
// each it builds a body, and decodes a reply into token, usage, end and error
// events. The events of every route are timed and judged in the same way.
//
// It is fed bytes and their times, and knows nothing of sockets, clocks,
// workloads or engines by name.
package api

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// API is one route: the shape of its bodies, and the decoder of its replies.
type API struct {
	// Names are its values of --backend. The first is the one that is stored.
	Names []string
	// Path is where it is usually served.
	Path string
	// Unit is what its work is counted in, if it answers without a stream; "" if it streams.
	Unit string
	// PromptFields hold the prompt, where that is not in "prompt" or "messages".
	PromptFields []string

	// A prompt's text stands between beforePrompt and afterPrompt, and a list of messages follows beforeMessages.
	beforePrompt, afterPrompt, beforeMessages string
	// lengthKeys can carry the output length. The first that is not refused does.
	lengthKeys []string
	// leastKey, unless "", stands in for ignore_eos: it is given the output length too.
	leastKey string
	// systemField, unless "", holds the system prompt, which is then no message.
	systemField string
	parts       parts
	// headers, unless nil, gives those that it needs beside the user's.
	headers func(given http.Header) map[string]string
	// defaults are optional fields, as JSON, that a workload may replace or leave out.
	defaults map[string]string

	// decode reads the JSON of one event, or of a whole reply, into d.event.
	decode func(d *decoder)
	// work reads a body, where there is a Unit.
	work func(body []byte) Work
}

// all is every API. A new one needs a file beside openai.go, and its place here.
var all = []*API{Completions, Chat, Responses, Messages, Embeddings, Rerank, Transcription}

// Lookup finds an API by one of its names. No name means Completions.
func Lookup(name string) (*API, error) {
	var names []string
	for _, a := range all {
		if name == "" || slices.Contains(a.Names, name) {
			return a, nil
		}
		names = append(names, a.Names...)
	}
	return nil, fmt.Errorf("the backend %.40q is not supported; use one of %s", name, strings.Join(names, ", "))
}

// ForPath returns the API that a path ends in, whatever its prefix and query, or nil.
func ForPath(path string) (found *API) {
	path, _, _ = strings.Cut(path, "?")
	for _, a := range all {
		if strings.HasSuffix(strings.TrimRight(path, "/"), strings.TrimPrefix(a.Path, "/v1")) && (found == nil || len(a.Path) > len(found.Path)) {
			found = a
		}
	}
	return found
}

// Stored is its name in a workload. Completions and Chat have none: they are told apart as in release 1.
func (a *API) Stored() string {
	if a == Completions || a == Chat {
		return ""
	}
	return a.Names[0]
}

// Streams reports whether its replies are streams of tokens. Any other has only an end to be timed.
func (a *API) Streams() bool { return a.Unit == "" }

// Header returns the user's headers, with those that the API needs and they lack.
func (a *API) Header(given http.Header) http.Header {
	needed := map[string]string{}
	if !a.Streams() {
		needed["Accept"] = "application/json"
	}
	if a.headers != nil {
		maps.Copy(needed, a.headers(given))
	}
	header := http.Header{}
	for name, values := range given {
		header[http.CanonicalHeaderKey(name)] = append(header[http.CanonicalHeaderKey(name)], values...)
	}
	for name, value := range needed {
		// A form can be read only by its own boundary.
		if header.Get(name) == "" || name == "Content-Type" {
			header.Set(name, value)
		}
	}
	return header
}

// ForcingField is the field that makes a reply run to its length when it is true, or "" if nothing is generated.
func (a *API) ForcingField() string {
	if !a.Streams() {
		return ""
	}
	return cmp.Or(a.leastKey, "ignore_eos")
}

// IsLength reports whether a field of a body is its output length.
func (a *API) IsLength(field string) bool { return slices.Contains(a.lengthKeys, field) }

// TakesMessages reports whether a prompt may be a list of chat messages.
func (a *API) TakesMessages() bool { return a.beforeMessages != "" }
