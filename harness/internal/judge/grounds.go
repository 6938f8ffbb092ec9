package judge

// Grounds says why a case has its verdict. Package reason puts it into words.
type Grounds struct {
	Cause    Cause
	Launches int  // the launches or pairs that the verdict rests on
	Saved    bool // they were read from files

	// Drift is how much slower the reference probe was for the candidate, as a
	// fraction. It is nil where the probe was not taken, or does not matter.
	Drift *float64
	// AboveZero says that an inconclusive case is surely slower, if only a little.
	AboveZero bool
	// Stalls is how many launches were far slower than the rest.
	Stalls int
	// Quota is the CPU quota that held the launches back, in CPUs, or 0.
	Quota float64

	Baseline BaselineGrounds
	Limit    LimitGrounds
}

// Cause is what decided a verdict.
type Cause int

// The causes.
const (
	NothingToCompare Cause = iota
	Evidence               // the launches confirm the verdict
	Exact                  // a count that never varied
	InBand                 // confirmed together with neighbouring sizes
	Stalls                 // some launches are far slower, in the candidate alone

	TooFewLaunches // to confirm even a tenfold slowdown
	BudgetEnded
	TooFewSaved    // saved output cannot be launched again
	TooFewDigits   // the figure is printed too coarsely
	UnknownState   // the baseline never met the machine's state
	MachineChanged // the probe moved by more than the doubt
	OtherLoad
	CrowdedBaseline // other load made the baseline slow, and is gone
	RunsDiffer      // by more than launches can average away
)

// BaselineGrounds is what only a stored comparison has to say.
type BaselineGrounds struct {
	SetAside int // launches in a changing or unknown machine state
	// Spread is how far two unchanged runs differ, as a fraction. Assumed says
	// that nothing showed it.
	Spread        float64
	Assumed       bool
	Samples, Runs int // how many the store gave
}

// LimitGrounds says where a case lies in its range.
type LimitGrounds struct {
	Broken bool // its median is past the limit
	Beyond int  // how many launches were
	Better bool // its median is better than the range
}
