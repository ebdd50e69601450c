package sim

// tokenKind is what a generated token belongs to. A reply reasons first, and then has either text or a tool call.
type tokenKind int

const (
	noToken tokenKind = iota
	thoughtToken
	textToken
	argumentToken
)

// kindOf is that of the reply's token i, from 0.
func (r *request) kindOf(i int) tokenKind {
	switch {
	case i < 0 || i >= r.output:
		return noToken
	case i < r.thinking:
		return thoughtToken
	case r.tool != "":
		return argumentToken
	}
	return textToken
}

// piece is token i as the inside of a JSON string. A call's arguments add up to an object.
func (r *request) piece(i int) string {
	word := replyWords[i%len(replyWords)]
	if r.kindOf(i) != argumentToken {
		return word
	}
	if i == r.thinking {
		word = `{\"text\":\"` + word
	}
	if i == r.output-1 {
		word += `\"}`
	}
	return word
}

// all is the tokens of one kind as a JSON string.
func (r *request) all(kind tokenKind) string {
	text := []byte{'"'}
	for i := range r.output {
		if r.kindOf(i) == kind {
			text = append(text, r.piece(i)...)
		}
	}
	return string(append(text, '"'))
}

// kinds lists those that the reply has, in order.
func (r *request) kinds() []tokenKind {
	first, last := r.kindOf(0), r.kindOf(r.output-1)
	if first == last {
		return []tokenKind{first}
	}
	return []tokenKind{first, last}
}

func (r *request) callsTool() bool { return r.kindOf(r.output-1) == argumentToken }

// firstTool names the tool that a request offers first, in any API's shape, or is "".
func (b *body) firstTool() string {
	var tools []struct {
		Name     string `json:"name"`
		Function struct {
			Name string `json:"name"`
		} `json:"function"`
	}
	if !b.get("tools", &tools) || len(tools) == 0 || string(b.fields["tool_choice"]) == `"none"` {
		return ""
	}
	return tools[0].Name + tools[0].Function.Name
}

// putChatDelta appends the delta of token i, where that is not plain text.
func (r *reply) putChatDelta(i int) {
	switch {
	case r.kindOf(i) == thoughtToken:
		r.put(`"delta":{"`, r.server.dialect.reasoningField(), `":"`, r.piece(i), `"}`)
	case i == r.thinking:
		r.put(`"delta":{"tool_calls":[{"index":0,"id":"call_1","type":"function","function":{"name":`, string(encode(r.tool)), `,"arguments":"`, r.piece(i), `"}}]}`)
	default:
		r.put(`"delta":{"tool_calls":[{"index":0,"function":{"arguments":"`, r.piece(i), `"}}]}`)
	}
}

// putChatMessage appends the whole of a chat's answer.
func (r *reply) putChatMessage() {
	r.put(`"message":{"role":"assistant","content":`, r.all(textToken))
	if r.thinking > 0 {
		r.put(`,"`, r.server.dialect.reasoningField(), `":`, r.all(thoughtToken))
	}
	if r.callsTool() {
		r.put(`,"tool_calls":[{"id":"call_1","type":"function","function":{"name":`, string(encode(r.tool)), `,"arguments":`, r.all(argumentToken), `}}]`)
	}
	r.put("}")
}

func (d *dialect) reasoningField() string {
	if d.shortReasoning {
		return "reasoning"
	}
	return "reasoning_content"
}
