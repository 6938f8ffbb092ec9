package judge

import (
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

const (
	// doubt is one side of the 95% interval that reports give, and passEvidence
	// is the same for a bet.
	doubt        = 0.025
	passEvidence = 1 / doubt
	// suspectEvidence gives a case more of the budget.
	suspectEvidence = 5
	// leastNoise is the spread that a few launches are taken to have, however
	// well they agree: a figure with few digits can repeat by chance.
	leastNoise = 0.01
	// jump is a difference that only a change of the machine's state makes.
	jump = 0.4
	// anyState is more than such a change makes: a factor of five.
	anyState = 1.6
	// robustLaunches are enough to set the wild ones aside.
	robustLaunches = 8
	// largeChangeLaunches is how long the test for a large change is tried. By then a bet has
	// won wherever every launch agrees.
	largeChangeLaunches = 24
)

// differences holds how much worse than its reference each launch was.
type differences struct {
	sorted []float64
}

func (d *differences) add(x float64) { d.sorted = stats.Insert(d.sorted, x) }

func (d *differences) count() int { return len(d.sorted) }

func (d *differences) estimate() float64 { return stats.Midmean(stats.Balanced(d.sorted, jump)) }

// lastLook gives the estimate for a single test at the end of the budget,
// which needs about half the launches of a bet. There must be two or more.
func (d *differences) lastLook() stats.Estimate {
	if d.count() < robustLaunches {
		return stats.Mean(d.sorted, leastNoise)
	}
	kept := stats.Balanced(d.sorted, jump)
	if len(kept) < robustLaunches {
		kept = d.sorted
	}
	return stats.Robust(kept)
}

// residuals gives the noise, widened to allow for how little of it was seen.
func (d *differences) residuals() []float64 {
	centre, widening := d.estimate(), stats.Cautious(1, d.count()/2)
	residuals := slices.Clone(stats.Thin(d.sorted, 64))
	for i, x := range residuals {
		residuals[i] = (x - centre) * widening
	}
	return residuals
}

// largeChangeChance is what the test of a large change may spend at its nth
// launch. The shares 1/2, 1/6, 1/12 and so on add up to 1.
func (b *Build) largeChangeChance(n int) float64 {
	k := float64(n - FewestLaunches + 1)
	return b.share(byLargeChange) / (k * (k + 1))
}

// largeChange reports whether a few launches show a change that is far beyond
// their spread: a slowdown with a sign of 1, and a gain with -1. Chance gives the
// probability that normal noise about the margin would do as much.
func (b *Build) largeChange(d *differences, sign, margin float64, chance func() float64) bool {
	n := d.count()
	least, most := min(sign*d.sorted[0], sign*d.sorted[n-1]), max(sign*d.sorted[0], sign*d.sorted[n-1])
	// A change of state may hide part of a huge slowdown in some of the launches.
	huge := least > jump && sign*stats.Median(d.sorted) > anyState
	return n >= FewestLaunches && n <= largeChangeLaunches && least > margin &&
		(huge || chance() <= b.largeChangeChance(n)) && !b.explainedByNoise(least, most, n)
}
