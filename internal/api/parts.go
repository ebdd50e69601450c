package api

import (
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// parts are the shapes of a message's content. In image and audio, DATA stands for
// base64, TYPE for a MIME type and FORMAT for its second half. "" is not taken.
type parts struct{ text, image, audio string }

// TakesImages reports whether a prompt may come with images.
func (a *API) TakesImages() bool { return a.parts.image != "" }

// TakesAudio reports whether a prompt may come with audio.
func (a *API) TakesAudio() bool { return a.parts.audio != "" }

// OpenParts takes the place of OpenPrompt where media follow the text.
func (f Form) OpenParts(buf []byte) []byte {
	return append(f.OpenPrompt(buf), `[{"type":"`+f.api.parts.text+`","text":`...)
}

// CloseParts follows the text, and takes the place of ClosePrompt.
func (f Form) CloseParts(buf []byte, items []Media) []byte {
	buf = append(buf, '}')
	for _, item := range items {
		buf = f.api.parts.appendMedia(append(buf, ','), item)
	}
	return f.ClosePrompt(append(buf, ']'))
}

func (p parts) appendMedia(buf []byte, item Media) []byte {
	shape := p.image
	if item.IsAudio() {
		shape = p.audio
	}
	before, after, _ := strings.Cut(shape, "DATA")
	fill := strings.NewReplacer("TYPE", item.Type, "FORMAT", item.Format())
	return append(base64.StdEncoding.AppendEncode(append(buf, fill.Replace(before)...), item.Data), fill.Replace(after)...)
}

// chatMessage is a message as chat takes it.
type chatMessage struct {
	Role      string         `json:"role"`
	Content   jsontext.Value `json:"content"`
	ToolCalls []any          `json:"tool_calls"`
}

// AppendMessages appends a list of chat messages in the API's own shape, with its name.
func (f Form) AppendMessages(buf, list []byte) ([]byte, error) {
	a := f.api
	if a == Chat {
		return append(f.OpenMessages(buf), list...), nil
	}
	var messages []chatMessage
	if err := json.Unmarshal(list, &messages, lenient...); err != nil {
		return nil, fmt.Errorf("its messages are not a list of objects: %w", err)
	}
	var turns []byte
	for i, m := range messages {
		if len(m.ToolCalls) > 0 || m.Role == "tool" || m.Role == "function" {
			return nil, fmt.Errorf("it holds a tool call in chat's shape, which %s does not take; pass --backend openai-chat", a.Path)
		}
		content, err := a.content(m)
		if err != nil {
			return nil, err
		}
		if i == 0 && a.systemField != "" && (m.Role == "system" || m.Role == "developer") {
			buf = fmt.Appendf(buf, "%q:%s,", a.systemField, content)
			continue
		}
		turns = fmt.Appendf(turns, `,{"role":%s,"content":%s}`, AppendString(nil, m.Role), content)
	}
	return append(append(append(f.OpenMessages(buf), '['), turns[min(1, len(turns)):]...), ']'), nil
}

// content converts a message's parts, where it has any.
func (a *API) content(m chatMessage) ([]byte, error) {
	var given []struct {
		Type  string `json:"type"`
		Text  string `json:"text"`
		Image struct {
			URL string `json:"url"`
		} `json:"image_url"`
	}
	if m.Content.Kind() == '"' {
		return m.Content, nil
	} else if err := json.Unmarshal(m.Content, &given, lenient...); err != nil || len(given) == 0 {
		return nil, fmt.Errorf("a message's content is neither text nor a list of parts, as %s needs", a.Path)
	}
	var list []byte
	for _, part := range given {
		_, encoded, _ := strings.Cut(part.Image.URL, ";base64,")
		data, err := base64.StdEncoding.DecodeString(encoded)
		switch image := Recognise(data); {
		case part.Type == "text" && a == Responses && m.Role == "assistant":
			list = fmt.Appendf(list, `,{"type":"output_text","text":%s}`, AppendString(nil, part.Text))
		case part.Type == "text":
			list = fmt.Appendf(list, `,{"type":%q,"text":%s}`, a.parts.text, AppendString(nil, part.Text))
		case err == nil && image.Type != "" && !image.IsAudio():
			list = a.parts.appendMedia(append(list, ','), image)
		default:
			return nil, fmt.Errorf("it holds a part of type %.40q, and only text and inline images are converted for %s; pass --backend openai-chat", part.Type, a.Path)
		}
	}
	list[0] = '['
	return append(list, ']'), nil
}
