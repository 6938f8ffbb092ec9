package report

import (
	"cmp"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// An aside is a change that is real and fails nothing, which an author still wants
// to hear of: a gain, or a loss under the threshold.

func gain(c *result.Case) bool { return c.Verdict == result.Improved }

// smallLoss reports whether a case passed, though its whole interval is on the slow side.
// Among many cases a few such intervals come by chance, so the loss must also be half
// the threshold. A count that changed has a note of its own.
func smallLoss(c *result.Case) bool {
	return c.Verdict == result.Pass && c.Kind().Timed() && surelyWorse(c) && *c.Change >= c.Threshold/2
}

func surelyWorse(c *result.Case) bool {
	return c.Change != nil && c.Interval != nil && c.Interval.Low > 0
}

// asidesOf gives the sizes of each test that are of one kind, the largest change first.
// A case that was explained is a finding already.
func asidesOf(run *View, ofKind func(*result.Case) bool) []finding {
	chosen := slices.DeleteFunc(slices.Clone(run.cases), func(c *result.Case) bool { return !ofKind(c) || c.Explanation != nil })
	found := mapped(series(chosen), func(sizes []*result.Case) finding { return sizes })
	slices.SortStableFunc(found, func(a, b finding) int { return cmp.Compare(b.largestChange(), a.largestChange()) })
	return found
}

func (f finding) largestChange() (largest float64) {
	for _, c := range f {
		loss := c.Loss(c.Kind())
		largest = max(largest, loss, -loss)
	}
	return largest
}

// asideLine gives an aside's figures on one line.
func (f finding) asideLine() string {
	if len(f) == 1 {
		return join(", ", Movement(f[0]), f.underThreshold())
	}
	return join(", ", f.sizes()+": "+f.change(), f.underThreshold())
}

func (f finding) underThreshold() string {
	if !smallLoss(f[0]) {
		return ""
	}
	return "under the threshold of " + words.ExactPercent(f[0].Threshold)
}
