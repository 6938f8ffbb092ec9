package judge

import (
	"math"
	"slices"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// loggedRuns bounds the earlier runs that a log's noise is taken from.
const loggedRuns = 20

// logged compares the figures of a log with a baseline. Its samples may all come
// from one process, and then say nothing of how two runs differ. So a finding of
// the stored comparison stands only if it also clears the noise that the recorded
// runs and the rest of the sweep show.
type logged struct {
	*stored
	sweep  *savedSweep
	levels []level // oldest first
}

func newLogged(spec Spec) *logged {
	l := &logged{stored: newStored(spec)}
	l.levels = levelsOf(l.scale, spec.Stored)
	l.sweep = spec.Build.join(l)
	return l
}

func (l *logged) add(step Step) {
	l.stored.add(step)
	l.sweep.survey = nil
}

func (l *logged) conclude(maxLaunches int) conclusion {
	o := l.stored.conclude(maxLaunches)
	// A number of bytes does not move with the machine.
	if !o.bounded || o.cause == cause.Exact || l.spec.Metric.Unit == record.Byte {
		return o
	}
	survey := l.sweep.surveyed()
	side := survey.slower
	if o.finding == Better {
		side = survey.faster
	}
	runs := noiseOf(l.levels)
	scattered := side.scatter.spread(1)
	// A guess stands in the way of a failure, but is no reason to doubt a pass.
	if o.finding == Same && o.estimate+passZ*max(runs.shown, scattered) < l.threshold {
		return o
	}
	spread := math.Hypot(runs.spread(), scattered)
	o.low = min(o.low, o.estimate-passZ*spread)
	o.high = max(o.high, o.estimate+passZ*spread)
	o.detectable = max(o.detectable, l.margin+noiseBound(runs, side.scatter, 1, l.sweep.allowance())+stats.Z(0.05)*spread)
	o.Baseline.Spread = max(o.Baseline.Spread, runs.spread())
	o.Baseline.Assumed = runs.guessed() && o.Baseline.Spread <= runGuess
	o.Baseline.Runs = runs.steps
	o.Baseline.Scatter = scattered
	switch by, stands := side.confirmed[l]; {
	case stands && (o.finding == Worse || o.finding == Better):
		o.cause = by
	case o.finding != Unclear:
		o.Baseline.Spike = o.finding == Worse && side.scatter.spike > passZ*spread
		o.finding, o.cause = Unclear, cause.TooFewSaved
	}
	return o
}

// level is one earlier run of a case, or of a band.
type level struct {
	offset float64 // its cost, less the baseline's
	repeat bool    // it is of the same commit as the run before it
}

func levelsOf(s scale, stored result.Stored) []level {
	baseline := s.cost(stats.Median(Values(stored.Samples)))
	points := stored.History[max(len(stored.History)-loggedRuns-1, 0):]
	levels := make([]level, len(points))
	for i, p := range points {
		levels[i].offset = s.cost(p.Value) - baseline
		// A baseline is often made anew because something besides the commit changed.
		levels[i].repeat = i > 0 && !p.Baseline && p.Commit != "" && p.Commit == points[i-1].Commit
	}
	return levels
}

// runNoise is what earlier runs show of how far two unchanged runs differ.
type runNoise struct {
	shown float64 // the standard deviation of their steps
	steps int
}

func noiseOf(levels []level) runNoise {
	var offsets, repeats []float64
	for i, l := range levels {
		offsets = append(offsets, l.offset)
		if !l.repeat {
			continue
		}
		// Past a jump, another build is likelier than noise, whatever was checked out.
		if step := math.Abs(l.offset - levels[i-1].offset); step <= jump {
			repeats = append(repeats, step)
		}
	}
	var n runNoise
	// Two levels look like a regression and its revert, unless one commit gave both.
	for _, steps := range [][]float64{noiseSteps(offsets, 0, 3*runGuess), repeats} {
		// The very same figure again may be a stale log, and shows no lack of noise.
		steps = slices.DeleteFunc(steps, func(step float64) bool { return step == 0 })
		if len(steps) > 0 {
			n.shown = max(n.shown, typical(steps))
			n.steps = max(n.steps, len(steps))
		}
	}
	return n
}

func (n runNoise) guessed() bool { return n.steps < 2 }

func (n runNoise) spread() float64 {
	if n.guessed() {
		return max(n.shown, runGuess)
	}
	return max(stats.Cautious(n.shown, n.steps), runFloor)
}

// bound gives the change that this noise exceeds with probability p. A few quiet
// runs may be luck, so they lower the guess only as far as Student's t allows.
func (n runNoise) bound(p float64) float64 {
	plain := stats.Z(p) * n.spread()
	if n.guessed() {
		return plain
	}
	student := stats.Estimate{Error: max(n.shown, runFloor), DF: n.steps}.Margin(p)
	return max(plain, min(student, stats.Z(p)*runGuess))
}

// levelsOfBand gives the midmean of the cases in each of the latest runs.
func levelsOfBand(cases []*logged) []level {
	shortest := slices.MinFunc(cases, func(a, b *logged) int { return len(a.levels) - len(b.levels) })
	levels := slices.Clone(shortest.levels)
	offsets := make([]float64, len(cases))
	for run := range levels {
		for i, c := range cases {
			offsets[i] = c.levels[len(c.levels)-len(levels)+run].offset
		}
		levels[run].offset = stats.Midmean(offsets)
	}
	return levels
}
