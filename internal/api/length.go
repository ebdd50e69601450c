package api

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// WithLength returns a copy of a body from a Form that asks for so many output tokens.
func (a *API) WithLength(body []byte, tokens int) (changed []byte) {
	in, copied := jsontext.NewDecoder(bytes.NewReader(body), lenient...), 0
	_, _ = in.ReadToken() // a Form opens an object, and its JSON is valid
	for in.PeekKind() == '"' {
		name, _ := in.ReadToken()
		isLength := slices.Contains(a.lengthKeys, name.String())
		if value, _ := in.ReadValue(); isLength {
			end := int(in.InputOffset())
			changed, copied = strconv.AppendInt(append(changed, body[copied:end-len(value)]...), int64(tokens), 10), end
		}
	}
	return append(changed, body[copied:]...)
}
