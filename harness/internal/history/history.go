// Package history finds where a case's figure changed over the runs that a
// store holds.
//
// Each run is reduced to one level, with the effect of the machine's state
// taken out by means of the reference probe. The levels are then cut into the
// few flat or sloping stretches that explain them best. A jump between
// stretches is a step; a slope, or a chain of small jumps, is a drift.
package history

import (
	"encoding/json"
	"math"
	"time"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/store"
)

// Case is one case's runs on one machine class and branch.
type Case struct {
	ID        string        `json:"id"`
	Metric    string        `json:"metric"`
	Unit      string        `json:"unit"`
	Better    record.Better `json:"better"`
	Class     string        `json:"class"`
	Placement string        `json:"placement"`
	Branch    string        `json:"branch"`
	Params    string        `json:"params"`
	// Smallest is the least change that would be reported: the threshold, or
	// more on a noisy machine. It is 0 where there are too few runs.
	Smallest float64   `json:"smallest"`
	Findings []Finding `json:"findings"`
	Runs     []Run     `json:"runs"`
}

// Kind gives the metric that the case is of.
func (c *Case) Kind() record.Metric { return record.NewMetric(c.Metric, c.Unit, c.Better) }

// Levels gives the levels of the runs that have one.
func (c *Case) Levels() []float64 {
	levels := make([]float64, 0, len(c.Runs))
	for _, run := range c.Runs {
		if run.Level != nil {
			levels = append(levels, *run.Level)
		}
	}
	return levels
}

// Run is one point of a history.
type Run struct {
	Time   time.Time `json:"time"`
	Commit string    `json:"commit"`
	Value  float64   `json:"value"` // the median, as measured
	// Level is the figure in the machine's commonest state, which is what the
	// findings rest on. It is nil if the machine was never steady in the run.
	Level    *float64 `json:"level,omitempty"`
	Launches int      `json:"launches"`
	Version  int64    `json:"version,omitempty"` // set where the run became the baseline
	// Baseline describes that version.
	Baseline *result.Baseline `json:"-"`
}

// Shape is how a change came about.
type Shape string

// The shapes.
const (
	Step  Shape = "step"
	Drift Shape = "drift"
)

// Finding is a change that happened after the run First, and by the run Last.
type Finding struct {
	Shape  Shape   `json:"kind"`
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	Change Change  `json:"change"`
	First  int     `json:"first_run"` // an index into Runs
	Last   int     `json:"last_run"`
	// FromCommit..ToCommit is the range of commits that holds the cause.
	FromCommit string `json:"from_commit"`
	ToCommit   string `json:"to_commit"`
	// Accepted is the version that made a worse level the baseline, if any did.
	Accepted *result.Baseline `json:"accepted,omitempty"`
}

// Change is a fraction, positive when worse. A move away from zero is infinite.
type Change float64

// MarshalJSON writes an infinite change as null, as results.json does.
func (c Change) MarshalJSON() ([]byte, error) {
	if math.IsInf(float64(c), 0) {
		return []byte("null"), nil
	}
	return json.Marshal(float64(c))
}

// analyse fills in the levels and findings from the launches of each run.
func (c *Case) analyse(launches [][]record.Sample, threshold float64) {
	scale := scaleOf(launches)
	levels, scatter := levelsOf(launches, scale)
	figures := make([]float64, len(levels))
	for i, level := range levels {
		if figures[i] = scale.figure(level); !math.IsNaN(level) {
			c.Runs[i].Level = &figures[i]
		}
	}
	c.Findings = []Finding{}
	found, smallest := changes(levels, scatter, math.Log1p(threshold))
	if !math.IsNaN(smallest) {
		c.Smallest = math.Expm1(smallest)
	}
	for _, m := range found {
		before, after := scale.figure(m.before), scale.figure(m.after)
		c.Findings = append(c.Findings, Finding{
			Shape: m.shape, Before: before, After: after, Change: Change(store.Change(c.Kind(), before, after)),
			First: m.first, Last: m.last, FromCommit: c.Runs[m.first].Commit, ToCommit: c.Runs[m.last].Commit,
		})
	}
	for i, f := range c.Findings {
		if f.Change > 0 {
			c.Findings[i].Accepted = c.acceptance(i, scale)
		}
	}
}

// acceptance finds the first version that moved the baseline to a finding's new
// level, before the next finding. It goes by when the version was made, because
// an accepted pull request was measured before it was merged.
func (c *Case) acceptance(finding int, scale logScale) (accepted *result.Baseline) {
	f := c.Findings[finding]
	for i, run := range c.Runs {
		b := run.Baseline
		if b == nil || i <= f.First && !b.Time.After(c.Runs[f.First].Time) || accepted != nil && accepted.Time.Before(b.Time) {
			continue
		}
		level := scale.level(run.Value)
		if run.Level != nil {
			level = scale.level(*run.Level)
		}
		distance := math.Abs(level - scale.level(f.After))
		if distance >= math.Abs(level-scale.level(f.Before)) {
			continue
		}
		if finding+1 < len(c.Findings) {
			next := c.Findings[finding+1]
			if i > next.Last || math.Abs(level-scale.level(next.After)) < distance {
				continue
			}
		}
		accepted = b
	}
	return accepted
}
