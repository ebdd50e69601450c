package dataset

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxTurns bounds one session.
const MaxTurns = 10_000

// Session is a conversation, or a trace's requests that wait for each other. Each turn is a row of the file.
type Session struct {
	// At is its arrival, where the file has times.
	At time.Duration
	// System is the row of its system messages, if HasSystem.
	System    int
	HasSystem bool
	Turns     []Turn
}

// Turn is one request of a session. In a conversation its row holds the messages that it adds.
type Turn struct {
	Row int
	// After names the earlier turns that it waits for, counted from 1.
	After []int
	Think time.Duration
	// Scripted says that the file's own reply, which calls tools, opens the next turn in place of the engine's.
	Scripted bool
}

func (r *reader) keep(s Session) error {
	if len(s.Turns) > MaxTurns {
		return fmt.Errorf("a session has %d turns, and the limit is %d", len(s.Turns), MaxTurns)
	}
	r.file.Sessions = append(r.file.Sessions, s)
	return nil
}

// named returns the value of a key that only sessions read, or "".
func (r record) named(key string) string {
	at := slices.Index(r.names, key)
	if at < 0 || at >= len(r.values) || isEmpty(r.values[at]) {
		return ""
	}
	r.used[at] = true
	return r.values[at]
}

// addSession takes a conversation when --turns asks for sessions.
func (r *reader) addSession(row record) error {
	messages, err := messagesOf(row)
	if err != nil {
		return err
	}
	output, err := row.outputLength()
	if err != nil {
		return err
	}
	fields := members{}
	for _, name := range []string{"tools", "tool_choice"} {
		// Some sets hold the list of tools as a string of JSON.
		if value := jsontext.Value(row.named(name)); name == "tools" && value.Kind() == '"' {
			if list := jsontext.Value(unquote(string(value))); list.IsValid() && bytes.Contains(list, []byte(`"function"`)) {
				fields[name] = list
			}
		} else if len(value) > 0 {
			fields[name] = value
		}
	}
	return r.addTurns(messages, output, fields)
}

var errNoSessions = errors.New("the file holds single requests and no conversations, so --turns does not apply; drop it")

// messagesOf gives any layout of a conversation as chat messages.
func messagesOf(row record) (messages []members, err error) {
	message := func(role string, content []byte) members { return members{"role": quote(role), "content": content} }
	list := cmp.Or(row.raw(turnsColumn), row.raw(messagesColumn))
	switch {
	case list != "":
		if json.Unmarshal([]byte(list), &messages, lenient()) != nil {
			return nil, errors.New(`the conversation is not a list of turns such as {"role": "user", "content": "..."}`)
		}
		for i, turn := range messages {
			if messages[i] = message(roleOf(turn), quote(textOf(member(turn, "value", "content", "text")))); turn["role"] != nil && !row.has(turnsColumn) {
				turn["role"], messages[i] = messages[i]["role"], turn
			}
		}
	case row.has(questionsColumn):
		questions, err := row.questions()
		if err != nil {
			return nil, err
		}
		for _, question := range questions {
			messages = append(messages, message("user", quote(question)), message("assistant", quote("")))
		}
	case row.has(promptColumn) || row.has(instructionColumn):
		return nil, errNoSessions
	}
	if system := row.json(systemColumn); trim(textOf(system)) != "" && len(messages) > 0 && roleOf(messages[0]) != "system" {
		messages = slices.Insert(messages, 0, message("system", system))
	}
	return messages, nil
}

// addTurns makes a turn of each run of messages that the assistant answers, and of any that ends the conversation.
func (r *reader) addTurns(messages []members, output int, fields members) error {
	is := func(roles ...string) func(members) bool {
		return func(m members) bool { return slices.Contains(roles, roleOf(m)) }
	}
	isSystem, isReply := is("system", "developer"), is("assistant")
	first := slices.IndexFunc(messages, is("user"))
	switch {
	case first < 0:
		return r.skip("it holds no turn of the user")
	case trim(textOf(messages[first]["content"])) == "":
		return r.skip("the prompt is empty")
	case slices.ContainsFunc(messages, func(m members) bool { return !is(chatRoles...)(m) }):
		return r.skip("a role is none of system, developer, user, assistant and tool")
	}
	system := slices.DeleteFunc(slices.Clone(messages[:first]), func(m members) bool { return !isSystem(m) || trim(textOf(m["content"])) == "" })
	if slices.ContainsFunc(messages[:first], isReply) {
		r.count("shortened", "what the assistant says before the user's first turn is not sent")
	}
	s := Session{System: r.file.Rows, HasSystem: len(system) > 0}
	if s.HasSystem {
		if err := r.addRun(system, 0, nil); err != nil {
			return err
		}
	}
	for from, at := first, first+1; from < len(messages); at++ {
		if at < len(messages) && !isReply(messages[at]) {
			continue
		}
		turn, length, next := Turn{Row: r.file.Rows}, output, at
		for ; next < len(messages) && isReply(messages[next]); next++ {
			calls := callBytes(messages[next])
			if turn.Scripted = turn.Scripted || calls > 0; output == 0 {
				length += estimate(len(textOf(messages[next]["content"])) + calls)
			}
		}
		if err := r.addRun(messages[from:at], min(length, MaxTokens), fields); err != nil {
			return err
		}
		if len(s.Turns) > 0 {
			turn.After = []int{len(s.Turns)}
		}
		s.Turns = append(s.Turns, turn)
		if from, fields = at, nil; !turn.Scripted || next == len(messages) {
			from = next
		}
		at = next
	}
	return r.keep(s)
}

// callBytes is the size of a message's calls of tools, however the file was indented.
func callBytes(message members) int {
	calls := member(message, "tool_calls", "function_call").Clone()
	if calls.Compact(lenient()) != nil || isEmpty(string(calls)) {
		return 0
	}
	return len(calls)
}

// addRun spools messages with commas between them. A salt goes where the text of the first begins.
func (r *reader) addRun(messages []members, output int, fields members) error {
	text, head, size, err := joinMessages(messages)
	if err != nil {
		return err
	}
	for _, message := range messages {
		size += callBytes(message)
	}
	return r.addPrompt(Row{Kind: MessagesPrompt, Input: estimate(size), Output: output}, text, head, fields)
}
