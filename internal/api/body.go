package api

import (
	"bytes"
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// A body that names its model does so first, where WithModel looks.
const modelFirst = `{"model":`

// Form writes what surrounds a prompt. A body is Open, then OpenPrompt, the
// prompt as JSON and ClosePrompt (or OpenMessages and the list), then Finish.
type Form struct {
	api    *API
	length string
	forced bool   // the API's leastKey is sent
	tail   []byte // the optional fields, each after a comma
}

// Bare is the API of a prompt alone, with nothing around it, for those who put several in one body.
var Bare = &API{}

// Form adds optional fields, which may be nil, to the API's own, and leaves out those named in omit.
// If omit names the key of the output length, its successor carries the length.
func (a *API) Form(fields map[string]jsontext.Value, omit []string) Form {
	f := Form{api: a}
	if i := slices.IndexFunc(a.lengthKeys, func(key string) bool { return !slices.Contains(omit, key) }); len(a.lengthKeys) > 0 {
		f.length = a.lengthKeys[max(i, 0)]
	}
	optional := map[string]jsontext.Value{}
	for name, value := range a.defaults {
		optional[name] = jsontext.Value(value)
	}
	maps.Copy(optional, fields)
	for _, name := range slices.Sorted(maps.Keys(optional)) {
		switch {
		case name == f.length && name != "" || slices.Contains(omit, name):
		case name == a.leastKey && name != "" && optional[name].Kind() == 't':
			f.forced = true
		case a == Transcription:
			f.tail = appendPart(f.tail, name, optional[name])
		default:
			f.tail = append(append(AppendString(append(f.tail, ','), name), ':'), optional[name]...)
		}
	}
	return f
}

// Open begins a body. model is a JSON string, or nil to leave the model to WithModel.
func (f Form) Open(buf, model []byte) []byte {
	switch {
	case f.api == Transcription && model == nil:
		return buf
	case f.api == Transcription:
		return appendPart(buf, "model", model)
	case model == nil:
		return append(buf, '{')
	}
	return append(append(append(buf, modelFirst...), model...), ',')
}

// OpenPrompt appends what precedes a prompt's text or token ids.
func (f Form) OpenPrompt(buf []byte) []byte { return append(buf, f.api.beforePrompt...) }

// ClosePrompt appends what follows them.
func (f Form) ClosePrompt(buf []byte) []byte { return append(buf, f.api.afterPrompt...) }

// OpenMessages appends what precedes a list of messages.
func (f Form) OpenMessages(buf []byte) []byte { return append(buf, f.api.beforeMessages...) }

// Finish ends a body that asks for so many tokens.
func (f Form) Finish(buf []byte, output int) []byte {
	if f.api == Bare {
		return buf
	}
	if f.forced {
		buf = appendCount(buf, f.api.leastKey, output)
	}
	if f.api.Streams() {
		buf = append(appendCount(buf, f.length, output), `,"stream":true`...)
	}
	return append(append(buf, f.tail...), '}')
}

func appendCount(buf []byte, name string, count int) []byte {
	return strconv.AppendInt(append(AppendString(append(buf, ','), name), ':'), int64(count), 10)
}

// Body is the whole body for a text.
func (f Form) Body(text string, output int) []byte {
	buf := f.Open(nil, nil)
	switch f.api {
	case Transcription:
		return f.Upload(buf, spoken(text))
	case Rerank:
		buf = append(AppendQuery(buf), `"Hi",`...)
	}
	return f.Finish(f.ClosePrompt(AppendString(f.OpenPrompt(buf), text)), output)
}

// WithModel returns a copy of a body from a Form with "model" as its last key.
// If the body names a model, or model is empty, it returns the body itself.
func WithModel(body []byte, model string) []byte {
	if model == "" || len(body) == 0 || bytes.HasPrefix(body, []byte(modelFirst)) || bytes.HasPrefix(body, []byte(modelPart)) {
		return body
	}
	if fields, isForm := bytes.CutSuffix(body, []byte(formEnd)); isForm {
		return slices.Concat(fields, appendPart(nil, "model", AppendString(nil, model)), []byte(formEnd))
	}
	named := append(make([]byte, 0, len(body)+len(model)+16), body[:len(body)-1]...)
	return append(AppendString(append(named, `,"model":`...), model), '}')
}

// Asked returns the output length that a body asks for, or 0 if it names none.
func (a *API) Asked(body []byte) (tokens int) {
	var d decoder
	d.json.Reset(bytes.NewReader(body), lenient...)
	for name := range d.members {
		if a.IsLength(string(name)) {
			tokens = max(tokens, d.count())
		}
	}
	return tokens
}

// AppendString appends text as a JSON string.
func AppendString(buf []byte, text string) []byte {
	// The only error is for invalid UTF-8, which is replaced all the same.
	buf, _ = jsontext.AppendQuote(buf, text)
	return buf
}
