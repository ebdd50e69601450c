package server

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/fleet"
)

// demand is what a run needs to itself.
type demand struct {
	id                 string
	targets, endpoints []string
	Choice
	// fleet is how many agents of any kind must be present, and least how many of its own.
	fleet, least int
}

// board is who holds what, in one pass over the queue.
type board struct {
	agents []fleet.Agent
	book   hostBook
	// engines and promised name the run that has each, or is next in line for it.
	engines  map[string]string
	promised map[uint64]string
}

func (b *board) hold(id string, engines []string, agents []fleet.Agent) {
	for _, engine := range engines {
		b.engines[engine] = cmp.Or(b.engines[engine], id)
	}
	for _, a := range agents {
		b.promised[a.ID] = cmp.Or(b.promised[a.ID], id)
	}
}

// place gives a run its agents and engines, or says what it waits for. One that waits its
// turn keeps its place, but one whose agents have not joined holds nobody up.
func (b *board) place(d demand) (ids []uint64, engines []string, why string) {
	present := slices.DeleteFunc(slices.Clone(b.agents), func(a fleet.Agent) bool { return !a.Present })
	if len(present) < d.fleet {
		return nil, nil, fmt.Sprintf("waits for agents: %d of the service's %d have joined", len(present), d.fleet)
	}
	fit := fleet.Reaching(slices.DeleteFunc(present, func(a fleet.Agent) bool { return !matches(a, d.Labels) }), d.endpoints)
	want := cmp.Or(d.Count, max(len(fit), d.least, 1))
	if len(fit) < want {
		return nil, nil, fmt.Sprintf("waits for agents: it needs %d that may reach its engines%s, and has %d", want, with(d.Labels), len(fit))
	}
	var free []fleet.Agent
	for _, a := range fit {
		if holder := cmp.Or(a.Owner, b.promised[a.ID]); holder == "" {
			free = append(free, a)
		} else {
			why = fmt.Sprintf("waits for agent %s, after run %s", a.Name, holder)
		}
	}
	if len(free) >= want {
		why = ""
	}
	free = free[:min(len(free), want)]
	engines = b.book.engines(d.targets, fit)
	for _, engine := range engines {
		if holder := b.engines[engine]; holder != "" {
			// Until the engine is free, its agents may as well serve others.
			b.hold(d.id, engines, nil)
			return nil, nil, fmt.Sprintf("waits for the engine at %s, after run %s", engine, holder)
		}
	}
	b.hold(d.id, engines, free)
	for _, a := range free {
		ids = append(ids, a.ID)
	}
	return ids, engines, why
}

func with(labels []string) string {
	if len(labels) == 0 {
		return ""
	}
	return ", with " + strings.Join(labels, " ")
}

// matches takes an agent's name and host for labels too.
func matches(a fleet.Agent, labels []string) bool {
	return !slices.ContainsFunc(labels, func(label string) bool {
		return label != "name="+a.Name && label != "host="+a.Host && !slices.Contains(a.Labels, label)
	})
}
