package sim

import (
	"net/http"
)

func completing(chat bool, typed typedAPI) handler {
	return func(s *Server, w http.ResponseWriter, r *http.Request) { s.complete(w, r, chat, typed) }
}

// complete serves /v1/completions and /v1/chat/completions, or else the typed API.
func (s *Server) complete(w http.ResponseWriter, r *http.Request, chat bool, typed typedAPI) {
	b, refused := s.readBody(r)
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
	engine := s.route(w, r)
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
	s.relay(r, g, out)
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

// await waits for an event, unless the client or the engine goes first.
func await[T any](s *Server, r *http.Request, event <-chan T) *refusal {
	select {
	case <-event:
		return nil
	case <-r.Context().Done():
		return refusef(http.StatusRequestTimeout, "the client has gone")
	case <-s.life.Done():
		return refusef(http.StatusInternalServerError, "the engine stopped")
	}
}

// relay passes tokens from the engine to the client until either is done.
func (s *Server) relay(r *http.Request, g *generation, out *reply) {
	doomed := s.fails(out.number)
	out.open()
	for out.flush() == nil {
		if refused := await(s, r, g.progress); refused != nil {
			out.fail(refused)
			return
		}
		generated := int(g.generated.Load())
		out.cached = g.job.cached // it is settled once a token has come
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
