// Package engine knows how engines differ: what they accept, and how to
// identify, flush and observe each. It sends no generation request, and knows
// nothing of schedules, agents or results beyond the types that it fills in.
package engine

import (
	"slices"

	"github.com/loadline/loadline/internal/spec"
)

// Generic names the dialect of any server that is not recognised.
const Generic = "openai"

// Support is what an engine does with a field of a request body.
type Support string

// Only a preflight request can settle a field whose support is FieldUnknown.
const (
	FieldUnknown  Support = "unknown"
	FieldHonoured Support = "honoured"
	FieldIgnored  Support = "ignored" // accepted, to no effect
	FieldRefused  Support = "refused" // the request fails
)

// Dialect is one row of the table. It holds what an engine is known to do; a
// preflight request has the last word, because engines change.
type Dialect struct {
	// Name is the value of --engine, and Title the engine's own spelling.
	Name, Title string
	// TokenIDs says that a prompt may be a list of token ids. An unrecognised server is allowed to try.
	TokenIDs bool
	// DoneOptional says that a stream may end with a finish reason and no [DONE].
	DoneOptional bool
	// ListsServedModel says that the first entry of /v1/models is the model being
	// served. Elsewhere it is any model on the disk, and naming it would load it.
	ListsServedModel bool

	// FlushAdvice says how to get a flush route, WarmAdvice what to change when a
	// flush leaves the cache warm, CachedTokensAdvice how to get cached-token counts.
	FlushAdvice, WarmAdvice, CachedTokensAdvice string

	fields    map[string]Support
	spellings map[string]string

	// owner is the engine's owned_by in /v1/models. One that has none is told by recognise.
	owner     string
	recognise func(*survey) bool
	// readiness lists routes by preference; the first that exists decides.
	readiness  []string
	provenance []source
	tokenize   func(model, text string) any
	flush      flusher
	metrics    []metric
}

// Names lists the dialects, with Generic last.
func Names() []string {
	var names []string
	for _, d := range table() {
		names = append(names, d.Name)
	}
	return names
}

// Lookup finds a dialect by name.
func Lookup(engine string) (Dialect, bool) {
	all := table()
	at := slices.IndexFunc(all, func(d Dialect) bool { return d.Name == engine })
	if at < 0 {
		return Dialect{}, false
	}
	return all[at], true
}

// Field says what the engine does with a top-level field of a request body.
func (d Dialect) Field(name string) Support {
	if slices.Contains(portableFields, name) {
		return FieldHonoured
	}
	if support, known := d.fields[name]; known {
		return support
	}
	return FieldUnknown
}

// Spelling is the engine's own name for a field that it ignores under the usual one, or "".
func (d Dialect) Spelling(field string) string { return d.spellings[field] }

// DefaultModel is the model to ask for when the user names none. If it is "",
// bodies should name no model, which selects the one that the server was started with.
func (d Dialect) DefaultModel(server spec.Server) string {
	if !d.ListsServedModel || len(server.Models) == 0 {
		return ""
	}
	return server.Models[0]
}

// portableFields are taken by every OpenAI-compatible server.
var portableFields = []string{"model", "prompt", "messages", "max_tokens", "stream", "stream_options", "temperature", "top_p"}

// supports builds a dialect's fields from a list for each kind of support.
func supports(lists map[Support][]string) map[string]Support {
	fields := map[string]Support{}
	for support, names := range lists {
		for _, name := range names {
			fields[name] = support
		}
	}
	return fields
}
