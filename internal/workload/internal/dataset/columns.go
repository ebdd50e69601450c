package dataset

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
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
	messagesColumn
	turnsColumn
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
	blocksColumn:   {"hashids"},
	modelColumn:    {"model"},
	promptColumn:   {"prompt", "text"},
	messagesColumn: {"messages"},
	turnsColumn:    {"conversations", "conversation"},
	bodyColumn:     {"body"},
	urlColumn:      {"url"},
	mediaColumn:    {"image", "images", "video", "audio"},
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
	// doubled is a name that occurs twice, if there is one.
	doubled   string
	delimiter rune
}

func (v vocabulary) header(names []string) header {
	h := header{names: names}
	var ranks [columnCount]int
	for i, name := range names {
		m, known := v[simplify(name)]
		switch {
		case !known:
		case h.places[m.column] == 0 || m.rank < ranks[m.column]:
			h.places[m.column], ranks[m.column] = i+1, m.rank
		case m.rank == ranks[m.column]:
			h.doubled = name
		}
	}
	return h
}

func (h *header) has(c column) bool { return h.places[c] != 0 }

func (h *header) name(c column) string { return trim(h.names[h.places[c]-1]) }

// isTrace holds with two of a trace's three columns, so that the third can be asked for by name.
func (h *header) isTrace() bool {
	if h.has(inputColumn) && h.has(timeColumn) {
		return true
	}
	return !h.has(promptColumn) && h.has(outputColumn) && (h.has(timeColumn) || h.has(inputColumn))
}

func (h *header) check() error {
	if h.doubled != "" {
		return fmt.Errorf("%s is named twice; remove one", excerpt(h.doubled))
	}
	if !h.isTrace() {
		return nil
	}
	for c, usual := range []string{
		timeColumn:   "the time (timestamp)",
		inputColumn:  "the prompt's length (ContextTokens, Request tokens or input_length)",
		outputColumn: "the output's length (GeneratedTokens, Response tokens or output_length)",
	} {
		if usual != "" && !h.has(column(c)) {
			return fmt.Errorf("a trace needs %s, but found only %s; see --trace-columns", usual, excerpt(strings.Join(h.names, ", ")))
		}
	}
	return nil
}
