package compare

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// The chances of calling noise a rise: falseAlarm for all that a case names, and
// lenient for the checks that can only take a name away.
const (
	falseAlarm = 0.002
	lenient    = 0.05
)

// series is one figure in each launch of both builds, pair by pair.
type series struct {
	base, candidate []float64
	// grain is how much one sample adds to the figure. Counting samples has a
	// noise of its own, which a few launches may by luck not show.
	grain float64
}

func (s *series) add(base, candidate float64) {
	s.base, s.candidate = append(s.base, base), append(s.candidate, candidate)
}

func (s series) typical() (base, candidate float64) {
	return stats.Midmean(s.base), stats.Midmean(s.candidate)
}

func (s series) rise() float64 {
	base, candidate := s.typical()
	return candidate - base
}

func (s series) reversed() series { return series{s.candidate, s.base, s.grain} }

// rose reports whether noise would give so large a rise with at most the given
// chance.
func (s series) rose(chance float64) bool {
	n := float64(len(s.base))
	base, candidate := s.typical()
	counting := math.Sqrt(s.grain * (base + candidate) / n)
	if candidate-base <= stats.Z(chance)*counting {
		return false
	}
	// Launches that do not overlap settle it, however wide the noise. Where there
	// are so few that luck could part them, the gap must be wider than any that
	// the machine's state makes.
	gap := 4.0
	if len(s.base) >= 8 {
		gap = 1
	}
	if slices.Min(s.candidate) > gap*slices.Max(s.base) {
		return true
	}
	rise, spread, freedom := s.estimate()
	return rise > distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(1-chance)*spread/math.Sqrt(n)
}

// estimate gives the terms of a t-test. It is a trimmed test of the pairs'
// differences, unless they are so few that pairing would cost too much.
func (s series) estimate() (rise, spread, freedom float64) {
	n := len(s.base)
	if n < 8 {
		spread = math.Sqrt(stat.Variance(s.base, nil) + stat.Variance(s.candidate, nil))
		return stat.Mean(s.candidate, nil) - stat.Mean(s.base, nil), spread, float64(2*n - 2)
	}
	differences := make([]float64, n)
	for i := range differences {
		differences[i] = s.candidate[i] - s.base[i]
	}
	return stats.Midmean(differences), stats.Spread(differences), float64(n - 2*(n/4) - 1)
}

// tally gathers a series for each key.
type tally[K comparable] struct {
	pairs int
	of    map[K]*series
}

func newTally[K comparable](pairs int) tally[K] { return tally[K]{pairs, make(map[K]*series)} }

func (t tally[K]) at(key K) *series {
	if t.of[key] == nil {
		t.of[key] = &series{base: make([]float64, t.pairs), candidate: make([]float64, t.pairs)}
	}
	return t.of[key]
}

// tallyCosts adds each cost to the keys that it has.
func tallyCosts[K comparable](c *comparer, keys func(Cost) []K) tally[K] {
	t := newTally[K](len(c.base))
	for i := range c.base {
		for _, cost := range c.base[i].costs {
			for _, key := range keys(cost) {
				t.at(key).base[i] += cost.Seconds
			}
		}
		for _, cost := range c.candidate[i].costs {
			for _, key := range keys(cost) {
				t.at(key).candidate[i] += cost.Seconds
			}
		}
	}
	grain := max(c.series(func(l timed) float64 { return l.grain }).typical())
	for _, s := range t.of {
		s.grain = grain
	}
	return t
}
