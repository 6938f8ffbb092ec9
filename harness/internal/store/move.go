package store

import (
	"cmp"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

const (
	// usualThreshold serves a run whose cases name none.
	usualThreshold = 0.05
	// rounding is the most that converting a unit changes a figure by.
	rounding = 1e-9
	// comparedLaunches bounds the work of matching each launch with those
	// made in a similar machine state.
	comparedLaunches = 400
)

// Move is one case's new figure beside its baseline.
type Move struct {
	baselines.Series
	From *result.Baseline // nil where the case had none
	Old  float64          // its median
	// Change is positive when worse. It compares launches in similar machine states,
	// so it need not be that of the medians.
	Change  float64
	Finding judge.Finding
	// Doubtful says that it is not confirmed worse, but reads twice as slow or has
	// its whole interval past the threshold.
	Doubtful bool
	Paired   bool // all that is from pairs with the baseline's build
}

// comparer judges a run's series as a check would. The sizes of a saved sweep show
// each other's noise, so none is judged until all are added.
type comparer struct {
	build  judge.Build
	moves  []Move
	trials [][]*judge.Trial // of each move: none with no baseline, and one for each instance if that has several kinds
}

func (c *comparer) add(series baselines.Series, stored result.Stored, of result.Case) {
	m := Move{Series: series, From: stored.Baseline}
	var trials []*judge.Trial
	switch k := kindsOf(stored.Samples, series.Kind()); {
	case stored.Baseline == nil:
		c.build.Cases++
	case k == nil:
		trials = append(trials, c.try(series, stored, of))
	default:
		for _, in := range instancesIn(series.Samples, k.metric, false) {
			kind, _ := k.of(in.name, in.cost)
			series.Samples, of.Instance = in.samples, in.name
			trials = append(trials, c.try(series, k.narrow(stored, kind), of))
		}
	}
	if stored.Baseline != nil {
		m.Old = stats.Median(judge.Values(stored.Samples))
	}
	c.moves = append(c.moves, m)
	c.trials = append(c.trials, trials)
}

func (c *comparer) try(series baselines.Series, stored result.Stored, of result.Case) *judge.Trial {
	c.build.Cases++
	stored.Samples = stats.Thin(stored.Samples, comparedLaunches)
	spec := judge.Spec{
		Build: &c.build, Metric: series.Kind(), Threshold: cmp.Or(of.Threshold, usualThreshold),
		Stored: stored, Saved: true, Size: of.Size,
	}
	if series.FromLog() {
		spec.Sweep = judge.SweepOf(&of.Subject)
	}
	trial := judge.NewTrial(spec)
	for _, sample := range stats.Thin(series.Samples, comparedLaunches) {
		trial.Add(judge.Step{Candidate: sample})
	}
	return trial
}

// judged gives a move for each series, in the order added. It fares as its worst instance does.
func (c *comparer) judged() []Move {
	for i, trials := range c.trials {
		for n, trial := range trials {
			m, worst := c.moves[i], &c.moves[i]
			m.take(trial.Compare(0))
			if n == 0 || cmp.Or(m.gravity()-worst.gravity(), cmp.Compare(m.Change, worst.Change)) > 0 {
				*worst = m
			}
		}
	}
	return c.moves
}

// gravity orders moves by how much they stand in the way of a refresh.
func (m *Move) gravity() int {
	switch {
	case m.Finding == judge.Worse:
		return 2
	case m.Doubtful:
		return 1
	}
	return 0
}

func (m *Move) take(c judge.Comparison) {
	m.Change, m.Finding = Change(m.Kind(), m.Old, m.Median()), c.Finding
	m.Doubtful = c.Serious || c.Finding == judge.Unclear && c.Interval != nil && c.Interval.Low >= c.Threshold && !m.FromLog()
	if c.Change != nil {
		m.Change = *c.Change
	}
}
