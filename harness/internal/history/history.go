// Package history finds where a case's figure changed over the runs that a
// store holds.
//
// Each run is reduced to one level, with the effect of the machine's state taken
// out by means of the reference probe. That level is the median of all the run's
// instances, so a change in only a few adapters or hosts is not seen. The levels
// are then cut into the few flat or sloping stretches that explain them best. A
// jump between stretches is a step; a slope, or a chain of small jumps, is a
// drift.
//
// The store also has what the gate found of each run. That needs no later runs
// and, with a kept build, is far sharper, so it adds findings of its own.
package history

import (
	"encoding/json"
	"math"
	"time"

	"github.com/wiregauge/wiregauge/baselines"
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
	// Standing is nil if the case has no baseline on its branch.
	Standing *Standing `json:"standing,omitempty"`
	Runs     []Run     `json:"runs"`

	Newest time.Time `json:"-"` // of its last run
	// Replaced says that the case has since been measured with other parameters,
	// by another method or in another unit.
	Replaced bool `json:"-"`
	// Retired and Muted are the versions that made the case so, if it is.
	Retired, Muted *baselines.Entry `json:"-"`
}

// Current reports whether runs are still being added to the history.
func (c *Case) Current() bool { return !c.Replaced && c.Retired == nil }

// Kind gives the metric that the case is of.
func (c *Case) Kind() record.Metric { return record.NewMetric(c.Metric, c.Unit, c.Better) }

// Setting names where the case was measured.
func (c *Case) Setting() string {
	text := c.Class
	if c.Branch != "" {
		text += ", branch " + c.Branch
	}
	if c.Placement != "" {
		text += ", " + c.Placement
	}
	return text
}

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
	// Distance is how far the gate found the run from its baseline then, if it compared them.
	// Where the run was nearer to a limit of the suite's, or past it, it is from that limit.
	Distance *Change `json:"distance,omitempty"`

	Paired   bool      `json:"-"` // that baseline had a kept build
	Baseline *Baseline `json:"-"` // the one that this run became, if any
	InForce  *Baseline `json:"-"` // the one that holds from this run on, if any
	mark     baselines.Kind
}

// leavesFailing reports whether the gate fails the case after this run, given whether it did before.
func (r *Run) leavesFailing(before bool) bool {
	return r.Baseline == nil && (r.mark == baselines.Slow || before && r.mark != baselines.Recovered)
}

// Figure gives the run's level or, if it has none, its median.
func (r *Run) Figure() float64 {
	if r.Level == nil {
		return r.Value
	}
	return *r.Level
}

// Baseline is a run that became a case's baseline.
type Baseline struct {
	result.Baseline
	Value float64 // the run's Figure
	Kept  bool    // it keeps its build
	Run   int     // an index into Runs; negative if it is older than all of them
}

// Shape is how a change came about.
type Shape string

// The shapes.
const (
	Step  Shape = "step"
	Drift Shape = "drift"
)

// Finding is a change that happened after the run First, and by the run Last. One that
// the gate found may have begun before the first of the runs, and FromCommit is then its baseline's.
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
	State    State            `json:"state"`

	From, To time.Time `json:"-"` // when the runs First and Last were measured
	MendedBy *Finding  `json:"-"` // the gain that undid a slowdown
	// mark is Slow if the finding made the gate fail, and Recovered if it ended that.
	mark baselines.Kind
}

// State is what has become of a change.
type State string

// The states.
const (
	Open     State = "open"     // a slowdown that nobody accepted, and that still stands
	Accepted State = "accepted" // a slowdown that the baseline has followed
	Mended   State = "mended"   // a slowdown that a later change undid
	Gain     State = "gain"
	Mending  State = "mending" // a gain that only undid a slowdown
)

// States lists the states, from the one that most needs a reader.
var States = []State{Open, Accepted, Mended, Gain, Mending}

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
		if b := c.Runs[i].Baseline; b != nil {
			b.Value = c.Runs[i].Figure()
		}
	}
	c.Findings = []Finding{}
	found, smallest := changes(levels, scatter, math.Log1p(threshold))
	if !math.IsNaN(smallest) {
		c.Smallest = math.Expm1(smallest)
	}
	for _, m := range found {
		c.Findings = append(c.Findings, c.finding(m.shape, scale.figure(m.before), scale.figure(m.after), m.first, m.last))
	}
	c.addGateFindings(threshold)
	c.settle(scale, math.Log1p(max(threshold, c.Smallest)))
	c.Standing = c.standing()
}

func (c *Case) finding(shape Shape, before, after float64, first, last int) Finding {
	f := Finding{Shape: shape, Before: before, After: after, Change: Change(store.Change(c.Kind(), before, after))}
	c.place(&f, first, last)
	return f
}

// place sets the runs that a finding lies between. A negative first stands for the
// baseline that is older than all of them.
func (c *Case) place(f *Finding, first, last int) {
	if first < 0 {
		f.First, f.FromCommit, f.From = 0, c.Runs[0].InForce.Commit, c.Runs[0].InForce.Time
	} else {
		f.First, f.FromCommit, f.From = first, c.Runs[first].Commit, c.Runs[first].Time
	}
	f.Last, f.ToCommit, f.To = last, c.Runs[last].Commit, c.Runs[last].Time
}
