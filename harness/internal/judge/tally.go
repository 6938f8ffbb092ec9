package judge

import (
	"math"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

const (
	// CountedLaunches show that one of the engine's counts repeats. To fail, it takes
	// FewestLaunches like any other figure.
	CountedLaunches = 2
	// countJitter is how far the engine's count of instructions may move between launches.
	countJitter = 0.001
	// leastInstructions is the smallest change in that count that two launches show. They
	// may agree by chance on where rare work falls.
	leastInstructions = 0.5
)

// MayBeExact reports whether a metric counts something, and so can be the same in every launch.
func MayBeExact(m record.Metric) bool { return scaleOf(m).counted && m.Name != catalog.PeakMemory }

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

// Steady reports whether each build has a usual value.
func (t *Tally) Steady() bool {
	_, _, base := t.usual(t.Base)
	_, _, candidate := t.usual(t.Candidate)
	return base && candidate
}

// Change gives the usual value of each build, and reports whether those differ.
func (t *Tally) Change() (count result.CountChange, differs bool) {
	was, baseScatter, baseSteady := t.usual(t.Base)
	now, scatter, steady := t.usual(t.Candidate)
	least := 8 * max(baseScatter, scatter)
	if t.Counted && t.Metric.Name == catalog.Instructions {
		least = max(least, leastInstructions)
	}
	count = result.CountChange{Metric: t.Metric.Name, Unit: t.Metric.Unit, Reference: &was, Value: now, Counted: t.Counted}
	return count, MayBeExact(t.Metric) && baseSteady && steady && math.Abs(now-was) > least
}
