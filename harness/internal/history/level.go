package history

import (
	"math"
	"slices"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

const (
	// stateWidth is the ratio within which probe readings are one state.
	stateWidth = 1.4
	maxStates  = 4
	// polishRounds is enough for the medians to settle.
	polishRounds = 4
	// madToSigma scales a median absolute deviation to a normal sigma.
	madToSigma = 1.4826
)

// cell is the launches of one run that were made in one state, as logarithms.
type cell struct {
	run, state int
	logs       []float64
}

// levelsOf gives the logarithm of each run's figure in the machine's commonest
// state, and the scatter of single launches around it. A run that had no
// launch in a known state gets NaN.
//
// It is a median polish of log figure = run + state, which starts from what
// the states cost side by side. So a change that comes only with a new state
// is put down to the machine.
func levelsOf(runs [][]record.Sample) (levels []float64, scatter float64) {
	cells, states := cellsOf(runs)
	commonest := slices.MinFunc(cells, func(a, b cell) int { return a.state - b.state }).state
	levels, effects := make([]float64, len(runs)), make([]float64, states)
	for state := range effects {
		effects[state] = contrast(cells, state, commonest)
	}
	fitLevels := func() { fitMedians(levels, cells, func(c cell) (int, float64) { return c.run, effects[c.state] }) }
	fitLevels()
	for range polishRounds {
		fitMedians(effects, cells, func(c cell) (int, float64) { return c.state, levels[c.run] })
		fitLevels()
	}
	var deviations []float64
	for _, c := range cells {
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
			difference := median(c.logs) - median(last.logs)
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

// fitMedians sets each element of into to the median of its cells' launches,
// less the other factor's effect.
func fitMedians(into []float64, cells []cell, place func(cell) (index int, other float64)) {
	residuals := make([][]float64, len(into))
	for _, c := range cells {
		i, other := place(c)
		for _, v := range c.logs {
			residuals[i] = append(residuals[i], v-other)
		}
	}
	for i := range into {
		into[i] = median(residuals[i])
	}
}

// cellsOf sorts launches by run and state, and leaves out those during which
// the state changed. If that is most of them, or if the figure never varies
// within a run, the probe explains nothing, and all count as one state.
func cellsOf(runs [][]record.Sample) (cells []cell, states int) {
	floors := statesOf(runs)
	stateOf := func(probe float64) int {
		return slices.IndexFunc(floors, func(floor float64) bool { return probe >= floor && probe <= floor*stateWidth })
	}
	cells, share := sortLaunches(runs, len(floors), func(s record.Sample) int {
		if state := stateOf(s.Before.PingPong); state == stateOf(s.After.PingPong) {
			return state
		}
		return -1
	})
	if share >= 0.5 && !constant(runs) {
		return cells, len(floors)
	}
	cells, _ = sortLaunches(runs, 1, func(record.Sample) int { return 0 })
	return cells, 1
}

func constant(runs [][]record.Sample) bool {
	repeats := 0
	for _, launches := range runs {
		if slices.ContainsFunc(launches, func(s record.Sample) bool { return s.Value != launches[0].Value }) {
			return false
		}
		repeats += len(launches) - 1
	}
	return repeats >= len(runs)
}

func sortLaunches(runs [][]record.Sample, states int, stateOf func(record.Sample) int) (cells []cell, share float64) {
	var all, sorted float64
	for run, launches := range runs {
		logs := make([][]float64, states)
		for _, s := range launches {
			all++
			if state := stateOf(s); state >= 0 {
				sorted++
				logs[state] = append(logs[state], math.Log(s.Value))
			}
		}
		for state := range logs {
			if len(logs[state]) > 0 {
				cells = append(cells, cell{run, state, logs[state]})
			}
		}
	}
	return cells, sorted / all
}

// statesOf gives the lower ends of the ranges that hold most probe readings,
// fullest first. Launches with no probe have a state of their own, at zero.
func statesOf(runs [][]record.Sample) (floors []float64) {
	var probes []float64
	for _, launches := range runs {
		for _, s := range launches {
			probes = append(probes, s.Before.PingPong)
		}
	}
	slices.Sort(probes)
	for len(probes) > 0 && len(floors) < maxStates {
		var from, to int
		for i, j := 0, 0; i < len(probes); i++ {
			for j < len(probes) && probes[j] <= max(probes[i], probes[i]*stateWidth) {
				j++
			}
			if j-i > to-from {
				from, to = i, j
			}
		}
		floors = append(floors, probes[from])
		probes = slices.Delete(probes, from, to)
	}
	return floors
}

// median gives NaN for no values.
func median(values []float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	return stats.Median(values)
}
