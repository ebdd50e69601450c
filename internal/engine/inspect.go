package engine

import (
	"cmp"
	"context"
	"math"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/spec"
)

const (
	simulatedHeader = "X-Loadline-Simulated"
	maxModels       = 256
)

// source is a route that describes a server. Its other fields are dotted paths
// into the reply, and nothing else is read: such replies hold API keys in clear.
type source struct {
	route, formerly       string
	version, contextLimit string
	// settings are kept under the last part of their paths.
	settings []string
}

func under(parent string, paths ...string) []string {
	for i, path := range paths {
		paths[i] = parent + "." + path
	}
	return paths
}

// Inspect identifies the server and reads what it says of itself, by GET alone.
// It fails only if the server is down, is not ready or refuses the key, or if
// a metrics URL that was given has no metrics.
func (c Client) Inspect(ctx context.Context) (spec.Server, error) {
	s := c.survey(ctx)
	if err := s.greet(); err != nil {
		return spec.Server{}, err
	}
	d, err := s.dialect()
	if err != nil {
		return spec.Server{}, err
	}
	server := spec.Server{Engine: d.Name, Models: []string{}, Settings: map[string]string{}}
	for _, answer := range s.replies {
		server.Simulated = server.Simulated || answer.header.Get(simulatedHeader) != ""
	}
	c.readModels(&server, s.models())
	for _, from := range d.provenance {
		c.readSource(ctx, &server, from)
	}
	server.Addresses = c.addresses(ctx)
	err = c.readProcesses(ctx, &server, d)
	return server, cmp.Or(context.Cause(ctx), err)
}

func (c Client) readModels(server *spec.Server, models []map[string]any) {
	for _, model := range models[:min(len(models), maxModels)] {
		name, _ := scalar(model["id"])
		server.Models = append(server.Models, c.name(name))
	}
	// A limit holds for the run only if it holds whichever model is asked for. Adapters state none.
	server.ContextLimit = agreed(models, "max_model_len", "meta.n_ctx")
	server.VocabSize = agreed(models, "meta.n_vocab")
}

// agreed is the count at one of paths, if every model that has one has the same; else 0.
func agreed(models []map[string]any, paths ...string) int {
	found := 0
	for _, model := range models {
		for _, path := range paths {
			switch n := count(at(model, path)); {
			case n > 0 && found == 0:
				found = n
			case n > 0 && n != found:
				return 0
			}
		}
	}
	return found
}

// readSource adds what one route reveals. A route that fails reveals nothing, which is no error.
func (c Client) readSource(ctx context.Context, server *spec.Server, from source) {
	answer, _ := c.exchange(ctx, http.MethodGet, from.route, nil, slowTimeout)
	if answer.absent() && from.formerly != "" {
		answer, _ = c.exchange(ctx, http.MethodGet, from.formerly, nil, slowTimeout)
	}
	var object map[string]any
	if !answer.decode(&object) {
		return
	}
	if version, ok := scalar(at(object, from.version)); ok {
		server.Version = c.name(version)
	}
	if limit := count(at(object, from.contextLimit)); limit > 0 {
		server.ContextLimit = limit
	}
	for _, path := range from.settings {
		if text, ok := scalar(at(object, path)); ok {
			server.Settings[path[strings.LastIndexByte(path, '.')+1:]] = c.name(text)
		}
	}
}

// at follows a dotted path, and returns nil where it leads nowhere.
func at(object map[string]any, path string) any {
	if path == "" {
		return nil
	}
	var value any = object
	for key := range strings.SplitSeq(path, ".") {
		parent, _ := value.(map[string]any)
		value = parent[key]
	}
	return value
}

// scalar prints a string, a number or a boolean. An object or a list could hold anything.
func scalar(value any) (string, bool) {
	switch v := value.(type) {
	case string:
		return v, v != ""
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), true
	case bool:
		return strconv.FormatBool(v), true
	}
	return "", false
}

// count is value as a positive whole number, or 0.
func count(value any) int {
	n, _ := value.(float64)
	if n < 1 || n > math.MaxInt32 || n != math.Trunc(n) {
		return 0
	}
	return int(n)
}

// addresses lists what the host's name resolves to, if that is more than one address of a family.
func (c Client) addresses(ctx context.Context) []string {
	u, err := url.Parse(c.Base)
	if err != nil || c.Proxy {
		return nil
	}
	resolve := c.resolver
	if resolve == nil {
		resolve = net.DefaultResolver.LookupNetIP
	}
	found, _ := resolve(ctx, "ip", u.Hostname()) // it has just answered under this name
	byFamily := map[int][]string{}
	for _, ip := range found {
		if ip = ip.Unmap(); !slices.Contains(byFamily[ip.BitLen()], ip.String()) {
			byFamily[ip.BitLen()] = append(byFamily[ip.BitLen()], ip.String())
		}
	}
	for _, bits := range []int{32, 128} {
		if len(byFamily[bits]) > 1 {
			return slices.Sorted(slices.Values(byFamily[bits]))
		}
	}
	return nil
}

// Ready reports whether the server can take requests now. One that has no
// readiness route is ready if it answers at all. Do not call it during a
// trial: some engines generate a token to find out.
func (c Client) Ready(ctx context.Context) error {
	d, err := named(cmp.Or(c.Engine, Generic))
	if err != nil {
		return err
	}
	s := c.survey(ctx)
	if err := s.greet(); err != nil {
		return err
	}
	var answer reply
	switch {
	case d.ready != "" && (s.get(d.ready).ok() || s.get(d.ready).unavailable()):
		answer = s.get(d.ready)
	// The name alone is not enough, since --engine may speak of what is behind a gateway.
	case s.ownedBy(d) || d.recognise != nil && d.recognise(s):
		answer = s.get("/health")
	case len(s.models()) == 0:
		answer = s.health()
	}
	// An unrecognised server may answer 500 to every route that it lacks.
	if answer.unavailable() || answer.status == http.StatusInternalServerError && d.Name != Generic {
		return c.notReady(answer)
	}
	return context.Cause(ctx)
}
