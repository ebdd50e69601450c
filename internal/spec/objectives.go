package spec

import (
	"fmt"
	"strings"

	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// CheckObjectives refuses those that the workload's API gives no time for.
func CheckObjectives(w loadcore.Workload, o stats.Objectives) error {
	route := workload.API(w)
	if o.E2EL = nil; route.Streams() || o.Empty() {
		return nil
	}
	return fmt.Errorf("%s answers without a stream, so it cannot be judged by %s; give only an e2el objective, such as --goodput e2el:200",
		route.Path, strings.ReplaceAll(o.String(), " ", " or "))
}
