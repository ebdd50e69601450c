package dataset

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
)

// column is what a CSV column or a JSON key means.
type column int

const (
	unknownColumn column = iota
	timeColumn
	inputColumn
	outputColumn
	blocksColumn
	modelColumn
	promptColumn
	systemColumn
	instructionColumn
	contextColumn
	answerColumn
	// Only JSON has these.
	messagesColumn
	turnsColumn
	questionsColumn
	bodyColumn
	urlColumn
	mediaColumn
	columnCount
)

// columnNames are in the form that simplify gives. Of two in one file, the earlier wins.
var columnNames = [columnCount][]string{
	timeColumn: {
		"timestamp", "timestampms", "timestamps", "arrivaltime", "arrivedat", "arrival", "time", "timems", "times", "datetime", "ts",
	},
	inputColumn: {
		"contexttokens", "requesttokens", "inputlength", "inputtokens", "prompttokens", "inputlen", "promptlen", "numprefilltokens",
	},
	outputColumn: {
		"generatedtokens", "responsetokens", "outputtokens", "outputlength", "completiontokens", "outputlen",
		"numdecodetokens", "maxtokens", "maxcompletiontokens",
	},
	blocksColumn:      {"hashids"},
	modelColumn:       {"model"},
	promptColumn:      {"prompt", "text"},
	systemColumn:      {"system", "systemprompt"},
	instructionColumn: {"instruction", "question", "problem"},
	contextColumn:     {"input", "context"},
	answerColumn:      {"output", "response", "solution", "answer"},
	questionsColumn:   {"turns"},
	messagesColumn:    {"messages"},
	turnsColumn:       {"conversations", "conversation"},
	bodyColumn:        {"body"},
	urlColumn:         {"url"},
	mediaColumn:       {"image", "images", "video", "audio"},
}

// simplify makes "Request tokens", "request_tokens" and "RequestTokens" one name.
func simplify(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

type meaning struct {
	column column
	rank   int
}

// vocabulary maps simplified names to their meanings.
type vocabulary map[string]meaning

func newVocabulary(own map[string]string) (vocabulary, error) {
	v := vocabulary{}
	for c, names := range columnNames {
		for rank, name := range names {
			v[name] = meaning{column(c), rank}
		}
	}
	roles := map[string]column{"time": timeColumn, "input": inputColumn, "output": outputColumn, "blocks": blocksColumn}
	for _, role := range slices.Sorted(maps.Keys(own)) {
		if roles[role] == unknownColumn || simplify(own[role]) == "" {
			return nil, fmt.Errorf("cannot take column %q for %q; give time, input, output or blocks a name", own[role], role)
		}
		maps.DeleteFunc(v, func(_ string, m meaning) bool { return m.column == roles[role] })
		v[simplify(own[role])] = meaning{column: roles[role]}
	}
	return v, nil
}

// header says where each column is among a row's cells.
type header struct {
	names []string
	// places holds a cell's index plus 1, or 0 for a column that is absent.
	places [columnCount]int
	// used marks the names whose values were read from the row in hand.
	used []bool
	// doubled is a name that occurs twice, if there is one.
	doubled string
	// delimiter is 0 for the keys of a JSON object.
	delimiter rune
}

func (v vocabulary) header(names []string, delimiter rune) *header {
	h := &header{names: names, used: make([]bool, len(names)), delimiter: delimiter}
	var ranks [columnCount]int
	for i, name := range names {
		m, known := v[simplify(name)]
		switch {
		case !known, h.isTable() && m.column >= messagesColumn:
		case h.places[m.column] == 0 || m.rank < ranks[m.column]:
			h.places[m.column], ranks[m.column] = i+1, m.rank
		case m.rank == ranks[m.column] && (m.column < systemColumn || m.column > answerColumn):
			h.doubled = name
		}
	}
	return h
}

func (h *header) isTable() bool { return h.delimiter != 0 }

func (h *header) has(c column) bool { return h.places[c] != 0 }

func (h *header) name(c column) string { return trim(h.names[h.places[c]-1]) }

// isTrace holds with two of a trace's three columns, so that the third can be asked for by name.
func (h *header) isTrace() bool {
	if h.has(inputColumn) && h.has(timeColumn) {
		return true
	}
	return !h.has(promptColumn) && h.has(outputColumn) && (h.has(timeColumn) || h.has(inputColumn))
}

func (h *header) check(layout string, timeOptional bool) error {
	if h.doubled != "" {
		return fmt.Errorf("%s is named twice; remove one", excerpt(h.doubled))
	}
	if layout != Trace {
		return nil
	}
	for c, usual := range []string{
		timeColumn:   "the time (timestamp)",
		inputColumn:  "the prompt's length (ContextTokens, Request tokens or input_length)",
		outputColumn: "the output's length (GeneratedTokens, Response tokens or output_length)",
	} {
		if usual != "" && !h.has(column(c)) && (column(c) != timeColumn || !timeOptional) {
			return fmt.Errorf("a trace needs %s, but found only %s; see --trace-columns", usual, excerpt(strings.Join(h.names, ", ")))
		}
	}
	return nil
}

// record is a row: a table's cells, or the raw values of a JSON object.
type record struct {
	*header
	values []string
}

// raw returns a column's value as the file has it, or "" if it has none.
func (r record) raw(c column) string {
	at := r.places[c] - 1
	if at < 0 || at >= len(r.values) || r.values[at] == "null" && !r.isTable() {
		return ""
	}
	r.used[at] = true
	return r.values[at]
}

// peek is json for a value that may yet go unused.
func (r record) peek(c column) jsontext.Value {
	if at := r.places[c] - 1; at >= 0 && !r.used[at] {
		defer func() { r.used[at] = false }()
	}
	return r.json(c)
}

// text returns a column's value without quotes or space around it.
func (r record) text(c column) string {
	if r.isTable() {
		return r.raw(c)
	}
	return trim(unquote(r.raw(c)))
}

// json returns a column's value as JSON.
func (r record) json(c column) jsontext.Value {
	if r.isTable() && r.raw(c) != "" {
		return quote(r.raw(c))
	}
	return jsontext.Value(r.raw(c))
}
