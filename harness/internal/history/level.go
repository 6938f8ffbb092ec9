package history

import (
	"math"
	"slices"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

const (
	// enoughLaunches is how many show the scatter.
	enoughLaunches = 2000
	// polishRounds is enough for the medians to settle.
	polishRounds = 4
	// madToSigma scales a median absolute deviation to a normal sigma.
	madToSigma = 1.4826
)

// logScale turns figures into the logarithms that changes are found in. Where a
// figure is zero, it first adds the smallest one that is not to them all.
type logScale struct{ shift float64 }

func scaleOf(runs [][]record.Sample) logScale {
	zero, least := false, math.Inf(1)
	for _, launches := range runs {
		for i := range launches {
			if v := launches[i].Value; v == 0 {
				zero = true
			} else if v < least {
				least = v
			}
		}
	}
	switch {
	case !zero:
		return logScale{}
	case math.IsInf(least, 1):
		return logScale{1}
	}
	return logScale{least}
}

func (s logScale) level(figure float64) float64 { return math.Log(figure + s.shift) }

func (s logScale) figure(level float64) float64 {
	// What is far below the smallest figure is only the rounding of a zero.
	if v := math.Exp(level) - s.shift; !(v < s.shift/100) {
		return v
	}
	return 0
}

// cell is the launches of one run that were made in one state, as logarithms.
type cell struct {
	run, state int
	logs       []float64
	middle     float64
}

// levelsOf gives the logarithm of each run's figure in the machine's commonest
// state, and the scatter of single launches around it. A run that had no
// launch in a known state gets NaN.
//
// It is a median polish of log figure = run + state, which starts from what
// the states cost side by side. So a change that comes only with a new state
// is put down to the machine.
func levelsOf(runs [][]record.Sample, scale logScale) (levels []float64, scatter float64) {
	cells, states := cellsOf(runs, scale)
	commonest := slices.MinFunc(cells, func(a, b cell) int { return a.state - b.state }).state
	levels, effects := make([]float64, len(runs)), make([]float64, states)
	for state := range effects {
		effects[state] = contrast(cells, state, commonest)
	}
	fitLevels(levels, effects, cells)
	for round := 0; round < polishRounds && states > 1; round++ {
		fitEffects(effects, levels, cells)
		fitLevels(levels, effects, cells)
	}
	var deviations []float64
	for _, c := range stats.Thin(cells, max(100, enoughLaunches/len(cells[0].logs))) {
		if len(c.logs) > 1 {
			for _, v := range c.logs {
				deviations = append(deviations, math.Abs(v-levels[c.run]-effects[c.state]))
			}
		}
	}
	if len(deviations) > 0 {
		scatter = madToSigma * median(deviations)
	}
	for i := range levels {
		levels[i] += effects[commonest]
	}
	return levels, scatter
}

// contrast gives how much a state differs from another where the two are
// closest in time: within a run, if any run met both. Further apart, the code
// may have changed too.
func contrast(cells []cell, state, other int) float64 {
	var differences []float64
	closest := math.MaxInt
	var last *cell // the latest cell of either state
	for i, c := range cells {
		if c.state != state && c.state != other {
			continue
		}
		if last != nil && last.state != c.state && c.run-last.run <= closest {
			if c.run-last.run < closest {
				closest, differences = c.run-last.run, nil
			}
			difference := c.middle - last.middle
			if c.state == other {
				difference = -difference
			}
			differences = append(differences, difference)
		}
		last = &cells[i]
	}
	if len(differences) == 0 {
		return 0
	}
	return median(differences)
}

// fitLevels sets each run's level to the median of its launches, less the
// effects of their states.
func fitLevels(levels, effects []float64, cells []cell) {
	var residuals []float64
	for run := range levels {
		for residuals = residuals[:0]; len(cells) > 0 && cells[0].run == run; cells = cells[1:] {
			for _, v := range cells[0].logs {
				residuals = append(residuals, v-effects[cells[0].state])
			}
		}
		slices.Sort(residuals)
		levels[run] = median(residuals)
	}
}

// fitEffects sets each state's effect to the median of its cells, less the
// levels of their runs.
func fitEffects(effects, levels []float64, cells []cell) {
	residuals := make([][]float64, len(effects))
	for _, c := range cells {
		residuals[c.state] = append(residuals[c.state], c.middle-levels[c.run])
	}
	for state := range effects {
		effects[state] = median(residuals[state])
	}
}

// cellsOf sorts launches by run and state, and leaves out those during which
// the state changed. If that is most of them, or if the figure never varies
// within a run, the probe explains nothing, and all count as one state.
func cellsOf(runs [][]record.Sample, scale logScale) (cells []cell, states int) {
	known := judge.StatesOf(runs)
	cells, share := sortLaunches(runs, scale, len(known), known.Of)
	if share >= 0.5 && !neverVaries(runs) {
		return cells, len(known)
	}
	cells, _ = sortLaunches(runs, scale, 1, func(record.Sample) int { return 0 })
	return cells, 1
}

func neverVaries(runs [][]record.Sample) bool {
	repeats := 0
	for _, launches := range runs {
		if slices.ContainsFunc(launches, func(s record.Sample) bool { return s.Value != launches[0].Value }) {
			return false
		}
		repeats += len(launches) - 1
	}
	return repeats >= len(runs)
}

func sortLaunches(runs [][]record.Sample, scale logScale, states int, stateOf func(record.Sample) int) (cells []cell, share float64) {
	var all, sorted float64
	for run, launches := range runs {
		logs := make([][]float64, states)
		for _, s := range launches {
			all++
			if state := stateOf(s); state >= 0 {
				sorted++
				logs[state] = append(logs[state], scale.level(s.Value))
			}
		}
		for state := range logs {
			if len(logs[state]) > 0 {
				slices.Sort(logs[state])
				cells = append(cells, cell{run, state, logs[state], median(logs[state])})
			}
		}
	}
	return cells, sorted / all
}

// median gives NaN for no values.
func median(values []float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	return stats.Median(values)
}
