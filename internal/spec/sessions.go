package spec

import (
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// PerTurn is the routing that draws a replica for each turn of a session, as a balancer without affinity does.
const PerTurn = "per-turn"

// HasSessions reports whether rates and counts are of sessions. In a mix, a single request counts as one.
func (p *Spec) HasSessions() bool {
	return p.Workload.Turns != "" || slices.ContainsFunc(p.Classes, func(c Class) bool { return c.Workload.Turns != "" })
}

func (p *Spec) checkSessions(found *problems) {
	load := &p.Load
	for flag, name := range map[string]string{"--session-header": load.SessionHeader, "--session-token-header": load.SessionTokenHeader} {
		if name != "" {
			found.need(p.HasSessions(), "%s is for sessions; add --turns", flag)
			found.need(httpguts.ValidHeaderFieldName(name) && !strings.HasPrefix(strings.ToLower(name), "content-") && !strings.EqualFold(name, "host"),
				"%s takes the name of a header of the router's, such as X-Session-ID, not %.40q", flag, name)
		}
	}
	found.need(load.SessionHeader == "" || !strings.EqualFold(load.SessionHeader, load.SessionTokenHeader),
		"--session-header and --session-token-header name the same header; keep the one that the router reads")
	found.need(!p.HasSessions() || len(p.Classes) == 0 || !p.Kind.Steady() || len(load.Rates) > 0,
		"no capacity can be searched for in a --mix that has turns; use sweep with --rates")
	found.need(load.Routing != PerTurn || p.HasSessions(), "--routing per-turn is for sessions; add --turns")
}
