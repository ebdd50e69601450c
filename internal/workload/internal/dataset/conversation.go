package dataset

import (
	"cmp"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
)

const (
	unanswered = "no turn of the user has an answer"
	laterTurns = "only one question of a conversation is sent, without its later turns, which --turns all sends"
)

// addConversation takes the first turn of the user that the assistant answered, and the answer's length.
// Questions without an answer are used only in a file that holds no answer at all.
func (r *reader) addConversation(row record) error {
	list := row.raw(turnsColumn)
	if list == "" {
		list = cmp.Or(row.raw(messagesColumn), "[]")
	}
	var turns []members
	if err := json.Unmarshal([]byte(list), &turns, lenient()); err != nil {
		return errors.New(`the conversation is not a list of turns such as {"from": "human", "value": "..."}`)
	}
	isUser := func(turn members) bool { return roleOf(turn) == "user" }
	text := func(i int) string { return textOf(member(turns[i], "value", "content", "text")) }
	asked, output := -1, 0
	for i := 0; i < len(turns) && output == 0; i++ {
		if isUser(turns[i]) {
			asked = i
		} else if asked >= 0 && roleOf(turns[i]) == "assistant" && trim(text(i)) != "" && trim(text(asked)) != "" {
			output = estimate(len(text(i)))
		}
	}
	switch {
	case asked < 0:
		return r.skip("it holds no turn of the user")
	case output == 0 && r.answered:
		return r.skip(unanswered)
	case output == 0:
		asked = slices.IndexFunc(turns, isUser)
		r.count("sent as questions alone", unanswered)
	case !r.answered:
		r.dropUnanswered()
	}
	if slices.ContainsFunc(turns[asked+1:], isUser) {
		r.count("shortened", laterTurns)
	}
	if slices.ContainsFunc(turns[:asked], func(turn members) bool { return roleOf(turn) == "system" }) {
		r.count("shortened", "a conversation's system turn is not sent; a file of messages keeps it")
	}
	if slices.ContainsFunc(turns[:asked], func(turn members) bool { return !slices.Contains(chatRoles, roleOf(turn)) }) {
		r.count("shortened", "a turn before the question that is sent has no known role, such as human or gpt")
	}
	return r.addText(text(asked), output, nil)
}

// dropUnanswered leaves out the rows above the first that has an answer.
func (r *reader) dropUnanswered() {
	f := r.file
	r.answered, f.dropped, f.Skipped, f.Rows = true, f.Rows, f.Skipped+f.Rows, 0
	r.tallies = slices.DeleteFunc(r.tallies, func(t *tally) bool { return t.action == "shortened" })
	for _, t := range r.tallies {
		if t.reason == unanswered {
			t.action = "skipped"
		}
	}
}
