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
}

func (b *baseline) variance(s scale, runs [][]record.Sample) variance {
	b = &baseline{points: stats.Thin(b.points, surveyed), matters: b.matters}
	var v variance
	steps := b.steps(s, runs)
	v.runs = len(steps)
	if len(b.points) < 3 {
		// Such a baseline shows no spread of its own, so the runs' includes a launch's.
		v.run, v.guessed = runGuess, true
		if len(steps) >= 2 {
			v.run, v.guessed = max(runFloor, stats.Cautious(typical(steps), len(steps))), false
		}
		return v
	}
	var drift float64
	v.launch, drift = b.ownNoise()
	v.run = max(runShare*v.launch, drift)
	if len(steps) > 0 {
		n := float64(len(steps))
		v.run = math.Sqrt((priorRuns*v.run*v.run + n*math.Pow(typical(steps), 2)) / (priorRuns + n))
	}
	v.run = max(v.run, runFloor)
	return v
}

// ownNoise sets each stretch of the baseline against the rest of it.
func (b *baseline) ownNoise() (launch, drift float64) {
	var all, offsets, sampling []float64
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
	}
	if len(offsets) >= 3 {
		drift = math.Sqrt(max(0, stat.Mean(offsets, nil)-stat.Mean(sampling, nil)))
	}
	return stats.Cautious(stats.Spread(all), len(all)-1), drift
}

// steps gives the difference from each recorded run to the next, starting at
// the baseline. Unlike the runs' distances from the baseline, the steps do not
// grow when the code creeps slower, so creep is never taken for noise.
func (b *baseline) steps(s scale, runs [][]record.Sample) []float64 {
	var steps []float64
	var last float64
	for _, run := range runs {
		residuals := b.residuals(pointsOf(s, stats.Thin(run, matched)), 0, 0)
		if len(residuals) > 0 && len(residuals) >= min(len(run), matched)/3 {
			offset := stats.Midmean(residuals)
			steps, last = append(steps, math.Abs(offset-last)), offset
		}
	}
	if len(steps) == 0 {
		return nil
	}
	// A step far beyond the usual is a change in the code. With one or two
	// steps there is no usual, and the guess stands in.
	usual := runGuess
	if len(steps) >= 3 {
		usual = max(stats.Quantile(steps, 0.4), runFloor)
	}
	return slices.DeleteFunc(steps, func(step float64) bool { return step > 5*usual })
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
