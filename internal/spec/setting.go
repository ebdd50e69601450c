package spec

// Setting is what a tune records of an arm whose engine it starts.
type Setting struct {
	// Command is how the engine was last started, without its keys. It is for a reader, and is never run.
	Command string `json:"command"`
	// Round is the furthest that the setting has come; 0 before its first turn.
	Round Round `json:"round"`
	// Failure says why it would not start or did not last, and Log is the end of what it wrote.
	Failure string   `json:"failure,omitzero"`
	Log     []string `json:"log,omitempty"`
}

// Round is a stage of a tune.
type Round int

// Every setting is screened, those that could be the best are refined, and the winner is confirmed on fresh traffic.
const (
	Screen Round = iota + 1
	Refine
	Confirm
)

// A setting's turn may end for these reasons, as well as for those of any estimate.
const (
	Screened = "screened"
	Refined  = "refined"
	Dropped  = "dropped"
	Failed   = "failed"
)

// Failed says that the arm is a setting that would not start, or did not last.
func (a *Arm) Failed() bool { return a.Stopped == Failed }

// Won says that the arm is the setting that a tune chose.
func (a *Arm) Won() bool { return a.Setting.Round == Confirm && !a.Failed() }
