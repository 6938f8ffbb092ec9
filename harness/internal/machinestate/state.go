// Package machinestate tells from the reference probe which state the machine
// was in during a launch. On a shared host one program can be three times as
// fast in one state as in another, so only launches in the same state may be
// compared.
package machinestate

import (
	"math"

	"github.com/wiregauge/wiregauge/engine/record"
)

// Part is one of the things that the probe times.
type Part int

// The parts, and their number.
const (
	PingPong Part = iota
	Memcpy
	Socket
	Parts
)

// Width is how far a part's level may move within one state. States differ by
// a factor of two or more.
const Width = 0.3

// trust scales each part's logarithm. The memcpy counts for half: it varies
// with what a launch left in the caches, as well as with the machine.
var trust = [Parts]float64{PingPong: 1, Memcpy: 0.5, Socket: 1}

// State is the machine's condition during one launch.
type State struct {
	Level   [Parts]float64 // the mean logarithm of the two readings; 0 where not taken
	Slowest [Parts]float64 // the higher of the two
	Moved   [Parts]bool    // the two readings are of different states
}

// Of reads the probes that were taken before and after a launch.
func Of(s record.Sample) State {
	before := [Parts]float64{s.Before.PingPong, s.Before.Memcpy, s.Before.Socket}
	after := [Parts]float64{s.After.PingPong, s.After.Memcpy, s.After.Socket}
	var st State
	for part := range Parts {
		if before[part] > 0 && after[part] > 0 {
			a, b := trust[part]*math.Log(before[part]), trust[part]*math.Log(after[part])
			st.Level[part], st.Slowest[part], st.Moved[part] = (a+b)/2, max(a, b), math.Abs(a-b) > Width
		}
	}
	return st
}

// Known reports whether a part was probed.
func (s *State) Known(part Part) bool { return s.Level[part] != 0 }

// Distance is how unlike two states are in the parts that matter. It is
// infinite for different states, and where the state changed during a launch.
func Distance(p, q *State, matters [Parts]bool) float64 {
	var sum float64
	for part := range Parts {
		if !matters[part] || !p.Known(part) || !q.Known(part) {
			continue
		}
		d := p.Level[part] - q.Level[part]
		if p.Moved[part] || q.Moved[part] || math.Abs(d) > Width {
			return math.Inf(1)
		}
		sum += d * d
	}
	return sum
}
