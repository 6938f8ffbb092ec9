// Package measure makes single launches. A Runner places a suite's tests on CPUs and
// hosts, runs the engine or a command once, and gives the records together with the
// conditions in which they were taken. Saved reads them from files. It judges nothing.
package measure

import (
	"context"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/engine/topo"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// Launcher is where a run's figures come from.
type Launcher interface {
	// Targets lists what there is to launch for some tests.
	Targets(ctx context.Context, tests []*suite.Test) ([]*Target, error)
	// Lock waits for this run's turn on the targets' CPUs, and starts the clock.
	// Release gives them back.
	Lock(ctx context.Context, targets []*Target, waiting func(what string)) (release func(), err error)
	// Launch runs each target once with each build, beginning with the first. It gives
	// the readings by build, and then by target.
	Launch(ctx context.Context, targets []*Target, builds ...Build) [][]Reading
	// Clock gives the time since Lock returned.
	Clock() time.Duration
	Setting() Setting
	Close()
}

// Setting is where the launches are made, and what those so far have run.
type Setting struct {
	Machine  *topo.Machine
	Default  Binding // of the cases that have no device
	Programs []result.Program
	// UsedBuilds says that some test has used the builds that it was given.
	UsedBuilds bool
	// Warnings says what could not be done, and where the files that ran may not be
	// the ones that were meant.
	Warnings []string
}

// The roles of a build.
const (
	Candidate = "candidate"
	Base      = "base"
)

// Build is one of the builds under test.
type Build struct {
	Role   string
	Prefix string   // may be empty
	Env    []string // overrides the test's
	Kept   bool     // it is the copy of a baseline's build
}

// Reading is what one launch of a target gave.
type Reading struct {
	// Outputs holds the records of the one output or, of saved logs, those of each file.
	Outputs      [][]record.Record
	Sample       record.Sample // without a Value: that is each case's own
	Quota        float64       // the CPU quota that held the launch back, in CPUs, or 0
	Method       int
	ProbeVersion int
	Warnings     []string
	Narrowed     bool // the launch left out some of its cases

	Failure *proc.Failure
	// Absent is the file of the build whose absence caused the failure, if that is so.
	Absent string
}
