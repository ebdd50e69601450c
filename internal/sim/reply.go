package sim

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"
)

// replyWords are each one token, and need no escaping.
var replyWords = [...]string{" the", " sea", " was", " low", " and", " the", " old", " tug", " ran", " out", " to", " it"}

// reply writes one answer in its dialect's shape. Events are appended by
// hand, because one is written for every token.
type reply struct {
	request
	server  *Server
	w       http.ResponseWriter
	number  int64
	chunked bool
	typed   typedAPI // nil for completions and chat

	head    string // an event up to its choices
	pending []byte
	opened  bool
	sent    int // tokens
	cached  int
}

func newReply(s *Server, w http.ResponseWriter, r request) *reply {
	out := &reply{request: r, server: s, w: w, number: s.requests.Add(1)}
	kind := "text_completion"
	if r.chat && r.stream {
		kind = "chat.completion.chunk"
	} else if r.chat {
		kind = "chat.completion"
	}
	out.head = out.headFor(kind)
	return out
}

func (r *reply) headFor(kind string) string {
	id := "cmpl-" + strconv.FormatInt(r.number, 10)
	if r.server.dialect.blankFinish {
		id = ""
	}
	return fmt.Sprintf(`{"id":%q,"object":%q,"created":%d,"model":%s,"choices":[`, id, kind, time.Now().Unix(), encode(r.model))
}

// open sends whatever the dialect sends before the first token.
func (r *reply) open() {
	d := &r.server.dialect
	if !r.stream || d.lateHeaders {
		return
	}
	r.startStream()
	if d.prefillComment {
		r.pending = fmt.Appendf(r.pending, ": keepalive 0/%d\n\n", len(r.prompt))
	}
	if r.chat && r.typed == nil && d.role == roleAtOnce {
		r.roleEvent()
	}
}

func (r *reply) startStream() {
	if !r.opened {
		r.opened = true
		r.w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		r.w.WriteHeader(http.StatusOK)
	}
}

// advance adds one event for each token up to the given count.
func (r *reply) advance(generated int) {
	if !r.stream {
		r.sent = generated
		return
	}
	d := &r.server.dialect
	r.startStream()
	if r.typed != nil {
		for r.sent < generated {
			r.advanceTyped()
		}
		return
	}
	if r.sent == 0 && r.chat && d.role == roleWithFirstToken {
		r.roleEvent()
	}
	for r.sent < generated {
		word := replyWords[r.sent%len(replyWords)]
		r.sent++
		r.textEvent(word, r.sent == r.output && !d.finishApart)
	}
}

func (r *reply) roleEvent() {
	r.put("data: ", r.head, `{"index":0,"delta":`, r.server.dialect.roleDelta, `,"finish_reason":null}]}`, "\n\n")
}

func (r *reply) textEvent(text string, final bool) {
	d := &r.server.dialect
	r.put("data: ", r.head, `{"index":0,`)
	switch {
	case !r.chat:
		r.put(`"text":"`, text, `"`)
	case text != "" && r.kindOf(r.sent-1) != textToken:
		r.putChatDelta(r.sent - 1)
	case d.role == roleOnEveryDelta:
		r.put(`"delta":{"role":"assistant","content":"`, text, `"}`)
	case text == "":
		r.put(`"delta":{}`)
	default:
		r.put(`"delta":{"content":"`, text, `"}`)
	}
	switch {
	case final:
		r.put(`,"finish_reason":"`, r.finish, `"}]`)
	case d.blankFinish && !r.chat:
		r.put(`,"finish_reason":""}]`)
	default:
		r.put(`,"finish_reason":null}]`)
	}
	if r.continuousUsage || (final && r.usageWithFinish) {
		r.putUsage()
	}
	r.put("}\n\n")
}

func (r *reply) putUsage() {
	d := &r.server.dialect
	prompt := len(r.prompt)
	r.pending = fmt.Appendf(r.pending, `,"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d`, prompt, r.sent, prompt+r.sent)
	if r.thinking > 0 {
		r.pending = fmt.Appendf(r.pending, `,"completion_tokens_details":{"reasoning_tokens":%d}`, min(r.thinking, r.sent))
	}
	if d.cachedTokens {
		r.pending = fmt.Appendf(r.pending, `,"prompt_tokens_details":{"cached_tokens":%d}`, r.cached)
	}
	r.put("}")
	if d.timings {
		r.pending = fmt.Appendf(r.pending, `,"timings":{"cache_n":%d,"prompt_n":%d,"predicted_n":%d}`, r.cached, prompt-r.cached, r.sent)
	}
}

// end completes a reply whose tokens have all come.
func (r *reply) end() {
	if !r.stream {
		r.whole()
		return
	}
	if r.typed != nil {
		r.typed.end(r)
		r.closeStream(false)
		return
	}
	d := &r.server.dialect
	if d.finishApart {
		r.textEvent("", true)
	}
	if r.usageApart {
		if d.chatUsageObject {
			r.head = r.headFor("chat.completion")
		}
		r.put("data: ", r.head, "]")
		r.putUsage()
		r.put("}\n\n")
	}
	r.closeStream(!d.noDone)
}

// whole writes the answer to a request that did not ask for a stream.
func (r *reply) whole() {
	if r.typed != nil {
		writeJSON(r.w, http.StatusOK, r.typed.whole(r))
		return
	}
	if r.put(r.head, `{"index":0,`); r.chat {
		r.putChatMessage()
	} else {
		r.put(`"text":`, r.all(textToken))
	}
	r.put(`,"finish_reason":"`, r.finish, `"}]`)
	r.putUsage()
	r.put("}")
	r.w.Header().Set("Content-Type", "application/json")
	_, _ = r.w.Write(r.pending) // a client that has gone needs no answer
}

// fail ends the reply with an error: in the stream, unless the status can still say it.
func (r *reply) fail(cause *refusal) {
	d := &r.server.dialect
	if !r.stream || (d.lateHeaders && !r.opened) {
		r.server.refuse(r.w, cause)
		return
	}
	r.startStream()
	if r.typed != nil {
		r.typed.fail(r, cause)
	} else if d.streamError != nil {
		r.put("data: ", string(encode(d.streamError(cause))), "\n\n")
	}
	r.closeStream(d.doneAfterError && r.typed == nil)
}

func (r *reply) closeStream(done bool) {
	if done {
		r.put("data: [DONE]\n\n")
	}
	if r.flush() != nil || !r.server.dialect.dropsAfterStream {
		return
	}
	// net/http announces every close that it makes, so this one is made by hand.
	if conn, _, err := http.NewResponseController(r.w).Hijack(); err == nil {
		if r.chunked {
			_, _ = io.WriteString(conn, "0\r\n\r\n") // the connection is being closed either way
		}
		conn.Close()
	}
}

func (r *reply) put(parts ...string) {
	for _, part := range parts {
		r.pending = append(r.pending, part...)
	}
}

// flush sends what is pending in one write.
func (r *reply) flush() error {
	if !r.opened {
		return nil
	}
	_, err := r.w.Write(r.pending)
	r.pending = r.pending[:0]
	if err != nil {
		return err
	}
	return http.NewResponseController(r.w).Flush()
}
