package engine

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/result"
)

// survey looks at a server for one call, and GETs each route at most once.
type survey struct {
	ctx     context.Context
	client  Client
	replies map[string]reply
	// made holds the replies to flush requests, in order.
	made []reply
}

func (c Client) survey(ctx context.Context) *survey {
	return &survey{ctx: ctx, client: c, replies: map[string]reply{}}
}

func (s *survey) fetch(route string) (reply, error) {
	answer, err := s.client.get(s.ctx, route)
	s.replies[route] = answer
	return answer, err
}

// get returns a route's reply, whose status is 0 if there was none.
func (s *survey) get(route string) reply {
	answer, seen := s.replies[route]
	if !seen {
		answer, _ = s.fetch(route) // a route that fails is one more way not to be that engine
	}
	return answer
}

// health asks a server that has not shown what it is. LiteLLM's /health makes a
// paid call to every model that it fronts, so its free route goes first.
func (s *survey) health() reply {
	if answer := s.get("/health/readiness"); !answer.absent() {
		return answer
	}
	return s.get("/health")
}

// greet finds out whether anything is there to be measured. Neither route is
// required: Transformers and MLX fail /v1/models when they have no model cache.
func (s *survey) greet() error {
	models, err := s.fetch("/v1/models")
	switch {
	case err != nil && (errors.Is(err, errUnreachable) || result.StateOf(err) != result.Failed):
		return err
	case err != nil && s.health().status == 0:
		return err
	// A key that may generate but not list models gets 403 there alone.
	case models.status == http.StatusUnauthorized, models.denied() && s.health().denied():
		return s.client.keyRefused(models)
	case models.unavailable() && s.health().unavailable():
		return s.client.notReady(models)
	}
	return nil
}

// dialect is the one that the client names, or else the one that the server shows.
func (s *survey) dialect() (Dialect, error) {
	if s.client.Engine != "" {
		return named(s.client.Engine)
	}
	all := table()
	if at := slices.IndexFunc(all, s.ownedBy); at >= 0 {
		return all[at], nil
	}
	for _, d := range all {
		if d.recognise != nil && d.recognise(s) {
			return d, nil
		}
	}
	return all[len(all)-1], context.Cause(s.ctx)
}

// ownedBy reports whether the list of models names the engine.
func (s *survey) ownedBy(d Dialect) bool {
	return slices.ContainsFunc(s.models(), func(model map[string]any) bool {
		owner, _ := model["owned_by"].(string)
		id, _ := model["id"].(string)
		// Transformers gives the publisher of each model on its disk as the owner.
		return slices.Contains(d.owners, owner) && (!strings.HasPrefix(id, owner+"/") || !isTransformers(s))
	})
}

// dialect asks the server only if the client names none.
func (c Client) dialect(ctx context.Context) (Dialect, error) {
	s := c.survey(ctx)
	if c.Engine == "" {
		if err := s.greet(); err != nil {
			return Dialect{}, err
		}
	}
	return s.dialect()
}

// object is a route's reply as a JSON object, or nil.
func (s *survey) object(route string) map[string]any {
	var object map[string]any
	if !s.get(route).decode(&object) {
		return nil
	}
	return object
}

// models lists the entries of /v1/models that have a name.
func (s *survey) models() []map[string]any {
	entries, _ := s.object("/v1/models")["data"].([]any)
	var models []map[string]any
	for _, entry := range entries {
		model, _ := entry.(map[string]any)
		if id, _ := model["id"].(string); id != "" {
			models = append(models, model)
		}
	}
	return models
}

func (r reply) saysStatusOK() bool {
	var object map[string]any
	return r.decode(&object) && object["status"] == "ok"
}

func isLlamaCpp(s *survey) bool { return s.get("/v1/models").header.Get("Server") == "llama.cpp" }

func isTGI(s *survey) bool {
	router, _ := s.object("/info")["router"].(string)
	return strings.HasPrefix(router, "text-generation-")
}

// MLX has no route that names it. Python's own HTTP server is common, so its
// open CORS headers and its /health must match too.
func isMLX(s *survey) bool {
	answer := s.get("/v1/models")
	if answer.status == 0 {
		answer = s.health()
	}
	return strings.HasPrefix(answer.header.Get("Server"), "BaseHTTP/") && answer.header.Get("Access-Control-Allow-Methods") == "*" &&
		answer.header.Get("Access-Control-Allow-Headers") == "*" && s.get("/health").saysStatusOK()
}

// Transformers is told by its list of routes or, where that is hidden, by its headers and its /health.
func isTransformers(s *survey) bool {
	if routes, listed := s.object("/openapi.json")["paths"].(map[string]any); listed {
		return routes["/load_model"] != nil && routes["/v1/responses"] != nil
	}
	models := s.get("/v1/models")
	// Its error for a missing model cache has no request id.
	if models.header.Get("Server") != "uvicorn" || models.ok() && models.header.Get("X-Request-Id") == "" {
		return false
	}
	return s.health().header.Get("X-Request-Id") != "" && s.health().saysStatusOK()
}
