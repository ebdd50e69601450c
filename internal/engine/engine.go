// Package engine knows how engines differ: what they accept, and how to
// identify, flush and observe each. It sends no generation request, and knows
// nothing of schedules, agents or results beyond the types that it fills in.
package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/spec"
)

// Generic names the dialect of any server that is not recognised.
const Generic = "openai"

// Dialect is one row of the table. It holds what an engine is known to do; a
// preflight request has the last word, because engines change.
type Dialect struct {
	// Name is the value of --engine, and Title the engine's own spelling.
	Name, Title string
	// TokenIDs says that a prompt may be a list of token ids. An unrecognised server is allowed to try.
	TokenIDs bool
	// ListsServedModel says that the first entry of /v1/models is the model being
	// served. Elsewhere it is any model on the disk, and naming it would load it.
	ListsServedModel bool
	// ListsAliases says that any further entries are other names for that model, or its adapters.
	ListsAliases bool

	// Refuses and Ignores list the fields of a body that fail a request, and those that have no effect.
	Refuses, Ignores []string
	// Spellings holds the engine's own name for a field that it ignores under the usual one.
	Spellings map[string]string

	// FlushAdvice says how to get a flush route, WarmAdvice what to change when a
	// flush leaves the cache warm, CachedTokensAdvice how to get cached-token counts.
	FlushAdvice, WarmAdvice, CachedTokensAdvice string
	// Remedies says what to try for each cause of a limit, or for one sign of it.
	Remedies map[string]string
	// SlotsSetting is the setting that holds the most requests that run at once.
	SlotsSetting string

	// owners are the engine's values of owned_by in /v1/models. One that has none is told by recognise.
	owners    []string
	recognise func(*survey) bool
	// ready is a readiness route to prefer to /health.
	ready      string
	provenance []source
	tokenize   tokenizeKeys
	flush      func(*survey) (Verdict, error)
	// metrics holds the engine's names for each key of result.Sample, the newest first.
	metrics map[string][]string
}

// Names lists the dialects, with Generic last.
func Names() (names []string) {
	for _, d := range table() {
		names = append(names, d.Name)
	}
	return names
}

// Lookup finds a dialect by name.
func Lookup(name string) (Dialect, bool) {
	d, err := named(name)
	return d, err == nil
}

func named(name string) (Dialect, error) {
	if at := slices.Index(Names(), name); at >= 0 {
		return table()[at], nil
	}
	return Dialect{}, fmt.Errorf("unknown engine %q; choose one of %s", name, strings.Join(Names(), ", "))
}

// DefaultModel is the model to ask for when the user names none. If it is "",
// bodies should name no model, which selects the one that the server was started with.
func (d Dialect) DefaultModel(server spec.Server) string {
	if !d.ListsServedModel || len(server.Models) == 0 {
		return ""
	}
	return server.Models[0]
}
