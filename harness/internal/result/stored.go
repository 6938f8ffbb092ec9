package result

import (
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
)

// Baseline says which stored version a case was compared with.
type Baseline struct {
	Version int64     `json:"version"`
	Branch  string    `json:"branch,omitempty"`
	Commit  string    `json:"commit,omitempty"`
	Author  string    `json:"author,omitempty"`
	Reason  string    `json:"reason,omitempty"`
	Time    time.Time `json:"time"`
	// Build is the id of its kept build. A case has it only if it was paired with that.
	Build string `json:"build,omitempty"`
	// Slow is set where the version is no baseline, but a run of the target branch that
	// was already slower than its baseline.
	Slow *Slowdown `json:"slow,omitempty"`
}

// Slowdown is how much slower than its baseline a branch is, and since which commit.
type Slowdown struct {
	Change float64 `json:"change"`
	Since  string  `json:"since"`
}

// Point is one earlier run of a case, oldest first.
type Point struct {
	Time     time.Time `json:"time"`
	Commit   string    `json:"commit,omitempty"`
	Value    float64   `json:"value"`
	Baseline bool      `json:"baseline,omitempty"` // the baseline moved here
}

// Stored is what the store knows about one case.
type Stored struct {
	Baseline *Baseline   // nil where there is none
	Lack     cause.Cause // then why
	Label    string      // that the baseline is stored under
	Labels   []string    // all that hold a baseline of this very experiment
	Samples  []record.Sample
	// Runs holds the samples of the latest other runs of the case, oldest
	// first. They show how far runs differ; they never move the baseline.
	Runs    [][]record.Sample
	History []Point
}
