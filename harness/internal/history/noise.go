package history

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	// leastNoise stands in where figures are rounded so that they repeat.
	leastNoise = 0.001
	// mostStrays is enough for a short history. A long one has room for its strays in
	// the fifth that noiseOf sets aside.
	mostStrays = 3
	// strayFactor times the median step from run to run is about ten sigmas.
	strayFactor = 10
)

// noiseOf estimates the sigma of a run from the differences between
// neighbours, to which a drift adds nothing and a step only one. The largest
// fifth are set aside; a median would set aside half, and miss the second mode
// of a machine that has two speeds.
func noiseOf(levels []float64) float64 {
	differences := differencesOf(levels)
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

// withoutStrays leaves out the few runs that are far from every level that lasted.
// Each makes two large differences, which a short history would take for its noise.
// A run at a level that lasts elsewhere stays, since the machine may have two speeds.
func withoutStrays(levels []float64) []float64 {
	steps := differencesOf(levels)
	for i := range steps {
		steps[i] = math.Abs(steps[i])
	}
	slices.Sort(steps)
	far := strayFactor * max(leastNoise, steps[(len(steps)-1)/2])
	lasting := make([]float64, len(levels))
	for i := range levels {
		lasting[i] = around(levels, i)[window/2]
	}
	slices.Sort(lasting)
	distance := func(level float64) float64 {
		i, _ := slices.BinarySearch(lasting, level)
		return min(math.Abs(level-lasting[max(i-1, 0)]), math.Abs(level-lasting[min(i, len(lasting)-1)]))
	}
	kept := slices.Clone(levels)
	for range min(mostStrays, len(levels)/4) {
		worst := slices.MaxFunc(kept, func(a, b float64) int { return cmp.Compare(distance(a), distance(b)) })
		if distance(worst) <= far {
			break
		}
		i := slices.Index(kept, worst)
		kept = slices.Delete(kept, i, i+1)
	}
	return kept
}

func differencesOf(levels []float64) []float64 {
	differences := make([]float64, len(levels)-1)
	for i := range differences {
		differences[i] = levels[i+1] - levels[i]
	}
	return differences
}

// window is the most runs among which a level that lasts is sure to be the median.
const window = 2*shortestFlat - 1

// around gives the levels in the window around one, sorted.
func around(levels []float64, i int) [window]float64 {
	near := [window]float64(levels[min(max(i-window/2, 0), len(levels)-window):])
	slices.Sort(near[:])
	return near
}

// withoutSpikes replaces a level that is far from those around it, as when one
// build ran on a busy agent. Steps and slopes pass unchanged.
func withoutSpikes(levels []float64, noise float64) []float64 {
	clean := slices.Clone(levels)
	for i, level := range levels {
		near := around(levels, i)
		middle := near[window/2]
		// On a slope the ends of the window are far from its middle too.
		slope := min(near[window/2]-near[window/2-1], near[window/2+1]-near[window/2])
		if math.Abs(level-middle) > 3*noise+2*slope {
			clean[i] = middle
		}
	}
	return clean
}

// longRunNoise gives the sigma that the mean of many runs goes by. It is more than a
// run's own where the machine stays slow or fast for a while. This is Newey and West's
// estimate, from what the stretches leave unexplained.
func longRunNoise(levels []float64, stretches []stretch) float64 {
	residuals := make([]float64, 0, len(levels))
	for _, s := range stretches {
		for i := s.from; i < s.to; i++ {
			residuals = append(residuals, levels[i]-s.at(float64(i)))
		}
	}
	n := len(residuals)
	lags := int(math.Sqrt(float64(n)))
	sum := floats.Dot(residuals, residuals)
	for lag := 1; lag <= lags; lag++ {
		weight := 1 - float64(lag)/float64(lags+1)
		sum += 2 * weight * floats.Dot(residuals[lag:], residuals[:n-lag])
	}
	return math.Sqrt(max(sum, 0) / float64(n))
}
