package sim

import (
	"context"
	"net/http"
)

// complete serves /v1/completions and /v1/chat/completions, or else the typed API.
func (s *Server) complete(w http.ResponseWriter, r *http.Request, chat bool, typed typedAPI) {
	b, refused := s.readBody(w, r)
	if refused == nil && typed != nil {
		refused = typed.toChat(&s.dialect, b)
	}
	if refused != nil {
		s.refuse(w, refused)
		return
	}
	req, refused := s.parse(b, chat)
	if refused != nil {
		s.refuseRequest(w, refused)
		return
	}
	var g *generation
	engine := s.replicas.route(w, r)
	if refused = s.fit(&req); refused == nil {
		if req.callsTool() {
			req.finish = "tool_calls"
		}
		if g = engine.submit(req, s.dialect.maxRequests); g == nil {
			refused = refusef(http.StatusTooManyRequests, "Model is overloaded")
		}
	}
	out := newReply(s, w, req)
	out.chunked, out.typed = r.ProtoAtLeast(1, 1), typed
	if refused != nil {
		if req.stream && s.dialect.refusesInStream {
			out.fail(refused)
		} else {
			s.refuseRequest(w, refused)
		}
		return
	}
	defer engine.release(g)
	s.relay(r.Context(), g, out)
}

func (s *Server) refuseRequest(w http.ResponseWriter, r *refusal) {
	if r.status == http.StatusBadRequest && s.dialect.refusalStatus != 0 {
		r.status = s.dialect.refusalStatus
	}
	s.refuse(w, r)
}

func (s *Server) fails(number int64) bool {
	return s.config.FailEvery > 0 && number%int64(s.config.FailEvery) == 0
}

// relay passes tokens from the engine to the client until either is done.
func (s *Server) relay(ctx context.Context, g *generation, out *reply) {
	doomed := s.fails(out.number)
	out.open()
	for out.flush() == nil {
		select {
		case <-g.progress:
		case <-ctx.Done():
			return
		case <-s.stopped:
			out.fail(refusef(http.StatusInternalServerError, "the engine stopped"))
			return
		}
		generated := int(g.generated.Load())
		out.cached = g.cached()
		if doomed {
			if out.output > 1 {
				out.advance(1)
			}
			out.fail(refusef(http.StatusInternalServerError, "simulated failure"))
			return
		}
		out.advance(generated)
		if generated == out.output {
			out.end()
			return
		}
	}
}
