package judge

import (
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// Comparison is what a case's launches show, as a value.
type Comparison struct {
	result.Figures
	Finding Finding
	// Serious marks an Unclear case that may be twice as slow, or whose whole interval
	// is past the threshold.
	Serious bool
	Cause   cause.Cause
	Grounds Grounds
	Notes   []cause.Cause // what else is worth knowing of the figures
}

// Finding is how a case compares with its reference or its limits.
type Finding int

// The findings. The zero one is of a case with nothing to be compared with, or whose
// launches have settled nothing yet.
const (
	NoFinding Finding = iota
	Same              // a slowdown of the threshold is ruled out
	Better
	Worse
	Unclear
)

// Grounds is the evidence behind a finding.
type Grounds struct {
	Launches int  // the launches or pairs that the finding rests on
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

// BaselineGrounds is what only a stored comparison has to say.
type BaselineGrounds struct {
	SetAside int // launches in a changing or unknown machine state
	// Spread is how far two unchanged runs differ, as a fraction. Assumed says
	// that nothing showed it.
	Spread        float64
	Assumed       bool
	Samples, Runs int // how many the store gave
	// Scatter is how far the cases of a saved sweep move by themselves, as a fraction.
	Scatter float64
	// Spike is set where one size of that sweep gained enough, by itself, to put this
	// one's loss in doubt.
	Spike bool
}

// LimitGrounds says where a case lies in its range.
type LimitGrounds struct {
	Broken bool // its median is past the limit
	Beyond int  // how many launches were
	Better bool // its median is better than the range
}
