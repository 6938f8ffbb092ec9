package judge

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// The parts of the reference probe.
const (
	pingPong = iota
	memcpy
	socket
	parts
)

const (
	// sameState is how far, as a difference of logarithms, a probe may move
	// within one machine state. States differ by a factor of two or more.
	sameState = 0.3
	// steadyCost is how little a case may differ between states and count as
	// steady across them.
	steadyCost = 0.015
	// constantCost is a spread too small for a timing that the machine affects.
	constantCost = 0.001
)

// trust scales each part's logarithm. The memcpy counts for half: it varies
// with what a launch left in the caches, as well as with the machine.
var trust = [parts]float64{pingPong: 1, memcpy: 0.5, socket: 1}

// state is the machine's condition during one launch.
type state struct {
	level [parts]float64 // the mean logarithm of the two readings; 0 where not taken
	moved [parts]bool    // the two readings are of different states
}

func stateOf(s record.Sample) state {
	before := [parts]float64{s.Before.PingPong, s.Before.Memcpy, s.Before.Socket}
	after := [parts]float64{s.After.PingPong, s.After.Memcpy, s.After.Socket}
	var st state
	for part := range parts {
		if before[part] > 0 && after[part] > 0 {
			a, b := trust[part]*math.Log(before[part]), trust[part]*math.Log(after[part])
			st.level[part], st.moved[part] = (a+b)/2, math.Abs(a-b) > sameState
		}
	}
	return st
}

func (s *state) known(part int) bool { return s.level[part] != 0 }

func probeNote(drift float64) string {
	if math.Abs(drift) > 0.05 {
		return "reference probe unsteady, which the verdict allows for"
	}
	return fmt.Sprintf("reference probe steady (%+.1f%%)", 100*math.Expm1(drift))
}

// point is a launch as the stored comparison sees it.
type point struct {
	cost float64
	state
}

func pointsOf(s scale, samples []record.Sample) []point {
	points := make([]point, len(samples))
	for i, sample := range samples {
		points[i] = point{s.cost(sample.Value), stateOf(sample)}
	}
	return points
}

func costsOf(points []point) []float64 {
	costs := make([]float64, len(points))
	for i, p := range points {
		costs[i] = p.cost
	}
	return costs
}

// atlas knows what a baseline's launches cost in each state that it met.
type atlas struct {
	points   []point
	constant bool
	matters  [parts]bool // false for a part across whose states the case was steady
}

func newAtlas(points []point) *atlas {
	a := &atlas{points: points}
	costs := costsOf(points)
	a.constant = len(points) >= 5 && stats.Quantile(costs, 0.95)-stats.Quantile(costs, 0.05) < 3*constantCost
	for part := range parts {
		a.matters[part] = !a.constant && !a.steadyAcross(part)
	}
	return a
}

// steadyAcross reports whether the baseline met two states of a part of the
// probe, and cost the same in both.
func (a *atlas) steadyAcross(part int) bool {
	seen := slices.DeleteFunc(slices.Clone(a.points), func(p point) bool { return !p.known(part) || p.moved[part] })
	const few = 5
	if len(seen) < 2*few {
		return false
	}
	slices.SortFunc(seen, func(p, q point) int { return cmp.Compare(p.level[part], q.level[part]) })
	lowest, highest := seen[few-1].level[part], seen[len(seen)-few].level[part]
	if highest-lowest <= sameState {
		return false
	}
	var fast, slow []float64
	for _, p := range seen {
		if p.level[part] <= lowest+(highest-lowest)/4 {
			fast = append(fast, p.cost)
		} else if p.level[part] >= highest-(highest-lowest)/4 {
			slow = append(slow, p.cost)
		}
	}
	se := math.Hypot(standardError(fast), standardError(slow))
	return math.Abs(stats.Midmean(slow)-stats.Midmean(fast))+se < steadyCost
}

func standardError(xs []float64) float64 { return stats.Spread(xs) / math.Sqrt(float64(len(xs))) }

// match is a launch set against the baseline's launches that are most like it.
type match struct {
	residual float64        // its cost, less theirs
	drift    [parts]float64 // its probes, less theirs
	like     []int          // which they are
}

// distance is how unlike two states are, and infinite for different ones.
func (a *atlas) distance(p, q *state) float64 {
	var sum float64
	for part := range parts {
		if !a.matters[part] || !p.known(part) || !q.known(part) {
			continue
		}
		d := p.level[part] - q.level[part]
		if p.moved[part] || q.moved[part] || math.Abs(d) > sameState {
			return math.Inf(1)
		}
		sum += d * d
	}
	return sum
}

// match finds the nearest tenth of the baseline's launches in p's state, leaving
// out those with an index in [skipFrom, skipTo). It fails if the baseline
// hardly met that state.
func (a *atlas) match(p point, skipFrom, skipTo int) (match, bool) {
	distances := make([]float64, len(a.points))
	near := make([]float64, 0, len(a.points))
	for i := range a.points {
		if distances[i] = math.Inf(1); i < skipFrom || i >= skipTo {
			distances[i] = a.distance(&p.state, &a.points[i].state)
		}
		if !math.IsInf(distances[i], 1) {
			near = append(near, distances[i])
		}
	}
	if len(near) < min(4, (len(a.points)+1)/2) {
		return match{}, false
	}
	slices.Sort(near)
	last := min(len(near)-1, max(5, len(near)/10))
	m := match{like: make([]int, 0, last+1)}
	costs := make([]float64, 0, last+1)
	for i := range a.points {
		if distances[i] > near[last] {
			continue
		}
		q := &a.points[i]
		m.like, costs = append(m.like, i), append(costs, q.cost)
		for part := range parts {
			if a.matters[part] && p.known(part) && q.known(part) {
				m.drift[part] += p.level[part] - q.level[part]
			}
		}
	}
	for part := range parts {
		m.drift[part] /= float64(len(costs))
	}
	m.residual = p.cost - stats.Midmean(costs)
	return m, true
}

// residuals matches each of points, and drops those in unknown states.
func (a *atlas) residuals(points []point, skipFrom, skipTo int) []float64 {
	var residuals []float64
	for _, p := range points {
		if m, ok := a.match(p, skipFrom, skipTo); ok {
			residuals = append(residuals, m.residual)
		}
	}
	return residuals
}
