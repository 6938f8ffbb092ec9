package result

import (
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
)

// Baseline says which stored version a case was compared with.
type Baseline struct {
	Version int64     `json:"version"`
	Branch  string    `json:"branch,omitempty"`
	Commit  string    `json:"commit,omitempty"`
	Author  string    `json:"author,omitempty"`
	Reason  string    `json:"reason,omitempty"`
	Time    time.Time `json:"time"`
}

// Point is one earlier run of a case, oldest first.
type Point struct {
	Time     time.Time `json:"time"`
	Commit   string    `json:"commit,omitempty"`
	Value    float64   `json:"value"`
	Baseline bool      `json:"baseline,omitempty"` // the baseline moved here
}

// Stored is what the store knows about one Key.
type Stored struct {
	Baseline *Baseline // nil where there is none
	Missing  string    // then why, and the command that makes one
	NewCase  bool      // then whether the store has none for the case under any conditions
	Samples  []record.Sample
	// Experiment is what a saved log said of the baseline's run.
	Experiment string
	// Runs holds the samples of the latest other runs of the case, oldest
	// first. They show how far runs differ; they never move the baseline.
	Runs    [][]record.Sample
	History []Point
	Mute    *Excuse // set while a mute is in force
}
