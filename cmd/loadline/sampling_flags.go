package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/loadcore"
)

// samplingFlags add fields to every body. None is sent unless it is given.
type samplingFlags struct {
	Temperature        *float64 `placeholder:"X" help:"Sampling temperature. The server's default holds unless it is given."`
	TopP               *float64 `placeholder:"X" help:"Sent as top_p."`
	TopK               *int     `placeholder:"N" help:"Sent as top_k."`
	MinP               *float64 `placeholder:"X" help:"Sent as min_p."`
	FrequencyPenalty   *float64 `placeholder:"X" help:"Sent as frequency_penalty."`
	PresencePenalty    *float64 `placeholder:"X" help:"Sent as presence_penalty."`
	RepetitionPenalty  *float64 `placeholder:"X" help:"Sent as repetition_penalty."`
	Logprobs           *int     `placeholder:"N" help:"Log probabilities to return for each token."`
	ExtraBody          string   `placeholder:"JSON" help:"Object merged into every body, over the other flags."`
	ChatTemplateKwargs string   `placeholder:"JSON" help:"Object sent as chat_template_kwargs, such as {\"enable_thinking\":false}."`
	LoraModules        []string `type:"list" placeholder:"NAME" help:"LoRA adapters; each request names one as its model."`
	LoraAssignment     string   `placeholder:"random" help:"How requests get their adapters: random or round-robin."`
}

func (f *samplingFlags) apply(w *loadcore.Workload) (err error) {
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
func (f *samplingFlags) fields(stored string, chat bool) (string, error) {
	fields, err := parseObject("the stored fields", cmp.Or(stored, "{}"))
	if err != nil {
		return "", err
	}
	for name, value := range map[string]*float64{
		"temperature": f.Temperature, "top_p": f.TopP, "min_p": f.MinP, "frequency_penalty": f.FrequencyPenalty,
		"presence_penalty": f.PresencePenalty, "repetition_penalty": f.RepetitionPenalty,
	} {
		if value == nil {
			continue
		}
		if math.IsNaN(*value) || math.IsInf(*value, 0) {
			return "", fmt.Errorf("%s is %v; it must be a finite number", name, *value)
		}
		fields[name] = *value
	}
	if f.TopK != nil {
		fields["top_k"] = *f.TopK
	}
	if f.Logprobs != nil {
		fields["logprobs"] = *f.Logprobs
		if chat {
			fields["logprobs"], fields["top_logprobs"] = true, *f.Logprobs
		}
	}
	if f.ChatTemplateKwargs != "" {
		if !chat {
			return "", errors.New("--chat-template-kwargs needs --backend openai-chat: the server applies the template, and only to chat")
		}
		kwargs, err := parseObject("--chat-template-kwargs", f.ChatTemplateKwargs)
		if err != nil {
			return "", err
		}
		fields["chat_template_kwargs"] = kwargs
	}
	if f.ExtraBody != "" {
		extra, err := parseObject("--extra-body", f.ExtraBody)
		if err != nil {
			return "", err
		}
		maps.Copy(fields, extra)
	}
	if len(fields) == 0 {
		return "", nil
	}
	text, err := jsonio.Marshal(fields)
	return string(text), err
}

// parseObject keeps each value as it was written, so that a 64-bit seed loses no digit.
func parseObject(flag, text string) (map[string]any, error) {
	var raw map[string]jsontext.Value
	if err := json.Unmarshal([]byte(text), &raw); err != nil || raw == nil {
		return nil, fmt.Errorf(`%s must be one JSON object with no key twice, such as '{"key": 1}'; got %q`, flag, text)
	}
	object := make(map[string]any, len(raw))
	for name, value := range raw {
		object[name] = value
	}
	return object, nil
}
