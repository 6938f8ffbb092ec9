package stats

import (
	"math"
	"slices"
)

// strategy stakes a share of its wealth on each value being positive. The
// payout grows with the value up to scale; a scale of 0 bets on the sign alone.
type strategy struct{ scale, stake, weight float64 }

// The first strategy wins fastest when every value agrees. The rest suit
// smaller effects, under noise from a fraction of a percent to tens of percent.
// The weights sum to 1.
var strategies = [...]strategy{
	{0, 0.95, 0.3}, {0, 0.6, 0.1}, {0, 0.25, 0.05},
	{0.02, 0.8, 0.1}, {0.02, 0.3, 0.05},
	{0.06, 0.8, 0.1}, {0.06, 0.45, 0.1}, {0.06, 0.15, 0.05},
	{0.15, 0.7, 0.05}, {0.15, 0.35, 0.05}, {0.15, 0.1, 0.05},
}

// tie is the size below which a value counts as zero, so that rounding in a
// logarithm is never evidence.
const tie = 1e-9

// Bet is a sequential test that values are centred above zero. Its zero value
// is ready to use.
//
// If each value is as likely to be x as -x, or leans below zero, no strategy
// can expect to gain. By Ville's inequality the Evidence then reaches 1/α, at
// any time at all, with probability at most α.
type Bet struct {
	started bool
	wealth  [len(strategies)]float64 // of each strategy, as a multiple of what it began with
}

// richest keeps a wealth finite. Giving money away cannot make a bet unfair.
const richest = 1e100

// payout gives what one value multiplies a strategy's wealth by.
func (s strategy) payout(x float64) float64 {
	if math.Abs(x) < tie {
		return 1
	}
	return 1 + s.stake*x/max(math.Abs(x), s.scale)
}

// Add settles the bet on one more value.
func (b *Bet) Add(x float64) {
	for i, s := range &strategies {
		if !b.started {
			b.wealth[i] = 1
		}
		b.wealth[i] = min(b.wealth[i]*s.payout(x), richest)
	}
	b.started = true
}

// Evidence is the wealth now, having started with 1.
func (b *Bet) Evidence() float64 {
	if !b.started {
		return 1
	}
	var wealth float64
	for i, s := range &strategies {
		wealth += s.weight * b.wealth[i]
	}
	return wealth
}

// Wins reports whether a Bet on n values reaches the given evidence nine times
// in ten, when each value is gap plus or minus one of the residuals.
func Wins(gap float64, residuals []float64, n int, evidence float64) bool {
	var wealth float64
	for _, s := range &strategies {
		var sum, squares float64
		for _, r := range residuals {
			up, down := math.Log(s.payout(gap+r)), math.Log(s.payout(gap-r))
			sum, squares = sum+up+down, squares+up*up+down*down
		}
		count := float64(2 * len(residuals))
		mean := sum / count
		deviation := math.Sqrt(max(squares/count-mean*mean, 0) * float64(n))
		wealth += s.weight * math.Exp(float64(n)*mean-nineInTen*deviation)
	}
	return wealth >= evidence
}

var nineInTen = Z(0.1)

// Least gives the lowest x in (0, most] for which a condition holds, to within
// about 1%. The condition must go on holding as x rises.
func Least(most float64, holds func(x float64) bool) (x float64, ok bool) {
	if !holds(most) {
		return 0, false
	}
	for low := most / 1e5; most > 1.01*low; {
		if middle := math.Sqrt(low * most); holds(middle) {
			most = middle
		} else {
			low = middle
		}
	}
	return most, true
}

// Unanimous gives the fewest values that can bring a Bet to the given evidence.
func Unanimous(evidence float64) int {
	var b Bet
	n := 0
	for ; b.Evidence() < evidence; n++ {
		b.Add(1)
	}
	return n
}

// Bounds gives the centres that xs do not reject with the given evidence on
// either side. It is a confidence sequence: it holds wherever sampling stopped.
// With too few values there are no bounds, and ok is false.
func Bounds(xs []float64, evidence float64) (low, high float64, ok bool) {
	if len(xs) < Unanimous(evidence) {
		return 0, 0, false
	}
	negated := make([]float64, len(xs))
	for i, x := range xs {
		negated[i] = -x
	}
	return lowerBound(xs, evidence), -lowerBound(negated, evidence), true
}

// lowerBound bisects: the evidence against a centre falls as the centre rises.
func lowerBound(xs []float64, evidence float64) float64 {
	rejected, kept := slices.Min(xs)-1, slices.Max(xs)
	for kept-rejected > 1e-5 {
		centre := (rejected + kept) / 2
		var b Bet
		for _, x := range xs {
			b.Add(x - centre)
		}
		if b.Evidence() >= evidence {
			rejected = centre
		} else {
			kept = centre
		}
	}
	return kept
}
