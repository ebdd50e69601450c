package canon

import (
	"fmt"
	"maps"
	"slices"
)

// Difference is one place where two trees disagree.
type Difference struct {
	Path string
	// Got and Want are the values there. Absent stands for a member that one tree lacks.
	Got, Want any
}

// Absent is the value of a member that is not there.
type Absent struct{}

// Show is a short form of a value, for a message.
func Show(v any) string {
	switch v := v.(type) {
	case Absent:
		return "absent"
	case []any:
		if text := Encode(v); len(text) > 100 {
			return fmt.Sprintf("a list of %d", len(v))
		}
	}
	return fmt.Sprintf("%.100s", Encode(v))
}

// Diff lists where got and want disagree, by key order. Lists of different lengths are one difference.
func Diff(path string, got, want any) (found []Difference) {
	switch g := got.(type) {
	case map[string]any:
		w, ok := want.(map[string]any)
		if !ok {
			break
		}
		keys := slices.AppendSeq(slices.Collect(maps.Keys(g)), maps.Keys(w))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			found = append(found, Diff(Member(path, key), member(g, key), member(w, key))...)
		}
		return found
	case []any:
		w, ok := want.([]any)
		if !ok || len(w) != len(g) {
			break
		}
		for i := range g {
			found = append(found, Diff(Element(path, i), g[i], w[i])...)
		}
		return found
	default:
		if got == want {
			return nil
		}
	}
	return []Difference{{path, got, want}}
}

func member(object map[string]any, key string) any {
	if value, ok := object[key]; ok {
		return value
	}
	return Absent{}
}
