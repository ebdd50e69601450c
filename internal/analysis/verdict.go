package analysis

import (
	"fmt"
	"slices"

	"github.com/loadline/loadline/internal/result"
)

const measured = result.Measured

// worsen adds a reason, and keeps the graver of the two states.
func worsen(v *result.Verdict, state result.State, format string, args ...any) {
	if !state.Known() {
		state = result.Invalid
	}
	v.State = result.Graver(v.State, state)
	v.Reasons = appendNew(v.Reasons, fmt.Sprintf(format, args...))
}

func appendNew(list []string, texts ...string) []string {
	for _, text := range texts {
		if !slices.Contains(list, text) {
			list = append(list, text)
		}
	}
	return list
}
