package api

import (
	"bytes"
	"strconv"
)

// These take several prompts in a request, and answer with a row for each.
var (
	// Embeddings is OpenAI's route for vectors.
	Embeddings = &API{
		Names: []string{"openai-embeddings"}, Path: "/v1/embeddings", Unit: "inputs", PromptFields: []string{"input"},
		beforePrompt: `"input":[`, afterPrompt: `]`, decode: decodeRows, work: rowsAsked,
	}
	// Rerank scores documents against a query, as Jina's and Cohere's routes do.
	Rerank = &API{
		Names: []string{"vllm-rerank"}, Path: "/v1/rerank", Unit: "documents", PromptFields: []string{"query", "documents"},
		beforePrompt: `"documents":[`, afterPrompt: `]`, decode: decodeRows, work: rowsAsked,
	}
)

// AppendQuery appends the name of a rerank's query. The query and a comma follow, and then OpenPrompt.
func AppendQuery(buf []byte) []byte { return append(buf, `"query":`...) }

func rowsAsked(body []byte) (w Work) {
	var d decoder
	d.json.Reset(bytes.NewBuffer(body), lenient...)
	best := 0
	for name := range d.members {
		switch string(name) {
		case "input", "documents":
			w.Rows = countPrompts(&d)
		case "top_n":
			best = d.count()
		}
	}
	if w.Units = float64(w.Rows); best > 0 {
		w.Rows = min(w.Rows, best)
	}
	return w
}

// countPrompts takes a string, or a list of token ids, for one.
func countPrompts(d *decoder) (n int) {
	if d.json.PeekKind() == '[' {
		for range d.elements {
			if d.value().Kind() != '0' {
				n++
			}
		}
	}
	return max(n, 1)
}

// decodeRows reads a reply whose vectors have been squeezed. SGLang's and TEI's rerank is a bare list.
func decodeRows(d *decoder) {
	d.event.usage.output = 0
	if d.json.PeekKind() == '[' {
		decodeRowList(d)
		return
	}
	for name := range d.members {
		switch string(name) {
		case "id":
			d.requestID()
		case "data", "results":
			decodeRowList(d)
		case "usage":
			u := &d.event.usage
			if decodeUsage(d); u.prompt == NoCount { // Jina gives only a total
				u.prompt = u.total
			}
			u.output, u.total = 0, NoCount
		case "error":
			d.failure()
		case "object", "type":
			d.event.failed = string(d.value()) == `"error"` || d.event.failed
		}
	}
}

// row is one result of a reply.
type row struct {
	index int
	// width is the length of its vector, where that is a list of numbers.
	width int
	holds bool // it has a vector or a score
}

func decodeRowList(d *decoder) {
	tokens, counted := 0, true
	for range d.elements {
		r, own := row{index: len(d.rows)}, NoCount
		for name := range d.members {
			switch string(name) {
			case "index":
				r.index = d.count()
			case "embedding":
				value := d.value()
				r.holds = filled(value) && !bytes.Contains(value, []byte("[null"))
				r.width, _ = strconv.Atoi(string(bytes.Trim(value, "[]"))) // base64 has none
			case "relevance_score", "score":
				r.holds = d.value().Kind() == '0'
			case "meta_info": // SGLang's rerank has no other count
				own = d.countOf("prompt_tokens")
			}
		}
		d.rows, tokens, counted = append(d.rows, r), tokens+own, counted && own != NoCount
	}
	if counted && len(d.rows) > 0 {
		d.event.usage.prompt = max(d.event.usage.prompt, tokens)
	}
}
