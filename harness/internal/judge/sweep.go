package judge

import (
	"cmp"
	"math"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

const (
	// fewestInSweep is how many cases it takes for one slow case not to look like scatter.
	fewestInSweep = 6
	// scatterDF makes the tails of a sweep's scatter heavier than a normal's, as
	// the degrees of freedom of Student's t.
	scatterDF = 8
	// mostTogether is how far the steps between neighbours can understate their noise:
	// threefold, where that has a correlation of 0.9.
	mostTogether = 3
)

// SweepID names the cases of a log that show each other's noise: the sizes of one
// row, or the rows of one test that have no size.
type SweepID struct{ test, row, variant, instance, metric string }

// SweepOf gives a case's sweep.
func SweepOf(s *result.Subject) SweepID {
	if !s.Size.Known() {
		return SweepID{test: s.Test, metric: s.Metric}
	}
	return SweepID{s.Test, s.Row, s.Variant, s.Instance, s.Metric}
}

// savedSweep is the cases of one SweepID that have a baseline.
type savedSweep struct {
	build  *Build
	cases  []*logged
	survey *survey // nil until it is needed, and after a new sample
}

// survey is what a sweep's changes show, in each direction.
type survey struct{ slower, faster direction }

type direction struct {
	scatter   scatter
	confirmed map[*logged]cause.Kind // the changes that clear the noise, alone or in a band
}

func (b *Build) join(l *logged) *savedSweep {
	if b.sweeps == nil {
		b.sweeps = make(map[SweepID]*savedSweep)
	}
	s := cmp.Or(b.sweeps[l.spec.Sweep], &savedSweep{build: b})
	s.cases = append(s.cases, l)
	b.sweeps[l.spec.Sweep] = s
	return s
}

// allowance gives the chance of a false alarm that one case may take by itself.
// The bands take the other half of each case's share.
func (s *savedSweep) allowance() float64 {
	if len(s.cases) < fewestInSweep {
		return s.build.share(byBaseline)
	}
	return s.build.share(byBaseline) / 2
}

func (s *savedSweep) surveyed() *survey {
	if s.survey == nil {
		cases := slices.DeleteFunc(slices.Clone(s.cases), func(l *logged) bool { return len(l.costs) == 0 })
		slices.SortStableFunc(cases, func(a, b *logged) int { return cmp.Compare(a.spec.Size.Int64(), b.spec.Size.Int64()) })
		s.survey = &survey{slower: s.weigh(cases, 1), faster: s.weigh(cases, -1)}
	}
	return s.survey
}

// weigh tests the cases for slowdowns or, with a sign of -1, for gains.
func (s *savedSweep) weigh(cases []*logged, sign float64) direction {
	changes := make([]float64, len(cases))
	for i, c := range cases {
		changes[i] = sign * c.change()
	}
	d := direction{scatter: scatterOf(changes, cases[0].spec.Size.Known()), confirmed: make(map[*logged]cause.Kind)}
	// clears gives the change of a range of cases, and whether noise cannot explain it.
	clears := func(from, to int, allowance float64) (float64, bool) {
		change := stats.Midmean(changes[from:to])
		if !cases[from].reached(change) {
			return change, false
		}
		runs := noiseOf(levelsOfBand(cases[from:to]))
		return change, change-cases[from].margin > noiseBound(runs, d.scatter, to-from, allowance)
	}
	for i, c := range cases {
		if _, ok := clears(i, i+1, s.allowance()); ok {
			d.confirmed[c] = cause.Confirmed
		}
	}
	if len(cases) < fewestInSweep {
		return d
	}
	for _, b := range bandsOf(len(cases)) {
		change, ok := clears(b.from, b.to, s.allowance()*float64(len(cases))*b.share)
		for i := b.from; ok && i < b.to; i++ {
			// A case that is nearer to no change than to the band's is a healthy neighbour.
			if changes[i] >= change/2 {
				d.confirmed[cases[i]] = cmp.Or(d.confirmed[cases[i]], cause.InBand)
			}
		}
	}
	return d
}

// scatter is the noise that a sweep's own changes show. It rests on two things that
// noise does and a slowdown does not: it differs from each size to the next, and it
// makes sizes faster too.
type scatter struct {
	apart    float64 // the standard deviation that each size has by itself
	together float64 // that of a disturbance which lasts for several sizes
	spike    float64 // the largest gain of one size over both its neighbours
}

func scatterOf(changes []float64, sized bool) scatter {
	if len(changes) < fewestInSweep {
		return scatter{}
	}
	steps := make([]float64, len(changes)-1)
	for i := range steps {
		steps[i] = math.Abs(changes[i+1] - changes[i])
	}
	// The few edges of a slow band hardly move the median step. A slowdown that differs
	// from size to size does, but brings no gain.
	quartile := stats.Z(0.25)
	bestGain := max(-slices.Min(changes), 0)
	s := scatter{apart: min(stats.Median(steps)/(math.Sqrt2*quartile), bestGain)}
	if !sized {
		return s
	}
	// A real gain is level across its sizes, so gains count only as far as the steps allow.
	gains := min(-stats.Quantile(changes, 0.25)/quartile, mostTogether*s.apart)
	s.together = max(gains, 0)
	for i := 1; i < len(changes)-1; i++ {
		s.spike = max(s.spike, min(changes[i-1], changes[i+1], 0)-changes[i])
	}
	return s
}

// spread gives the standard deviation of the midmean of so many neighbours.
func (s scatter) spread(cases int) float64 {
	return max(s.apart/math.Sqrt(float64(cases)), s.together)
}

// noiseBound gives the change that noise alone gives so many neighbours with probability p.
func noiseBound(runs runNoise, s scatter, cases int, p float64) float64 {
	scattered := stats.Estimate{Error: s.spread(cases), DF: scatterDF}.Margin(p)
	return math.Hypot(runs.bound(p), max(scattered, s.spike/float64(cases)))
}
