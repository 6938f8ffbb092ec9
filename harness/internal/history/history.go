// Package history finds where a case's figure changed over the runs that a
// store holds.
//
// Each run is reduced to one level, with the effect of the machine's state
// taken out by means of the reference probe. The levels are then cut into the
// few flat or sloping stretches that explain them best. A jump between
// stretches is a step; a slope, or a chain of small jumps, is a drift.
package history

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/reference"
)

// MaxRuns is the most runs of one case that are analysed, since the time grows
// with their square.
const MaxRuns = 5000

// Case is one case's runs on one machine class and branch.
type Case struct {
	ID        string `json:"id"`
	Metric    string `json:"metric"`
	Unit      string `json:"unit"`
	Class     string `json:"class"`
	Placement string `json:"placement"`
	Branch    string `json:"branch"`
	Params    string `json:"params"`
	// Smallest is the least change that would be reported: the threshold, or
	// more on a noisy machine. It is 0 where there are too few runs.
	Smallest float64   `json:"smallest"`
	Findings []Finding `json:"findings"`
	Runs     []Run     `json:"runs"`
}

// Run is one point of a history.
type Run struct {
	Time   time.Time `json:"time"`
	Commit string    `json:"commit"`
	Value  float64   `json:"value"` // the median, as measured
	// Level is the figure in the machine's commonest state, which is what the
	// findings rest on. It is 0 if the machine was never steady in the run.
	Level    float64 `json:"level,omitempty"`
	Launches int     `json:"launches"`
	Version  int64   `json:"version,omitempty"` // set where the run became the baseline
}

// Kind is the shape of a change.
type Kind string

// The kinds.
const (
	Step  Kind = "step"
	Drift Kind = "drift"
)

// Finding is a change that happened after the run First, and by the run Last.
type Finding struct {
	Kind   Kind    `json:"kind"`
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	Change float64 `json:"change"`    // positive when worse
	First  int     `json:"first_run"` // an index into Runs
	Last   int     `json:"last_run"`
	// FromCommit..ToCommit is the range of commits that holds the cause.
	FromCommit string `json:"from_commit"`
	ToCommit   string `json:"to_commit"`
}

// Options chooses what to read.
type Options struct {
	Want      func(baselines.Summary) bool
	Last      int     // runs of each case
	Threshold float64 // the smallest change to report
}

// Read gives the histories in a store, with their findings.
func Read(ctx context.Context, ledger *reference.Ledger, opt Options) ([]Case, error) {
	timelines, err := ledger.Timelines(ctx)
	if err != nil {
		return nil, err
	}
	cases := []Case{}
	for _, timeline := range timelines {
		wanted := slices.DeleteFunc(timeline, func(s baselines.Summary) bool { return !opt.Want(s) })
		for _, line := range byBranch(reference.Distinct(wanted)) {
			c, err := read(ctx, ledger.Store, line[max(0, len(line)-opt.Last):], opt.Threshold)
			if err != nil {
				return nil, err
			}
			cases = append(cases, c)
		}
	}
	return cases, nil
}

// byBranch splits runs by branch. Those that name none, as on a detached HEAD,
// go with the branch that has most.
func byBranch(runs []baselines.Summary) [][]baselines.Summary {
	count, commonest := make(map[string]int), ""
	for _, run := range runs {
		if branch := run.Entry.Branch; branch != "" {
			if count[branch]++; count[branch] > count[commonest] {
				commonest = branch
			}
		}
	}
	var lines [][]baselines.Summary
	index := make(map[string]int)
	for _, run := range runs {
		branch := cmp.Or(run.Entry.Branch, commonest)
		if _, ok := index[branch]; !ok {
			index[branch], lines = len(lines), append(lines, nil)
		}
		lines[index[branch]] = append(lines[index[branch]], run)
	}
	return lines
}

func read(ctx context.Context, store *baselines.Store, line []baselines.Summary, threshold float64) (Case, error) {
	key := line[0].Key
	c := Case{ID: key.ID, Metric: key.Metric, Unit: line[0].Unit, Class: key.Class, Placement: key.Placement, Params: key.Params}
	// An accepted run belongs where it was measured, not where it was accepted.
	slices.SortStableFunc(line, func(a, b baselines.Summary) int { return a.Entry.Measured.Compare(b.Entry.Measured) })
	launches := make([][]record.Sample, len(line))
	for i, run := range line {
		var err error
		if launches[i], err = store.Thinned(ctx, run); err != nil {
			return c, err
		}
		e := run.Entry
		c.Branch = cmp.Or(e.Branch, c.Branch)
		c.Runs = append(c.Runs, Run{Time: cmp.Or(e.Measured, e.Time), Commit: e.Commit, Value: run.Median, Launches: run.Launches, Version: e.Version})
	}
	c.analyse(launches, threshold)
	return c, nil
}

// analyse fills in the levels and findings from the launches of each run.
func (c *Case) analyse(launches [][]record.Sample, threshold float64) {
	levels, scatter := levelsOf(launches)
	for i, level := range levels {
		if !math.IsNaN(level) {
			c.Runs[i].Level = math.Exp(level)
		}
	}
	c.Findings = []Finding{}
	found, smallest := changes(levels, scatter, math.Log1p(threshold))
	if !math.IsNaN(smallest) {
		c.Smallest = math.Expm1(smallest)
	}
	for _, m := range found {
		before, after := math.Exp(m.before), math.Exp(m.after)
		c.Findings = append(c.Findings, Finding{
			Kind: m.kind, Before: before, After: after, Change: reference.Change(before, after, c.Unit),
			First: m.first, Last: m.last, FromCommit: c.Runs[m.first].Commit, ToCommit: c.Runs[m.last].Commit,
		})
	}
}
