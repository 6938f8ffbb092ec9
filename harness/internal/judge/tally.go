package judge

import (
	"math"
	"slices"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

const (
	// CountedLaunches show that one of the engine's counts has not changed. A change takes
	// FewestLaunches, since where memory lies can move a count in two launches alike.
	CountedLaunches = 2
	// mostCountedLaunches are spent on a count that varies.
	mostCountedLaunches = 8
	// countJitter is how far the engine's count of instructions may move between launches.
	countJitter = 0.001
	// leastInstructions is the smallest change in that count that is shown. A few
	// launches may agree by chance on where rare work falls.
	leastInstructions = 0.5
)

// MayBeExact reports whether a metric counts something, and so can be the same in every launch.
func MayBeExact(m record.Metric) bool { return !m.Timed() && m.Name != catalog.PeakMemory }

// Tally is a figure in each launch of two builds. It tells an exact count that
// changed, by however little, from a figure that varies.
type Tally struct {
	Metric          record.Metric
	Counted         bool // by the engine
	Base, Candidate []float64
}

// usual gives the value that three launches in four have, and how far those are from it.
func (t *Tally) usual(values []float64) (value, scatter float64, ok bool) {
	fewest, jitter := FewestLaunches, 0.0
	if t.Counted {
		fewest = CountedLaunches
	}
	if t.Counted && t.Metric.Name == catalog.Instructions {
		jitter = countJitter
	}
	if len(values) < fewest {
		return 0, 0, false
	}
	value = stats.Median(values)
	agreeing := 0
	for _, v := range values {
		if off := math.Abs(v - value); off <= jitter*value {
			agreeing, scatter = agreeing+1, max(scatter, off)
		}
	}
	return value, scatter, 4*agreeing >= 3*len(values)
}

// Settled reports whether the launches so far show that the count has changed, or has not.
func (t *Tally) Settled() bool {
	_, differs, steady := t.usualChange()
	return steady && (!differs || len(t.Base) >= FewestLaunches) || len(t.Base) >= mostCountedLaunches
}

// Change gives the usual value of each build, and reports whether those differ.
func (t *Tally) Change() (count result.CountChange, differs bool) {
	count, differs, steady := t.usualChange()
	if t.Counted && !steady && min(len(t.Base), len(t.Candidate)) >= mostCountedLaunches {
		// Luck sets so many launches of two builds wholly apart once in 6,000 times.
		differs = slices.Min(t.Candidate) > slices.Max(t.Base) || slices.Max(t.Candidate) < slices.Min(t.Base)
	}
	return count, differs && MayBeExact(t.Metric) && len(t.Base) >= FewestLaunches
}

func (t *Tally) usualChange() (count result.CountChange, differs, steady bool) {
	was, baseScatter, baseSteady := t.usual(t.Base)
	now, scatter, steady := t.usual(t.Candidate)
	least := 8 * max(baseScatter, scatter)
	if t.Counted && t.Metric.Name == catalog.Instructions {
		least = max(least, leastInstructions)
	}
	steady = steady && baseSteady
	count = result.CountChange{Metric: t.Metric.Name, Unit: t.Metric.Unit, Reference: &was, Value: now, Counted: t.Counted}
	return count, steady && math.Abs(now-was) > least, steady
}
