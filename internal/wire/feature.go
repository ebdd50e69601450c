package wire

import (
	"maps"
	"slices"
)

// Feature is something that an agent says it can do when it joins. An agent
// without it would pass over the fields that ask for it, so it is never sent them.
type Feature string

// An agent of release 1 has none of these. A value never changes.
const (
	StrictStreams Feature = "strict-streams"
	Identity      Feature = "identity"
	Gateways      Feature = "gateways"
	OtherAPIs     Feature = "other-apis"
	Sessions      Feature = "sessions"
)

// features finish the sentence "it cannot ...".
var features = map[Feature]string{
	StrictStreams: "judge how a stream ends by this release's rules",
	Sessions:      "send the turns of a session",
	Identity:      "see an engine's restart, or the replicas behind its URL",
	Gateways:      "reach past a gateway, as --metrics-url and --flush-url ask",
	OtherAPIs:     "read the replies of any route but completions and chat",
}

// Task says in words what the feature is for.
func (f Feature) Task() string { return features[f] }

// Features lists those of this build, as an agent states them.
func Features() (names []string) {
	for _, feature := range slices.Sorted(maps.Keys(features)) {
		names = append(names, string(feature))
	}
	return names
}
