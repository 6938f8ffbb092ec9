package judge

import (
	"math"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// The chances allowed that an unchanged build fails, over all its cases
// together, by each way that a case can fail. A case has a base build or a
// baseline, never both, so they add up to at most 1%.
const (
	byBet         = 0.004
	byBand        = 0.002
	byStalls      = 0.001
	byLargeChange = 0.003
	byBaseline    = 0.005
)

// Build is what the cases of one run share.
type Build struct {
	Cases int // how many share the allowance for false alarms

	jumpy  []*jumps // of the cases that have shown any
	sweeps map[SweepID]*savedSweep
}

// share gives one case's part of an allowance.
func (b *Build) share(allowance float64) float64 { return allowance / float64(max(b.Cases, 1)) }

// jumps keeps the steps from one launch of a build to its next. No change in
// the code is in them, so they show what noise alone can do.
type jumps struct {
	steps int
	sizes []float64 // sorted: those of the steps that were not tiny
}

// watchedSteps bounds what is kept of a case: the first launches are those that
// the finding of a large change rests on.
const watchedSteps = 4 * largeChangeLaunches

func (b *Build) sawStep(j *jumps, step float64) {
	if j.steps >= watchedSteps {
		return
	}
	j.steps++
	if step = math.Abs(step); step > leastNoise {
		if j.sizes == nil {
			b.jumpy = append(b.jumpy, j)
		}
		j.sizes = stats.Insert(j.sizes, step)
	}
}

// explainedByNoise reports whether the jumps seen anywhere in the build are common
// enough that some case might, by luck, be worse by between least and most n
// times in a row. A machine that flips between two states gives launches that
// agree closely and still mean nothing.
func (b *Build) explainedByNoise(least, most float64, n int) bool {
	var expected float64
	surveyed := stats.Thin(b.jumpy, 500)
	for _, j := range surveyed {
		from, _ := slices.BinarySearch(j.sizes, 0.85*least)
		to, _ := slices.BinarySearch(j.sizes, 1.15*most)
		// Half of all jumps are upwards. One is left out, because a power of a rate
		// that so few steps show comes out too high.
		upwards := float64(max(to-from-1, 0)) / float64(j.steps) / 2
		expected += math.Pow(upwards, float64(n)) * float64(len(b.jumpy)) / float64(len(surveyed))
	}
	return expected > byLargeChange
}
