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

// compare judges a series as a check would, as one of a number of cases.
func compare(series baselines.Series, stored result.Stored, threshold float64, cases int) Move {
	m := Move{Series: series, From: stored.Baseline}
	if stored.Baseline == nil {
		return m
	}
	m.Old = stats.Median(judge.Values(stored.Samples))
	stored.Samples = stats.Thin(stored.Samples, comparedLaunches)
	c := judge.Compare(stored, stats.Thin(series.Samples, comparedLaunches), series.Kind(), cmp.Or(threshold, usualThreshold), cases)
	m.Change, m.Finding = Change(series.Kind(), m.Old, series.Median()), c.Finding
	m.Doubtful = c.Serious || c.Finding == judge.Unclear && c.Interval != nil && c.Interval.Low >= c.Threshold && series.Params != ""
	if c.Change != nil {
		m.Change = *c.Change
	}
	return m
}
