// Package stats holds the pure statistics behind verdicts: estimators that
// shrug off heavy tails, and a test that may be looked at after every launch.
package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Quantile interpolates the p-quantile of xs, which must not be empty.
func Quantile(xs []float64, p float64) float64 {
	sorted := ascending(xs)
	at := p * float64(len(sorted)-1)
	low, high := sorted[int(at)], sorted[int(math.Ceil(at))]
	return low + (high-low)*(at-math.Floor(at))
}

// Median gives the middle of xs, which must not be empty.
func Median(xs []float64) float64 { return Quantile(xs, 0.5) }

// Midmean averages the middle half of xs, which must not be empty. Like the
// median it ignores the tails, but it needs a quarter fewer launches for the
// same precision, and does not stick to the steps of rounded figures.
func Midmean(xs []float64) float64 {
	sorted := ascending(xs)
	cut := trimmed(len(sorted))
	return stat.Mean(sorted[cut:len(sorted)-cut], nil)
}

// Spread is the standard deviation that goes with Midmean: the standard error
// of the midmean of n values is Spread/sqrt(n). It is Tukey and McLaughlin's
// winsorised estimate, and 0 for fewer than two values.
func Spread(xs []float64) float64 {
	n := len(xs)
	if n < 2 {
		return 0
	}
	sorted := slices.Clone(ascending(xs))
	cut := n / 4
	for i := range cut {
		sorted[i], sorted[n-1-i] = sorted[cut], sorted[n-1-cut]
	}
	return stat.StdDev(sorted, nil) * float64(n-1) / float64(n-2*cut-1)
}

// Cautious widens a standard deviation with df degrees of freedom to its upper
// 80% confidence limit, so that a few lucky values do not pass for a quiet machine.
func Cautious(sd float64, df int) float64 {
	if df > 200 {
		return sd
	}
	k := float64(max(df, 1))
	return sd * math.Sqrt(k/distuv.ChiSquared{K: k}.Quantile(0.2))
}

// Z gives the normal deviate that is exceeded with probability p.
func Z(p float64) float64 { return -distuv.UnitNormal.Quantile(p) }

// Thin gives at most n of xs, evenly spaced and in order.
func Thin[T any](xs []T, n int) []T {
	if len(xs) <= n {
		return xs
	}
	kept := make([]T, n)
	for i := range kept {
		kept[i] = xs[i*len(xs)/n]
	}
	return kept
}

// Insert adds x to a sorted slice, which the estimators then need not sort.
func Insert(sorted []float64, x float64) []float64 {
	at, _ := slices.BinarySearch(sorted, x)
	return slices.Insert(sorted, at, x)
}

// trimmed is how many values Midmean drops at each end; of three it keeps the median.
func trimmed(n int) int { return (n + 1) / 4 }

func ascending(xs []float64) []float64 {
	if slices.IsSorted(xs) {
		return xs
	}
	sorted := slices.Clone(xs)
	slices.Sort(sorted)
	return sorted
}

// Balanced drops values that lie further than reach from the median of sorted,
// in pairs, one from each end. Wild values that fall on both sides alike then
// cost no precision, and those that fall on one side still count.
func Balanced(sorted []float64, reach float64) []float64 {
	median := Median(sorted)
	cut := 0
	for most := len(sorted) / 4; cut < most && sorted[cut] < median-reach && sorted[len(sorted)-1-cut] > median+reach; {
		cut++
	}
	return sorted[cut : len(sorted)-cut]
}
