package spec

import (
	"cmp"
	"fmt"
	"math"

	"github.com/loadline/loadline/internal/plain"
)

// Level is one step on the axis of load: requests a second, or users in a closed loop.
type Level struct {
	// Rate is unbounded where there are Users.
	Rate  Number
	Users int
}

// ofUsers is a closed loop that keeps so many requests in flight.
func ofUsers(users int) Level { return Level{Rate: Number(math.Inf(1)), Users: users} }

// Compare orders the levels of one axis.
func (l Level) Compare(other Level) int {
	return cmp.Or(cmp.Compare(l.Rate, other.Rate), l.Users-other.Users)
}

func (l Level) String() string {
	switch {
	case l.Users > 0:
		return plain.Count(l.Users, "user")
	case l.Rate.IsInf():
		return "an unbounded rate"
	}
	return fmt.Sprintf("%.4g/s", float64(l.Rate))
}
