package workload

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/loadline/loadline/loadcore"
)

const (
	// A body that names its model does so first, where WithModel looks.
	modelFirst = `{"model":`
	withUsage  = `{"include_usage":true}`
)

// PlainBody is the least that asks for a streamed reply with usage: for counting, canaries and probes.
func PlainBody(chat bool, text string, maxTokens int) []byte {
	f := form{chat: chat, tail: []byte(`,"stream_options":` + withUsage)}
	return f.finish(f.closePrompt(appendString(f.openPrompt([]byte{'{'}), text)), maxTokens)
}

// WithModel returns a copy of a body from this package with "model" as its last
// key. If the body names a model, or model is empty, it returns the body itself.
func WithModel(body []byte, model string) []byte {
	if model == "" || len(body) == 0 || bytes.HasPrefix(body, []byte(modelFirst)) {
		return body
	}
	named := append(make([]byte, 0, len(body)+len(model)+16), body[:len(body)-1]...)
	return append(appendString(append(named, `,"model":`...), model), '}')
}

func appendString(buf []byte, text string) []byte {
	// The only error is for invalid UTF-8, which is replaced all the same.
	buf, _ = jsontext.AppendQuote(buf, text)
	return buf
}

// settings are the parts of a body that a workload fixes for all of its requests.
type settings struct {
	optional map[string]jsontext.Value
	// models are JSON strings: the adapters, or the one model that Fields names.
	models []jsontext.Value
	// output overrides every request's output length, unless it is 0.
	output int
}

func parseSettings(spec loadcore.Workload) (settings, error) {
	s := settings{optional: map[string]jsontext.Value{}}
	if spec.IgnoreEOS {
		s.optional["ignore_eos"] = jsontext.Value("true")
	}
	for _, name := range spec.LoRAModules {
		if name == "" {
			return s, errors.New("--lora-modules holds an empty name")
		}
		s.models = append(s.models, appendString(nil, name))
	}
	if spec.Fields == "" {
		return s, nil
	}
	var fields map[string]jsontext.Value
	if err := json.Unmarshal([]byte(spec.Fields), &fields); err != nil {
		return s, fmt.Errorf("the extra body fields are not a JSON object: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if err := s.set(name, fields[name]); err != nil {
			return s, fmt.Errorf("the extra body field %q %w", name, err)
		}
	}
	return s, nil
}

func (s *settings) set(name string, value jsontext.Value) error {
	if err := value.Compact(); err != nil {
		return err
	}
	switch name {
	case "prompt", "messages":
		return errors.New("would make every prompt the same; put prompts in a file and pass --dataset-path")
	case "stream":
		if value.Kind() != 't' {
			return errors.New("must be true: latency is measured on the stream")
		}
	case "model":
		if value.Kind() != '"' || len(s.models) > 0 {
			return errors.New("must be a string, and cannot go with --lora-modules")
		}
		s.models = []jsontext.Value{value}
	case "max_tokens", "max_completion_tokens":
		n, err := strconv.Atoi(string(value))
		if err != nil || n < 1 || n > maxTokens || (s.output != 0 && s.output != n) {
			return fmt.Errorf("must be the only output length given there, from 1 to %d", maxTokens)
		}
		s.output = n
		if name != "max_tokens" {
			s.optional[name] = value
		}
	default:
		s.optional[name] = value
	}
	return nil
}

// form writes what surrounds a prompt.
type form struct {
	chat bool
	// tail holds the optional fields, each after a comma.
	tail []byte
}

// form merges a row's own fields, which may be nil, under the workload's.
func (s settings) form(chat bool, own map[string]jsontext.Value, omit []string) form {
	fields := map[string]jsontext.Value{"stream_options": jsontext.Value(withUsage)}
	maps.Copy(fields, own)
	maps.Copy(fields, s.optional)
	f := form{chat: chat}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains(omit, name) {
			f.tail = append(append(appendString(append(f.tail, ','), name), ':'), fields[name]...)
		}
	}
	return f
}

func (f form) openPrompt(buf []byte) []byte {
	if f.chat {
		return append(buf, `"messages":[{"role":"user","content":`...)
	}
	return append(buf, `"prompt":`...)
}

func (f form) closePrompt(buf []byte) []byte {
	if f.chat {
		return append(buf, `}]`...)
	}
	return buf
}

// finish uses max_tokens for chat too: some engines accept max_completion_tokens and ignore it.
func (f form) finish(buf []byte, output int) []byte {
	buf = strconv.AppendInt(append(buf, `,"max_tokens":`...), int64(output), 10)
	return append(append(append(buf, `,"stream":true`...), f.tail...), '}')
}
