package judge

import (
	"math"

	"github.com/wiregauge/wiregauge/harness/internal/cause"
)

// A stall is a launch far slower than its reference. The midmean ignores a few,
// as it must for noise, so they are counted apart: those that only the candidate
// has are a slowdown, however good its other launches are.

// stallSizes are the slowdowns from which a launch counts as a stall. Each has its
// own count, since a machine that jumps by the first would drown the second.
var stallSizes = [...]float64{jump, anyState}

// PassLaunches is how many launches a case needs to pass before the budget ends.
// They miss a stall in every fifth launch as seldom as a pass is wrong.
const PassLaunches = 17

// stallCount is how many stalls of one size the candidate had, and how many its
// reference had in as many launches.
type stallCount struct{ candidate, reference float64 }

// lopsided reports whether n launches show a candidate that stalls more often.
// One stall counts only until it is plainly rare.
func (c stallCount) lopsided(n int) bool {
	if c.candidate < 2 && (c.candidate == 0 || n >= 2*PassLaunches) {
		return false
	}
	return c.candidate >= 3*c.reference || c.candidate-c.reference >= 2*math.Sqrt(c.candidate+c.reference)
}

// stalls is what a comparison has seen of them.
type stalls struct {
	counts   [len(stallSizes)]stallCount
	launches int
	// These add up the time that the launches took for the same work.
	candidateTime, referenceTime float64
}

// mean gives the slowdown of all the launches together.
func (s *stalls) mean() float64 { return math.Log(s.candidateTime / s.referenceTime) }

// suspected gives the number of stalls that stand in the way of a pass: they are
// lopsided, and together cost the threshold.
func (s *stalls) suspected(b bar) (count int) {
	if s.launches == 0 || !b.reached(s.mean()) {
		return 0
	}
	for _, c := range s.counts {
		if c.lopsided(s.launches) {
			count = max(count, int(c.candidate))
		}
	}
	return count
}

// serious reports whether stalls make the case twice as slow on average.
func (s *stalls) serious(b bar) bool { return s.suspected(b) > 0 && s.mean() >= twofold }

// describe puts the mean in place of an estimate that does not see the stalls.
func (s *stalls) describe(o *conclusion, b bar) {
	o.cause, o.Stalls, o.estimate, o.bounded = cause.Stalls, s.suspected(b), s.mean(), false
}

// stallsAmong counts a baseline's stalls, given how much slower than usual each
// of its launches was.
func stallsAmong(residuals []float64) stalls {
	s := stalls{launches: len(residuals)}
	for _, residual := range residuals {
		s.referenceTime += math.Exp(residual)
		for i, size := range stallSizes {
			if residual > size {
				s.counts[i].reference++
			}
		}
	}
	return s
}
