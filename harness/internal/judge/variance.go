package judge

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

const (
	// blocks is how many stretches a baseline is cut into, to see it drift.
	blocks = 6
	// runShare is the least that two runs are taken to differ by, as a share
	// of the spread of single launches, until recorded runs say otherwise.
	runShare = 0.4
	// runFloor is the least that two runs are ever taken to differ by.
	runFloor = 0.005
	// runGuess stands in where there are too few samples to show any spread.
	runGuess = 0.05
	// priorRuns is how many recorded runs count as much as the baseline's own drift.
	priorRuns = 4
	// noveltyFactor times the median novelty is about three standard deviations of
	// a step, if the runs differ by normal noise.
	noveltyFactor = 12
	// manyRuns are enough to believe in any noise that they show.
	manyRuns = 8
	// surveyed bounds the baseline's launches that the variance is taken from,
	// and matched those of each recorded run, so that a long history costs little.
	surveyed = 180
	matched  = 16
)

// variance is the noise that a stored comparison has to allow for, as standard
// deviations of cost.
type variance struct {
	launch  float64 // of one launch, within a machine state
	run     float64 // of the difference between two unchanged runs of endless length
	runs    int     // how many recorded runs went into that
	guessed bool
	stalls  stalls // the baseline's own, as those of a reference
}

func (b *baseline) variance(s scale, runs [][]record.Sample) variance {
	b = &baseline{points: stats.Thin(b.points, surveyed), matters: b.matters}
	var v variance
	offsets := b.offsets(s, runs)
	if len(b.points) < 3 {
		// Such a baseline shows no spread of its own, so the runs' includes a launch's.
		steps := noiseSteps(offsets, 0, 3*runGuess)
		v.run, v.guessed, v.runs = runGuess, true, len(steps)
		if len(steps) >= 2 {
			v.run, v.guessed = max(runFloor, stats.Cautious(typical(steps), len(steps))), false
		}
		return v
	}
	residuals, drift := b.ownNoise()
	v.launch, v.stalls = stats.Cautious(stats.Spread(residuals), len(residuals)-1), stallsAmong(residuals)
	v.run = max(runShare*v.launch, drift)
	own := 3 * max(math.Hypot(v.run, v.launch), 2*runFloor)
	steps := noiseSteps(offsets, own, own)
	v.runs = len(steps)
	if len(steps) > 0 {
		n := float64(len(steps))
		v.run = math.Sqrt((priorRuns*v.run*v.run + n*math.Pow(typical(steps), 2)) / (priorRuns + n))
	}
	v.run = max(v.run, runFloor)
	return v
}

// ownNoise sets each stretch of the baseline against the rest of it, and gives
// all the residuals.
func (b *baseline) ownNoise() (all []float64, drift float64) {
	var offsets, sampling []float64
	for block := range blocks {
		from, to := block*len(b.points)/blocks, (block+1)*len(b.points)/blocks
		residuals := b.residuals(b.points[from:to], from, to)
		all = append(all, residuals...)
		if len(residuals) >= 4 {
			offsets = append(offsets, math.Pow(stats.Midmean(residuals), 2))
			sampling = append(sampling, math.Pow(standardError(residuals), 2))
		}
	}
	if len(all) < 3 {
		all = costsOf(b.points)
		centre := stats.Midmean(all)
		for i := range all {
			all[i] -= centre
		}
	}
	if len(offsets) >= 3 {
		drift = math.Sqrt(max(0, stat.Mean(offsets, nil)-stat.Mean(sampling, nil)))
	}
	return all, drift
}

// offsets gives each recorded run's distance from the baseline, after a zero for
// the baseline itself.
func (b *baseline) offsets(s scale, runs [][]record.Sample) []float64 {
	offsets := []float64{0}
	for _, run := range runs {
		residuals := b.residuals(pointsOf(s, stats.Thin(run, matched)), 0, 0)
		if len(residuals) > 0 && len(residuals) >= min(len(run), matched)/3 {
			offsets = append(offsets, stats.Midmean(residuals))
		}
	}
	return offsets
}

// noiseSteps gives the differences from each run to the next, without those that
// are changes in the code. Unlike the runs' distances from the baseline, steps do
// not grow when the code creeps slower, so creep is never taken for noise.
//
// A step up to least is always noise. With too few runs to show what is usual, so
// is one up to assumed.
func noiseSteps(offsets []float64, least, assumed float64) []float64 {
	// A run's novelty is its distance from the nearest level that it may have come
	// back to. Noise is always new, and a revert is not.
	var steps, novelties []float64
	for i := 1; i < len(offsets); i++ {
		step := math.Abs(offsets[i] - offsets[i-1])
		steps = append(steps, step)
		novelties = stats.Insert(novelties, min(step, math.Abs(offsets[i]-offsets[max(i-2, 0)]), math.Abs(offsets[i])))
	}
	most := assumed
	if n := len(novelties); n >= 3 {
		most = max(least, 5*runFloor, noveltyFactor*novelties[(n-1)/2])
	}
	// A few changes in a row look like noise, and only many runs can show that
	// noise is so large.
	if len(steps) < manyRuns {
		most = min(most, max(jump, least))
	}
	return slices.DeleteFunc(steps, func(step float64) bool { return step > most })
}

// typical gives the root mean square.
func typical(steps []float64) float64 {
	var sum float64
	for _, step := range steps {
		sum += step * step
	}
	return math.Sqrt(sum / float64(len(steps)))
}

// Steadiness describes a run that is to become a baseline.
type Steadiness struct {
	Constant bool    // its figure does not vary
	Run      float64 // the standard deviation that a later run will be allowed
}

// Survey describes samples, of which there must be some.
func Survey(samples []record.Sample, metric record.Metric) Steadiness {
	s := scaleOf(metric).fitted(samples)
	b := newBaseline(pointsOf(s, samples))
	return Steadiness{Constant: b.constant, Run: b.variance(s, nil).run}
}
