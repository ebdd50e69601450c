package plain

import (
	"slices"
	"strings"
	"testing"
)

func TestNamesSortByTheirNumbers(t *testing.T) {
	for _, sorted := range []string{
		"1 2 16 128", "c=1 c=2 c=16 c=(none)", "b=0.25 b=0.5 b=1 b=10 b=inf", "v0.9.2 v0.9.11 v0.10.1", "tp2,c8 tp2,c16 tp16,c1", "a01 a1 a2 b",
	} {
		names := strings.Fields(sorted)
		slices.Reverse(names)
		if slices.SortFunc(names, Compare); strings.Join(names, " ") != sorted {
			t.Errorf("got %q, want %s", names, sorted)
		}
	}
}
