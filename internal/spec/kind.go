package spec

// Kind names the strategy of a study, and the command that runs it.
type Kind string

// Code asks a Kind for its traits, and never compares it.
const (
	Bench     Kind = "bench"
	Sweep     Kind = "sweep"
	Carryover Kind = "carryover"
	Capacity  Kind = "capacity"
	Tune      Kind = "tune"
)

// traits are how the kinds differ outside their strategies.
type traits struct {
	steady, grid, verbatim, staged, launched bool
	// runs and flush are defaults.
	runs  int
	flush string
}

var kinds = map[Kind]traits{
	Bench:     {verbatim: true, runs: 1, flush: "off"},
	Sweep:     {steady: true, grid: true, runs: 3, flush: "auto"},
	Carryover: {staged: true, runs: 1, flush: "require"},
	Capacity:  {steady: true, runs: 1, flush: "auto"},
	Tune:      {steady: true, launched: true, runs: 1, flush: "auto"},
}

// Steady says that figures divide by a steady-state window, and that the study
// can be continued. Otherwise they divide by the time until the last request ends.
func (k Kind) Steady() bool { return kinds[k].steady }

// Grid says that the trials that count are every arm at every rate, Runs times.
func (k Kind) Grid() bool { return kinds[k].grid }

// Steered says that each trial's rate is chosen from those before it.
func (k Kind) Steered() bool { return k.Steady() && !k.Grid() }

// Launched says that the arms are settings of an engine, which the study starts one at a time.
func (k Kind) Launched() bool { return kinds[k].launched }

// Verbatim says that a file's rows are sent as they are, with no salt, as vLLM sends them.
func (k Kind) Verbatim() bool { return kinds[k].verbatim }

// Staged says that trials are stages of one load, told apart by their purpose and never pooled.
func (k Kind) Staged() bool { return kinds[k].staged }
