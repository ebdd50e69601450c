package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/result"
)

// Verdict is what an engine's replies say of a flush. Only cached-token counts can prove one.
type Verdict string

// A Refused flush may succeed later; an Unsupported one will not.
const (
	Confirmed   Verdict = "confirmed"
	Unconfirmed Verdict = "unconfirmed" // this engine answers success and refusal alike
	Refused     Verdict = "refused"
	Unsupported Verdict = "unsupported" // no route, or none that this key may use
)

// Flush is the outcome of one try at emptying an engine's prefix cache.
type Flush struct {
	Verdict Verdict
	// Replies are in the order asked. For a refusal, the last is the one that refused.
	Replies []result.Reply
}

// maxSlots bounds the requests of one llama.cpp flush.
const maxSlots = 4096

// Accepted reports whether the engine took the flush, as far as its replies show.
func (f Flush) Accepted() bool { return f.Verdict == Confirmed || f.Verdict == Unconfirmed }

// Routed corrects the verdict by what a router says of its workers, and returns
// how many it has, or 0. It reads only the replies, so it also corrects an older agent.
func (f Flush) Routed() (_ Flush, workers int) {
	for _, r := range f.Replies {
		// SGLang's router answers 200 though it passes over workers that it cannot reach by HTTP.
		var said struct {
			Flushed *int `json:"workers_flushed"`
			Total   int  `json:"total_workers"`
		}
		counted := jsonio.Unmarshal([]byte(r.Body), &said) == nil && said.Flushed != nil
		switch {
		case r.Status == http.StatusPartialContent, r.Status == http.StatusMultiStatus:
			return Flush{Refused, f.Replies}, said.Total
		case !counted || r.Status != http.StatusOK:
		case *said.Flushed == 0:
			return Flush{Unsupported, f.Replies}, max(said.Total, 1)
		case *said.Flushed < said.Total:
			return Flush{Refused, f.Replies}, said.Total
		default:
			workers += *said.Flushed
		}
	}
	if workers > 0 && f.Accepted() {
		f.Verdict = Confirmed
	}
	return f, workers
}

// Flush tries once to empty the prefix cache, or that of each flush URL. A refusal is a verdict, not an error.
func (c Client) Flush(ctx context.Context) (Flush, error) {
	if len(c.FlushURLs) == 0 {
		return c.flush(ctx, "")
	}
	all := Flush{Verdict: Confirmed}
	for _, address := range c.FlushURLs {
		engine, path := c.behind(address)
		one, err := engine.flush(ctx, path)
		// The URL may be the route's, or the engine's.
		if one.Verdict == Unsupported && path != "" {
			engine.Base += path
			one, err = engine.flush(ctx, "")
		}
		for _, r := range one.Replies {
			r.Request = strings.Replace(r.Request, " ", " "+engine.Base, 1)
			all.Replies = append(all.Replies, r)
		}
		if one.Verdict != Confirmed {
			all.Verdict = one.Verdict
		}
		if err != nil || !one.Accepted() {
			return all, err
		}
	}
	return all, nil
}

// flush posts to route, or without one does what the engine's dialect says.
func (c Client) flush(ctx context.Context, route string) (flush Flush, err error) {
	s := c.survey(ctx)
	if route != "" {
		var answer reply
		answer, err = s.ask(http.MethodPost, route)
		flush.Verdict, _ = radixVerdict(answer)
	} else if d, unknown := c.dialect(ctx); unknown != nil || d.flush == nil {
		flush.Verdict, err = Unsupported, unknown
	} else {
		flush.Verdict, err = d.flush(s)
	}
	if err != nil {
		return Flush{}, err
	}
	for _, r := range s.made {
		flush.Replies = append(flush.Replies, result.Reply{Request: r.request, Status: r.status, Body: c.excerpt(string(r.body))})
	}
	return flush, nil
}

func (s *survey) ask(method, route string) (reply, error) {
	answer, err := s.client.exchange(s.ctx, method, route, nil, slowTimeout)
	if errors.Is(err, errTimeout) {
		// llama.cpp refuses by making the call wait for a busy slot.
		answer.body, err = []byte("no answer within "+slowTimeout.String()), nil
	}
	s.made = append(s.made, answer)
	return answer, err
}

// byStatus judges a reply whose body says nothing definite.
func byStatus(answer reply) Verdict {
	kind := answer.header.Get("Content-Type")
	switch {
	case answer.absent(), answer.denied():
		return Unsupported
	case answer.status/100 != 2:
		return Refused
	// A web page or a stream comes from a handler that takes every route.
	case strings.HasPrefix(kind, "text/event-stream"), bytes.HasPrefix(bytes.TrimSpace(answer.body), []byte("<")):
		return Unsupported
	}
	return Unconfirmed
}

// stated reads {"success": true} or {"success": false}; both come with status 200.
func stated(answer reply) (verdict Verdict, definite bool) {
	var body struct {
		Success *bool `json:"success"`
	}
	switch {
	case !answer.decode(&body) || body.Success == nil:
		return byStatus(answer), false
	case *body.Success:
		return Confirmed, true
	}
	return Refused, true
}

// resetPrefixCache is vLLM's flush. Before 0.26 it answers an empty 200 whatever happened.
func resetPrefixCache(s *survey) (Verdict, error) {
	answer, err := s.ask(http.MethodPost, "/reset_prefix_cache")
	verdict, _ := stated(answer)
	return verdict, err
}

// flushRadixCache is SGLang's flush. Only its status counts, since some releases
// begin a refusal with "Cache flushed." too. The earliest take only GET, and always answer 200.
func flushRadixCache(s *survey) (Verdict, error) {
	answer, err := s.ask(http.MethodPost, "/flush_cache")
	if err == nil && answer.status == http.StatusMethodNotAllowed {
		answer, err = s.ask(http.MethodGet, "/flush_cache")
		return byStatus(answer), err
	}
	verdict, _ := radixVerdict(answer)
	return verdict, err
}

func radixVerdict(answer reply) (verdict Verdict, definite bool) {
	claimed := bytes.HasPrefix(answer.body, []byte("Cache flushed"))
	switch {
	case claimed && answer.ok():
		return Confirmed, true
	case claimed, bytes.HasPrefix(answer.body, []byte("Flush cache failed")):
		return Refused, true
	}
	return stated(answer)
}

// eraseSlots is llama.cpp's flush. It confirms the erasure of a slot that does
// not exist, so the number of slots has to come from elsewhere.
func eraseSlots(s *survey) (Verdict, error) {
	props, err := s.fetch("/props")
	if err != nil {
		return "", err
	}
	if props.unavailable() {
		s.made = append(s.made, props)
		return Refused, nil
	}
	slots := count(s.object("/props")["total_slots"])
	if slots == 0 {
		var list []struct{}
		s.get("/slots").decode(&list)
		slots = len(list)
	}
	if slots == 0 || slots > maxSlots {
		return Unsupported, nil
	}
	verdict := Confirmed
	for slot := range slots {
		answer, err := s.ask(http.MethodPost, fmt.Sprintf("/slots/%d?action=erase", slot))
		if status := byStatus(answer); err != nil || status != Unconfirmed {
			return status, err
		}
		var body map[string]any
		if !answer.decode(&body) || body["n_erased"] == nil {
			verdict = Unconfirmed
		}
	}
	return verdict, nil
}

// tryKnownRoutes offers an unrecognised server the two routes whose names can
// mean nothing but a flush, without a body, and stops at a definite answer.
func tryKnownRoutes(s *survey) (Verdict, error) {
	routes := []struct {
		path  string
		judge func(reply) (Verdict, bool)
	}{{"/reset_prefix_cache", stated}, {"/flush_cache", radixVerdict}}

	var verdicts []Verdict
	for _, route := range routes {
		answer, err := s.ask(http.MethodPost, route.path)
		verdict, definite := route.judge(answer)
		switch {
		case errors.Is(err, errUnreachable), err != nil && result.StateOf(err) != result.Failed:
			return "", err
		case definite:
			return verdict, nil
		case answer.status == 0: // it hung up, or never answered: not a route that it knows
			verdict = Unsupported
		}
		verdicts = append(verdicts, verdict)
	}
	switch first, second := verdicts[0], verdicts[1]; {
	case first == Unconfirmed || second == Unconfirmed:
		return Unconfirmed, nil
	// The same error from both is how it answers any route that it lacks.
	case first == second:
		return Unsupported, nil
	case first == Refused:
		s.made = s.made[:1]
	}
	return Refused, nil
}
