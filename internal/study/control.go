package study

import (
	"context"
	"errors"
	"time"

	"github.com/loadline/loadline/internal/preflight"
	"github.com/loadline/loadline/internal/result"
)

// checkEngine times the idle control and reads the arm's identity again. A single point has no
// other trial to be compared with, and counts a dead engine's failures, so only a change matters to it.
func (r *runner) checkEngine(ctx context.Context, t *trial) (idle time.Duration, err error) {
	target, steady := r.targets[t.Arm], r.plan.Kind.Steady()
	if steady {
		r.display.detail("timing the idle engine")
		if idle, err = target.Control(ctx); err != nil {
			return 0, asHung(err)
		}
	}
	if _, err = target.Identify(ctx); !steady && result.StateOf(err) == result.Failed {
		return 0, nil
	}
	return idle, asHung(err)
}

// hungError says that an idle engine did not answer.
type hungError struct{ error }

func (e hungError) Unwrap() error { return e.error }

func asHung(err error) error {
	if result.StateOf(err) == result.Failed {
		return hungError{err}
	}
	return err
}

func faultOf(err error) result.Fault {
	fault := result.Fault{State: result.StateOf(err), Reason: err.Error()}
	if errors.Is(err, preflight.ErrChanged) {
		fault.Code = result.EngineChanged
	} else if errors.As(err, new(hungError)) {
		fault.Code = result.EngineHung
	}
	return fault
}
