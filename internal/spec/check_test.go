package spec

import (
	"testing"

	"github.com/loadline/loadline/loadcore"
)

func TestOnlyABenchOfMadeUpPromptsMayHaveTenMillionRequests(t *testing.T) {
	for name, c := range map[string]struct {
		plan Spec
		most int
	}{
		"bench":    {Spec{Kind: Bench}, 10_000_000},
		"sweep":    {Spec{Kind: Sweep}, 2_000_000},
		"file":     {Spec{Kind: Bench, Workload: loadcore.Workload{Path: "trace.csv"}}, 2_000_000},
		"sessions": {Spec{Kind: Bench, Workload: loadcore.Workload{Turns: "2"}}, 2_000_000},
		"mix":      {Spec{Kind: Bench, Classes: []Class{{Share: 1}}}, 2_000_000},
	} {
		for over := range 2 {
			var found problems
			c.plan.Load.NumPrompts = c.most + over
			if c.plan.checkSize(&found); len(found) != over {
				t.Errorf("%s of %d: %v", name, c.most+over, found)
			}
		}
	}
}
