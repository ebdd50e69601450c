package sim

import (
	"encoding/base64"
	"encoding/binary"
	"io"
	"math"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	defaultDimensions = 384
	maxDimensions     = 8192
	maxRows           = 2048
	// transcriptTokensPerSecond is about the pace of speech.
	transcriptTokensPerSecond = 3
)

// otherRoutes are those beyond completions and chat.
func otherRoutes() map[string]handler {
	return map[string]handler{
		"POST /v1/responses":            completing(true, responsesAPI{}),
		"POST /v1/messages":             completing(true, messagesAPI{}),
		"POST /v1/embeddings":           withBody((*Server).embed),
		"POST /v1/rerank":               withBody((*Server).rerank),
		"POST /v1/audio/transcriptions": refusable((*Server).transcribe),
	}
}

// run gives the engine each prompt as a request of its own, as the real ones do, and waits for all. It returns their tokens.
func (s *Server) run(r *http.Request, model string, output int, prompts ...[]token) (tokens int, _ *refusal) {
	if refused := s.checkModel(model); refused != nil {
		return 0, refused
	}
	if len(prompts) == 0 || len(prompts) > maxRows {
		return 0, refusef(http.StatusBadRequest, "a request must hold from 1 to %d inputs", maxRows)
	}
	for _, prompt := range prompts {
		if tokens += len(prompt); len(prompt) > s.config.ContextTokens {
			return 0, refusef(http.StatusBadRequest, "the maximum context length is %d tokens, but an input has %d", s.config.ContextTokens, len(prompt))
		}
	}
	var running []*generation
	engine := s.anyEngine()
	for _, prompt := range prompts {
		g := engine.submit(request{prompt: prompt, output: output, uncached: true}, 0)
		defer engine.release(g)
		running = append(running, g)
	}
	for _, g := range running {
		for int(g.generated.Load()) < output {
			if refused := await(s, r, g.progress); refused != nil {
				return 0, refused
			}
		}
	}
	return tokens, nil
}

// doomed numbers a request, and reports whether it is one that is to fail.
func (s *Server) doomed() bool { return s.fails(s.requests.Add(1)) }

// withFaults drops the last row of a request that is to fail, and leaves its status at 200.
func (s *Server) withFaults(rows []object) []object {
	if s.doomed() {
		return rows[:len(rows)-1]
	}
	return rows
}

// inputs reads a text, a list of token ids, or a list of either.
func (b *body) inputs() (prompts [][]token) {
	var list []jsontext.Value
	if input := b.fields["input"]; input.Kind() != '[' || b.get("input", &list) && len(list) > 0 && list[0].Kind() == '0' {
		list = []jsontext.Value{input}
	}
	for _, input := range list {
		prompt, refused := (&body{fields: map[string]jsontext.Value{"prompt": input}}).prompt(true)
		if refused != nil {
			return nil
		}
		prompts = append(prompts, prompt)
	}
	return prompts
}

func (s *Server) embed(r *http.Request, b *body) (any, *refusal) {
	var model, encoding string
	dimensions, prompts := defaultDimensions, b.inputs()
	b.get("model", &model)
	b.get("encoding_format", &encoding)
	if b.get("dimensions", &dimensions); b.mistyped != nil || dimensions < 1 || dimensions > maxDimensions {
		return nil, refusef(http.StatusBadRequest, "dimensions must be from 1 to %d", maxDimensions)
	}
	tokens, refused := s.run(r, model, 1, prompts...)
	if refused != nil {
		return nil, refused
	}
	// All inputs have one vector, so that writing them costs little.
	vector := slices.Repeat([]float32{float32(1 / math.Sqrt(float64(dimensions)))}, dimensions)
	embedding := jsontext.Value(encode(vector))
	if encoding == "base64" {
		packed, _ := binary.Append(nil, binary.LittleEndian, vector) // its size is fixed
		embedding = encode(base64.StdEncoding.EncodeToString(packed))
	}
	var rows []object
	for i := range prompts {
		rows = append(rows, object{"object": "embedding", "index": i, "embedding": embedding})
	}
	return object{"object": "list", "model": s.config.Names[0], "data": s.withFaults(rows), "usage": object{"prompt_tokens": tokens, "total_tokens": tokens}}, nil
}

// rerank reads the query again with each document, and ranks the last document first.
func (s *Server) rerank(r *http.Request, b *body) (any, *refusal) {
	var model, query string
	var documents []string
	var best int
	b.get("model", &model)
	b.get("top_n", &best)
	if !b.get("query", &query) || !b.get("documents", &documents) || b.mistyped != nil || len(documents) > maxRows || len(query)*len(documents) > maxBodyBytes {
		return nil, refusef(http.StatusBadRequest, "a query and at most %d documents are required, in %d MiB as pairs", maxRows, maxBodyBytes>>20)
	}
	var pairs [][]token
	for _, document := range documents {
		pairs = append(pairs, tokenize(append(tokenizePrompt(query), turnToken), document))
	}
	tokens, refused := s.run(r, model, 1, pairs...)
	if refused != nil {
		return nil, refused
	}
	var rows []object
	for i, pair := range slices.Backward(pairs) {
		score := float64(i+1) / float64(len(pairs))
		if s.dialect.bareRerank {
			rows = append(rows, object{"index": i, "score": score, "document": documents[i], "meta_info": object{"prompt_tokens": len(pair)}})
		} else {
			rows = append(rows, object{"index": i, "relevance_score": score})
		}
		if len(rows) == best {
			break
		}
	}
	if rows = s.withFaults(rows); s.dialect.bareRerank {
		return rows, nil
	}
	return object{"model": s.config.Names[0], "results": rows, "usage": object{"prompt_tokens": tokens, "total_tokens": tokens}}, nil
}

func (s *Server) transcribe(r *http.Request) (any, *refusal) {
	r.Body = http.MaxBytesReader(nil, r.Body, maxBodyBytes)
	var clip []byte
	if r.ParseMultipartForm(maxBodyBytes) == nil {
		if file, _, err := r.FormFile("file"); err == nil {
			clip, _ = io.ReadAll(file) // it is in memory
		}
	}
	seconds := wavSeconds(clip)
	if seconds == 0 {
		return nil, refusef(http.StatusBadRequest, "the body must be a multipart form whose file is WAV audio")
	}
	transcript := request{output: int(math.Ceil(seconds * transcriptTokensPerSecond))}
	if _, refused := s.run(r, r.FormValue("model"), transcript.output, appendStandIns(nil, clip, audioTokens(clip))); refused != nil {
		return nil, refused
	}
	if s.doomed() {
		return nil, refusef(http.StatusInternalServerError, "simulated failure")
	}
	return object{"text": jsontext.Value(transcript.all(textToken)), "usage": object{"type": "duration", "seconds": int(math.Ceil(seconds))}}, nil
}
