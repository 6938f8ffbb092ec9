package judge

import (
	"math"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// scale turns a metric's figures into costs.
type scale struct {
	sign float64 // 1 where lower figures are better, and -1 where higher ones are
	// zero stands in for a figure of 0, which has no logarithm.
	zero float64
	// counted is set for a figure that no clock measures, and so may be exact.
	counted bool
}

func scaleOf(m record.Metric) scale {
	s := scale{sign: 1, zero: 1e-30}
	if m.Higher() {
		s.sign = -1
	}
	s.counted = !m.Timed()
	return s
}

// fitted puts zero a little below the least of some figures, so that a count
// which is only sometimes zero does not seem to vary without bound.
func (s scale) fitted(samples []record.Sample) scale {
	least, zeros := math.Inf(1), false
	for _, sample := range samples {
		if zeros = zeros || sample.Value == 0; sample.Value > 0 {
			least = min(least, sample.Value)
		}
	}
	if zeros && !math.IsInf(least, 1) {
		s.zero = least / 2
	}
	return s
}

func (s scale) cost(value float64) float64 { return s.sign * math.Log(max(value, s.zero)) }

// worseBy gives how much more the candidate of a pair cost than its base. Two
// slices that were taken one after the other met the same machine far more often
// than two whole launches did, so they are compared where there are any.
func (s scale) worseBy(l Step) float64 {
	differences := make([]float64, min(len(l.CandidateSlices), len(l.BaseSlices)))
	if len(differences) == 0 {
		return s.cost(l.Candidate.Value) - s.cost(l.Base.Value)
	}
	for i := range differences {
		differences[i] = s.cost(l.CandidateSlices[i]) - s.cost(l.BaseSlices[i])
	}
	return stats.Midmean(differences)
}

// change turns a difference of costs into the fraction that reports give. It
// is rounded so that a threshold comes back as it was written, and bounded so
// that it is always a JSON number.
func (s scale) change(d float64) float64 {
	d = min(max(d, -50), 50)
	return math.Round(s.sign*math.Expm1(s.sign*d)*1e9)/1e9 + 0 // adding 0 clears a minus zero
}

// difference is the inverse of change. A bandwidth cannot fall by 100%, so a
// threshold relaxed that far stops at 99%.
func (s scale) difference(change float64) float64 {
	return s.sign * math.Log1p(max(s.sign*change, -0.99))
}

// bar is what a case is held to, in costs.
type bar struct {
	threshold float64 // the estimate that a regression needs
	margin    float64 // half the threshold: what it must be confirmed above
}

func (s scale) bar(threshold float64) bar {
	return bar{s.difference(threshold), s.difference(threshold / 2)}
}

// rounding keeps a slowdown of exactly the threshold from slipping under it.
const rounding = 1e-9

func (b bar) reached(change float64) bool { return change >= b.threshold-rounding }
