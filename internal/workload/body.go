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

	"github.com/loadline/loadline/internal/api"
	"github.com/loadline/loadline/loadcore"
)

// API is the route that a workload's bodies are made for. Open has refused a name that is unknown.
func API(w loadcore.Workload) *api.API {
	if named, err := api.Lookup(w.API); w.API != "" && err == nil {
		return named
	} else if w.Chat {
		return api.Chat
	}
	return api.Completions
}

// Plain is the least that asks for a streamed reply with usage: for counting, canaries and probes.
func Plain(w loadcore.Workload, fit Fit, text string, output int) []byte {
	return API(w).Form(nil, fit.Omit).Body(text, output)
}

// settings are the parts of a body that a workload fixes for all of its requests.
type settings struct {
	api      *api.API
	optional map[string]jsontext.Value
	// models are JSON strings: the adapters, or the one model that Fields names.
	models []jsontext.Value
	// output overrides every request's output length, unless it is 0.
	output int
}

func parseSettings(spec loadcore.Workload) (settings, error) {
	s := settings{api: API(spec), optional: map[string]jsontext.Value{}}
	if _, err := api.Lookup(spec.API); err != nil {
		return s, err
	}
	if spec.IgnoreEOS {
		s.optional[s.api.ForcingField()] = jsontext.Value("true")
	}
	if !s.api.Streams() {
		s.output = 1 // the least, so that no row is too long for an output that is never asked for
	}
	for _, name := range spec.LoRAModules {
		if name == "" {
			return s, errors.New("--lora-modules holds an empty name")
		}
		s.models = append(s.models, api.AppendString(nil, name))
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
	switch streams := s.api.Streams(); {
	case name == "prompt" || name == "messages" || slices.Contains(s.api.PromptFields, name):
		return errors.New("would make every prompt the same; put prompts in a file and pass --dataset-path")
	case !streams && name == "stream":
		return fmt.Errorf("cannot be set: %s is measured without a stream", s.api.Path)
	case s.api == api.Transcription && (bytes.Contains(value, []byte(api.Boundary)) || name == "response_format" && !bytes.HasSuffix(value, []byte(`json"`))):
		return errors.New("cannot have that value: the request must stay a form, and its reply JSON")
	case name == "stream":
		if value.Kind() != 't' {
			return errors.New("must be true: latency is measured on the stream")
		}
	case name == "model":
		if value.Kind() != '"' || len(s.models) > 0 {
			return errors.New("must be a string, and cannot go with --lora-modules")
		}
		s.models = []jsontext.Value{value}
	case streams && (name == "max_tokens" || name == "max_completion_tokens" || s.api.IsLength(name)):
		n, err := strconv.Atoi(string(value))
		if err != nil || n < 1 || n > maxTokens || (s.output != 0 && s.output != n) {
			return fmt.Errorf("must be the only output length given there, from 1 to %d", maxTokens)
		}
		s.output = n
		if name == "max_completion_tokens" && s.api.IsLength(name) {
			s.optional[name] = value
		}
	default:
		s.optional[name] = value
	}
	return nil
}

// form merges a row's own fields, which may be nil, under the workload's.
func (s settings) form(own map[string]jsontext.Value, omit []string) api.Form {
	fields := map[string]jsontext.Value{}
	maps.Copy(fields, own)
	maps.Copy(fields, s.optional)
	return s.api.Form(fields, omit)
}
