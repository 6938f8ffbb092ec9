package judge

import (
	"math"
	"slices"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// The reference probe tells which state the machine was in during a launch. On a
// shared host one program can be three times as fast in one state as in another,
// so only launches in the same state may be compared.

// probePart is one of the things that the probe times.
type probePart int

// The parts, and their number.
const (
	pingPong probePart = iota
	memcpy
	socket
	parts
)

// stateWidth is how far a part's level may move within one state. States differ
// by a factor of two or more.
const stateWidth = 0.3

// trust scales each part's logarithm. The memcpy counts for half: it varies
// with what a launch left in the caches, as well as with the machine.
var trust = [parts]float64{pingPong: 1, memcpy: 0.5, socket: 1}

// machineState is the machine's condition during one launch.
type machineState struct {
	Level   [parts]float64 // the mean logarithm of the two readings; 0 where not taken
	Slowest [parts]float64 // the higher of the two
	Moved   [parts]bool    // the two readings are of different states
}

// machineStateOf reads the probes that were taken before and after a launch.
func machineStateOf(s record.Sample) machineState {
	before := [parts]float64{s.Before.PingPong, s.Before.Memcpy, s.Before.Socket}
	after := [parts]float64{s.After.PingPong, s.After.Memcpy, s.After.Socket}
	var st machineState
	for part := range parts {
		if before[part] > 0 && after[part] > 0 {
			a, b := trust[part]*math.Log(before[part]), trust[part]*math.Log(after[part])
			st.Level[part], st.Slowest[part], st.Moved[part] = (a+b)/2, max(a, b), math.Abs(a-b) > stateWidth
		}
	}
	return st
}

// Known reports whether a part was probed.
func (s *machineState) Known(part probePart) bool { return s.Level[part] != 0 }

// distance is how unlike two states are in the parts that matter. It is
// infinite for different states, and where the state changed during a launch.
func distance(p, q *machineState, matters [parts]bool) float64 {
	var sum float64
	for part := range parts {
		if !matters[part] || !p.Known(part) || !q.Known(part) {
			continue
		}
		d := p.Level[part] - q.Level[part]
		if p.Moved[part] || q.Moved[part] || math.Abs(d) > stateWidth {
			return math.Inf(1)
		}
		sum += d * d
	}
	return sum
}

const (
	maxStates = 4
	// stateLaunches is how many launches are enough to show a machine's states.
	stateLaunches = 2000
)

// States is the few states that a machine was mostly in, the commonest first. Each
// is the lower end of a range of the ping-pong, the part of the probe that varies most.
type States []float64

// StatesOf finds the states that some runs met.
func StatesOf(runs [][]record.Sample) (states States) {
	var levels []float64
	for _, launches := range runs {
		for _, s := range stats.Thin(launches, 1+stateLaunches/len(runs)) {
			if state := machineStateOf(s); !state.Moved[pingPong] {
				levels = append(levels, state.Level[pingPong])
			}
		}
	}
	slices.Sort(levels)
	for len(levels) > 0 && len(states) < maxStates {
		var from, to int
		for i, j := 0, 0; i < len(levels); i++ {
			for j < len(levels) && levels[j] <= levels[i]+stateWidth {
				j++
			}
			if j-i > to-from {
				from, to = i, j
			}
		}
		states = append(states, levels[from])
		levels = slices.Delete(levels, from, to)
	}
	return states
}

// Of gives the index of a launch's state, or -1 if it was in none of them throughout.
func (states States) Of(s record.Sample) int {
	state := machineStateOf(s)
	level := state.Level[pingPong]
	return slices.IndexFunc(states, func(floor float64) bool { return !state.Moved[pingPong] && level >= floor && level <= floor+stateWidth })
}
