// Package turn is the old home of pace.Turn.
package turn

import "github.com/loadline/loadline/internal/pace"

// Turn is pace.Turn.
type Turn = pace.Turn
