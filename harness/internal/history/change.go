package history

import (
	"math"
	"slices"
)

// FewestRuns is how many runs it takes to find anything.
const FewestRuns = 2 * shortestFlat

// A machine's noise is not independent from run to run: it stays slow or fast
// for a while, and a test of significance alone would report every such spell.
// So a change must also be large beside the noise of single runs and launches.
// The factors come from recordings of unchanged programs.
const (
	beyondWorstRun    = 1.6
	beyondLaunchNoise = 2.0
	beyondDoubt       = 8.0 // times the noise of runs, however launches scatter
	// leastNoise stands in where figures are rounded so that they repeat.
	leastNoise = 0.001
	// cutSlack, in variances, gives a cut's place with about 99% confidence.
	cutSlack = 10
)

// move is a change of level between the runs first and last.
type move struct {
	shape         Shape
	before, after float64
	first, last   int
}

func (m move) size() float64 { return m.after - m.before }

// then gives two moves in one direction as one: a drift, unless a single jump
// makes up most of it.
func (m move) then(next move) move {
	both := move{Drift, m.before, next.after, m.first, next.last}
	for _, part := range []move{m, next} {
		if part.shape == Step && part.size()/both.size() > 0.6 {
			both.shape, both.first, both.last = Step, part.first, part.last
		}
	}
	return both
}

// changes finds the steps and drifts of at least threshold among logarithmic
// levels, some of which may be NaN. It also gives the smallest that it would
// report, which is more than threshold where the noise is large.
func changes(all []float64, scatter, threshold float64) (found []move, smallest float64) {
	var levels []float64
	var runs []int
	for i, level := range all {
		if !math.IsNaN(level) {
			levels, runs = append(levels, level), append(runs, i)
		}
	}
	if len(levels) < FewestRuns {
		return nil, math.NaN()
	}
	noise := noiseOf(levels)
	levels = withoutSpikes(levels, noise)
	// The more runs there are, the further the worst of them strays.
	worst := math.Sqrt(2 * math.Log(float64(len(levels))))
	smallest = max(threshold, (worst+beyondWorstRun)*noise, min(beyondLaunchNoise*scatter, beyondDoubt*noise))
	for _, m := range joined(movesOf(levels, noise), smallest) {
		if math.Abs(m.size()) >= smallest {
			m.first, m.last = runs[m.first], runs[m.last]
			found = append(found, m)
		}
	}
	return found, smallest
}

// noiseOf estimates the sigma of a run from the differences between
// neighbours, to which a drift adds nothing and a step only one. The largest
// fifth are set aside; a median would set aside half, and miss the second mode
// of a machine that has two speeds.
func noiseOf(levels []float64) float64 {
	differences := make([]float64, len(levels)-1)
	for i := range differences {
		differences[i] = levels[i+1] - levels[i]
	}
	trend := median(differences)
	for i := range differences {
		differences[i] = math.Abs(differences[i] - trend)
	}
	slices.Sort(differences)
	const normalFourFifths = 1.2816 * math.Sqrt2
	n := float64(len(differences))
	// With few runs the estimate may be too low by chance.
	return max(leastNoise, differences[int(0.8*n-0.5)]/normalFourFifths*(1+3/n))
}

// withoutSpikes replaces a level that is far from those around it, as when one
// build ran on a busy agent. Steps and slopes pass unchanged.
func withoutSpikes(levels []float64, noise float64) []float64 {
	const window = 2*shortestFlat - 1
	clean := slices.Clone(levels)
	for i, level := range levels {
		from := min(max(i-window/2, 0), len(levels)-window)
		near := slices.Sorted(slices.Values(levels[from : from+window]))
		middle := near[window/2]
		// On a slope the ends of the window are far from its middle too.
		slope := min(near[window/2]-near[window/2-1], near[window/2+1]-near[window/2])
		if math.Abs(level-middle) > 3*noise+2*slope {
			clean[i] = middle
		}
	}
	return clean
}

// movesOf gives every slope and jump of the best partition, in order.
func movesOf(levels []float64, noise float64) (moves []move) {
	s, variance := sumsOf(levels), noise*noise
	stretches := s.partition(variance * (12 + 3*math.Log(float64(len(levels)))))
	for i, b := range stretches {
		if i > 0 {
			a := stretches[i-1]
			first, last := s.plausibleCuts(a, b, cutSlack*variance)
			moves = append(moves, move{Step, a.at(float64(a.to - 1)), b.at(float64(b.from)), first - 1, last})
		}
		if b.slope != 0 {
			moves = append(moves, move{Drift, b.at(float64(b.from)), b.at(float64(b.to - 1)), b.from, b.to - 1})
		}
	}
	return moves
}

// joined makes one drift of neighbouring slopes and small jumps, for as long as
// they do not turn back by much.
func joined(moves []move, smallest float64) (joint []move) {
	sudden := func(m move) bool { return m.shape == Step && math.Abs(m.size()) >= smallest }
	for _, m := range moves {
		if n := len(joint); n > 0 && !sudden(m) && !sudden(joint[n-1]) {
			last := &joint[n-1]
			if last.size()*m.size() > 0 {
				*last = last.then(m)
				continue
			}
			if m.shape == Step && math.Abs(m.size()) < min(smallest, math.Abs(last.size()))/2 {
				last.after = m.after
				continue
			}
		}
		joint = append(joint, m)
	}
	return joint
}
