package jsonio

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Object is a JSON object that keeps its keys in the order that they were first
// set, for output that must look like another program's.
type Object[T any] []member[T]

type member[T any] struct {
	key   string
	value T
}

// Set adds a key, or replaces its value.
func (o *Object[T]) Set(key string, value T) {
	if i := slices.IndexFunc(*o, func(m member[T]) bool { return m.key == key }); i >= 0 {
		(*o)[i].value = value
		return
	}
	*o = append(*o, member[T]{key, value})
}

// MarshalJSONTo writes the members in order.
func (o Object[T]) MarshalJSONTo(out *jsontext.Encoder) error {
	if err := out.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for _, m := range o {
		if err := out.WriteToken(jsontext.String(m.key)); err != nil {
			return err
		}
		if err := json.MarshalEncode(out, m.value); err != nil {
			return err
		}
	}
	return out.WriteToken(jsontext.EndObject)
}
