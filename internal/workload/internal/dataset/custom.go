package dataset

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// addCustom takes a row that holds messages, a prompt, an instruction or a list of questions.
func (r *reader) addCustom(row record) error {
	output, err := row.outputLength()
	if err != nil {
		return err
	}
	if row.text(timeColumn) != "" {
		r.count("read without their times", "only a trace of lengths is replayed in time")
	}
	if messages := row.json(messagesColumn); len(messages) > 0 {
		return r.addChat(row, messages, output)
	}
	var prompt jsontext.Value
	switch {
	case r.takesInstruction(row):
		text, context := row.text(instructionColumn), row.text(contextColumn)
		if prompt = quote(text); text != "" && context != "" {
			prompt = quote(text + "\n\n" + context)
		}
		if output == 0 && row.peek(answerColumn).Kind() == '"' {
			output = estimate(len(row.text(answerColumn)))
		}
	case row.has(promptColumn) || !row.has(questionsColumn):
		prompt = row.json(promptColumn)
	default:
		turns, err := row.questions()
		if err != nil {
			return err
		}
		if prompt = quote(append(turns, "")[0]); len(turns) > 1 {
			r.count("shortened", laterTurns)
		}
	}
	if text, isText := promptText(prompt); isText && trim(text) != "" && r.takesSystem(row) {
		return r.addMessages(slices.Concat(systemMessage(row), []byte(`,{"role":"user","content":`), quote(text), []byte("}]")), output, nil)
	}
	return r.addRequest(prompt, nil, output, nil)
}

func (r record) questions() (all []string, _ error) {
	if json.Unmarshal([]byte(cmp.Or(r.raw(questionsColumn), "[]")), &all, lenient()) != nil {
		return nil, fmt.Errorf("%s must be a list of the user's questions; turns with roles go under messages", r.name(questionsColumn))
	}
	return all, nil
}

func (r *reader) addChat(row record, messages jsontext.Value, output int) error {
	fields := members{}
	for i, name := range row.names {
		if (name == "tools" || name == "tool_choice") && row.values[i] != "null" {
			fields[name], row.used[i] = jsontext.Value(row.values[i]), true
		}
	}
	// A chat that has a system message of its own keeps it, and an empty one has nothing to put it before.
	var turns []members
	if row.has(systemColumn) && json.Unmarshal(messages, &turns, lenient()) == nil && len(turns) > 0 && roleOf(turns[0]) != "system" && r.takesSystem(row) {
		messages = slices.Concat(systemMessage(row), []byte(","), messages[1:])
	}
	return r.addMessages(messages, output, fields)
}

// takesInstruction also holds for Alpaca's "text", which is the instruction with its answer filled in.
func (r *reader) takesInstruction(row record) bool {
	instruction := trim(textOf(row.peek(instructionColumn)))
	if !row.has(promptColumn) {
		return row.has(instructionColumn)
	}
	return instruction != "" && row.has(answerColumn) && simplify(row.name(promptColumn)) == "text" &&
		strings.Contains(textOf(row.peek(promptColumn)), instruction) && r.corrects("text is sent, which holds the answer too")
}

func (r *reader) takesSystem(row record) bool {
	return trim(textOf(row.peek(systemColumn))) != "" && r.corrects("the system prompt is left out")
}

// systemMessage opens a list of messages.
func systemMessage(row record) []byte {
	return slices.Concat([]byte(`[{"role":"system","content":`), row.json(systemColumn), []byte("}"))
}
