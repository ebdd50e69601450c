// Package api holds what differs between the routes that loadline measures. For
// each it builds a body, and decodes a reply into token, usage, end and error
// events. The events of every route are timed and judged in the same way.
//
// It is fed bytes and their times, and knows nothing of sockets, clocks,
// workloads or engines by name.
package api

import (
	"fmt"
	"slices"
	"strings"
)

// API is one route: the shape of its bodies, and the decoder of its replies.
type API struct {
	// Names are its values of --backend. The first is the one that is stored.
	Names []string
	// Path is where it is usually served.
	Path string

	// A prompt's text stands between beforePrompt and afterPrompt, and a list of messages follows beforeMessages.
	beforePrompt, afterPrompt, beforeMessages string
	// lengthKeys can carry the output length. The first that is not refused does.
	lengthKeys []string
	// defaults are optional fields, as JSON, that a workload may replace or leave out.
	defaults map[string]string

	// decode reads the JSON object of one event into d.event.
	decode func(d *decoder)
}

// all is every API. A new one needs a file beside openai.go, and its place here.
var all = []*API{Completions, Chat}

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

// TakesMessages reports whether a prompt may be a list of chat messages.
func (a *API) TakesMessages() bool { return a.beforeMessages != "" }
