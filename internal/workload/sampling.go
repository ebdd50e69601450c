package workload

import (
	"cmp"
	"errors"
	"fmt"
	"maps"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/loadcore"
)

// SamplingFlags add fields to every body, under their JSON names. None is sent unless it is given.
type SamplingFlags struct {
	Temperature        *float64 `json:"temperature,omitzero" placeholder:"X" help:"Sampling temperature. The server's default holds unless it is given."`
	TopP               *float64 `json:"top_p,omitzero" placeholder:"X" help:"Sent as top_p."`
	TopK               *int     `json:"top_k,omitzero" placeholder:"N" help:"Sent as top_k."`
	MinP               *float64 `json:"min_p,omitzero" placeholder:"X" help:"Sent as min_p."`
	FrequencyPenalty   *float64 `json:"frequency_penalty,omitzero" placeholder:"X" help:"Sent as frequency_penalty."`
	PresencePenalty    *float64 `json:"presence_penalty,omitzero" placeholder:"X" help:"Sent as presence_penalty."`
	RepetitionPenalty  *float64 `json:"repetition_penalty,omitzero" placeholder:"X" help:"Sent as repetition_penalty."`
	Logprobs           *int     `json:"logprobs,omitzero" placeholder:"N" help:"Log probabilities to return for each token."`
	ExtraBody          string   `json:"-" placeholder:"JSON" help:"Object merged into every body, over the other flags."`
	ChatTemplateKwargs string   `json:"-" placeholder:"JSON" help:"Object sent as chat_template_kwargs, such as {\"enable_thinking\":false}."`
	LoraModules        []string `json:"-" type:"list" placeholder:"NAME" help:"LoRA adapters; each request names one as its model."`
	LoraAssignment     string   `json:"-" placeholder:"random" help:"How requests get their adapters: random or round-robin."`
}

func (f *SamplingFlags) apply(w *loadcore.Workload) (err error) {
	if len(f.LoraModules) > 0 {
		w.LoRAModules = f.LoraModules
	}
	switch f.LoraAssignment {
	case "":
	case "random", "round-robin":
		w.LoRARoundRobin = f.LoraAssignment == "round-robin"
	default:
		return fmt.Errorf("--lora-assignment is %q; it must be random or round-robin", f.LoraAssignment)
	}
	w.Fields, err = f.fields(w.Fields, w.Chat)
	return err
}

// fields returns the stored JSON object with the flags merged in and its keys in order, or "" if it is empty.
func (f *SamplingFlags) fields(stored string, chat bool) (string, error) {
	given, err := json.Marshal(f)
	if bad, ok := errors.AsType[*json.SemanticError](err); ok {
		return "", fmt.Errorf("%s must be a finite number: %w", bad.JSONPointer.LastToken(), bad.Err)
	}
	fields, storedErr := parseObject("the stored fields", stored)
	sampling, _ := parseObject("", string(given))
	kwargs, kwargsErr := parseObject("--chat-template-kwargs", f.ChatTemplateKwargs)
	extra, extraErr := parseObject("--extra-body", f.ExtraBody)
	if err := errors.Join(err, storedErr, kwargsErr, extraErr); err != nil {
		return "", err
	}
	maps.Copy(fields, sampling)
	if f.Logprobs != nil && chat {
		fields["logprobs"], fields["top_logprobs"] = jsontext.Value("true"), sampling["logprobs"]
	}
	if f.ChatTemplateKwargs != "" {
		if !chat {
			return "", errors.New("--chat-template-kwargs needs --backend openai-chat: the server applies the template, and only to chat")
		}
		fields["chat_template_kwargs"], _ = jsonio.Marshal(kwargs) // it was parsed from JSON
	}
	if maps.Copy(fields, extra); len(fields) == 0 {
		return "", nil
	}
	text, err := jsonio.Marshal(fields)
	return string(text), err
}

// parseObject keeps each value as it was written, so that a 64-bit seed loses no digit.
func parseObject(flag, text string) (object map[string]jsontext.Value, err error) {
	if err := json.Unmarshal([]byte(cmp.Or(text, "{}")), &object); err != nil || object == nil {
		return nil, fmt.Errorf(`%s must be one JSON object with no key twice, such as '{"key": 1}'`, flag)
	}
	return object, nil
}
