package dataset

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// maxFields bounds the different body fields that one file may bring.
const maxFields = 256

type members = map[string]jsontext.Value

func estimate(bytes int) int { return min(MaxTokens, (bytes+BytesPerToken-1)/BytesPerToken) }

func quote(text string) []byte {
	// The only error is for invalid UTF-8, which is replaced all the same.
	quoted, _ := jsontext.AppendQuote(nil, text)
	return quoted
}

func (r *reader) addText(text string, output int, fields members) error {
	if trim(text) == "" {
		return r.skip("the prompt is empty")
	}
	return r.addPrompt(Row{Kind: TextPrompt, Input: estimate(len(text)), Output: output}, quote(text), 1, fields)
}

// addPrompt spools a prompt's JSON value, in which its text begins at head.
func (r *reader) addPrompt(row Row, value []byte, head int, fields members) error {
	f := r.file
	f.HasMessages, f.HasIDs = f.HasMessages || row.Kind == MessagesPrompt, f.HasIDs || row.Kind == IDsPrompt
	for name := range fields {
		if at, found := slices.BinarySearch(f.Fields, name); !found {
			if f.Fields = slices.Insert(f.Fields, at, name); len(f.Fields) > maxFields {
				return fmt.Errorf("the rows so far bring more than %d different body fields", maxFields)
			}
		}
	}
	var encoded []byte
	if len(fields) > 0 {
		encoded, _ = json.Marshal(fields, lenient()) // they were parsed from JSON
	}
	return f.add(row, stamp{}, bytes.Join([][]byte{value[:head], value[head:], encoded}, []byte{0}))
}

// member returns the first of the named members, in any letter case.
func member(object members, names ...string) jsontext.Value {
	for _, name := range names {
		for _, spelling := range []string{name, strings.ToUpper(name[:1]) + name[1:], strings.ToUpper(name)} {
			if value, found := object[spelling]; found && value.Kind() != 'n' {
				return value
			}
		}
	}
	return nil
}

var chatRoles = []string{"system", "developer", "user", "assistant", "tool"}

func roleOf(turn members) string {
	switch role := simplify(string(member(turn, "from", "role"))); role {
	case "human":
		return "user"
	case "gpt", "chatgpt", "bard", "bing", "model", "bot":
		return "assistant"
	default:
		return role
	}
}

// textOf returns the text of a message's content, which is a string or a list of parts.
func textOf(content jsontext.Value) string {
	if content.Kind() == '"' {
		return unquote(string(content))
	}
	var parts []struct {
		Text string `json:"text"`
	}
	if json.Unmarshal(content, &parts, lenient()) != nil {
		return ""
	}
	var text strings.Builder
	for _, part := range parts {
		text.WriteString(part.Text)
	}
	return text.String()
}

// addBatch takes a row's body. Its url only tells what kind of request it is: no host is ever taken from it.
func (r *reader) addBatch(row record) error {
	if route, _, _ := strings.Cut(row.text(urlColumn), "?"); route != "" && !strings.HasSuffix(strings.TrimRight(route, "/"), "completions") {
		return r.skip("its url is not that of completions or chat completions")
	}
	var body members
	if err := json.Unmarshal(row.json(bodyColumn), &body, lenient()); err != nil {
		return errors.New("body is not a JSON object")
	}
	output := 0
	if limit := member(body, "max_completion_tokens", "max_tokens"); limit != nil {
		var err error
		if output, err = parseCount(unquote(string(limit)), false); err != nil || output == 0 {
			return fmt.Errorf("the body's output length is %s; it must be from 1 to %d", excerpt(string(limit)), MaxTokens)
		}
	}
	prompt, messages := member(body, "prompt"), member(body, "messages")
	if prompt == nil && messages == nil {
		return errors.New("body has neither prompt nor messages")
	}
	for name, value := range body {
		switch strings.ToLower(name) {
		case "prompt", "messages", "max_tokens", "max_completion_tokens", "model", "stream", "stream_options":
			delete(body, name)
		case "n":
			if string(value) != "1" && value.Kind() != 'n' {
				return r.skip("it asks for several choices, whose tokens cannot be timed as one stream")
			}
		}
	}
	return r.addRequest(prompt, messages, output, body)
}

func (r *reader) addRequest(prompt, messages jsontext.Value, output int, fields members) error {
	if len(messages) > 0 {
		return r.addMessages(messages, output, fields)
	}
	if text, isText := promptText(prompt); isText {
		return r.addText(text, output, fields)
	}
	var ids []uint32
	if json.Unmarshal(prompt, &ids) != nil {
		return fmt.Errorf("the prompt is %s; it must be one string, or one list of token ids", excerpt(string(prompt)))
	}
	value, _ := json.Marshal(ids) // numbers cannot fail
	return r.addPrompt(Row{Kind: IDsPrompt, Input: len(ids), Output: output}, value, 1, fields)
}

// promptText takes a string, or a list of at most one.
func promptText(prompt jsontext.Value) (text string, isText bool) {
	if len(prompt) == 0 || prompt.Kind() == '"' {
		return unquote(string(prompt)), true
	}
	var texts []string
	err := json.Unmarshal(prompt, &texts, lenient())
	return strings.Join(texts, ""), err == nil && len(texts) <= 1
}

// addMessages sends a chat as it is, less any answer at its end, whose length stands in for a missing output length.
func (r *reader) addMessages(value jsontext.Value, output int, fields members) error {
	var messages []members
	if err := json.Unmarshal(value, &messages, lenient()); err != nil {
		return errors.New("messages is not a list of objects such as {\"role\": \"user\", \"content\": \"...\"}")
	}
	for len(messages) > 0 && roleOf(messages[len(messages)-1]) == "assistant" && fields["continue_final_message"] == nil {
		output = cmp.Or(output, estimate(len(textOf(messages[len(messages)-1]["content"]))))
		messages = messages[:len(messages)-1]
		r.count("shortened", "the assistant's last message is the answer, so it is not sent")
	}
	for i, message := range messages {
		if message["role"].Kind() != '"' {
			return fmt.Errorf("message %d has no \"role\"", i+1)
		}
		if role := roleOf(message); slices.Contains(chatRoles, role) {
			message["role"] = quote(role)
		}
	}
	text, head, size, err := joinMessages(messages)
	if err != nil {
		return err
	} else if size == 0 || head == 0 {
		return r.skip("its messages hold no text")
	}
	return r.addPrompt(Row{Kind: MessagesPrompt, Input: estimate(size), Output: output}, fmt.Appendf(nil, "[%s]", text), 1+head, fields)
}

// joinMessages puts commas between messages. Their first text begins at head, and all their text has size bytes.
func joinMessages(messages []members) (joined []byte, head, size int, _ error) {
	for _, message := range messages {
		encoded, err := json.Marshal(message, json.Deterministic(true), jsontext.ReorderRawObjects(true), lenient())
		if err != nil {
			return nil, 0, 0, err
		}
		if at := textStart(encoded); head == 0 && at > 0 {
			head = len(joined) + at
		}
		joined, size = append(append(joined, encoded...), ','), size+len(textOf(message["content"]))
	}
	return bytes.TrimSuffix(joined, []byte{','}), head, size, nil
}

// textStart returns the offset at which a message's first text begins, or 0 if it has none.
func textStart(message []byte) int {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(message), lenient())
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return 0
		}
		if token.Kind() != '"' || decoder.PeekKind() != '"' {
			continue
		}
		depth, at := decoder.StackDepth(), string(decoder.StackPointer())
		_, length := decoder.StackIndex(depth)
		if length%2 == 1 && (at == "/content" || depth == 3 && strings.HasPrefix(at, "/content/") && strings.HasSuffix(at, "/text")) {
			return int(decoder.InputOffset()) + len(`:"`)
		}
	}
}
