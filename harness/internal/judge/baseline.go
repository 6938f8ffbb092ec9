package judge

import (
	"cmp"
	"math"
	"slices"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

const (
	// steadyCost is how little a case may differ between states and count as
	// steady across them.
	steadyCost = 0.015
	// constantCost is a spread too small for a timing that the machine affects.
	constantCost = 0.001
)

// point is a launch as the stored comparison sees it.
type point struct {
	cost float64
	machineState
}

func pointsOf(s scale, samples []record.Sample) []point {
	points := make([]point, len(samples))
	for i, sample := range samples {
		points[i] = point{s.cost(sample.Value), machineStateOf(sample)}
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

// baseline knows what a baseline's launches cost in each state that it met.
type baseline struct {
	points   []point
	constant bool
	matters  [parts]bool // false for a part across whose states the case was steady
}

func newBaseline(points []point) *baseline {
	b := &baseline{points: points}
	costs := costsOf(points)
	b.constant = len(points) >= 5 && stats.Quantile(costs, 0.95)-stats.Quantile(costs, 0.05) < 3*constantCost
	for part := range parts {
		b.matters[part] = !b.constant && !b.steadyAcross(part)
	}
	return b
}

// steadyAcross reports whether the baseline met two states of a part of the
// probe, and cost the same in both.
func (b *baseline) steadyAcross(part probePart) bool {
	seen := slices.DeleteFunc(slices.Clone(b.points), func(p point) bool { return !p.Known(part) || p.Moved[part] })
	const few = 5
	if len(seen) < 2*few {
		return false
	}
	slices.SortFunc(seen, func(p, q point) int { return cmp.Compare(p.Level[part], q.Level[part]) })
	lowest, highest := seen[few-1].Level[part], seen[len(seen)-few].Level[part]
	if highest-lowest <= stateWidth {
		return false
	}
	var fast, slow []float64
	for _, p := range seen {
		if p.Level[part] <= lowest+(highest-lowest)/4 {
			fast = append(fast, p.cost)
		} else if p.Level[part] >= highest-(highest-lowest)/4 {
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

// unexplained gives the residual, less all that a slower probe could account for.
func (m match) unexplained() float64 { return m.residual - max(slices.Max(m.drift[:]), 0) }

// match finds the nearest tenth of the baseline's launches in p's state, leaving
// out those with an index in [skipFrom, skipTo). It fails if the baseline
// hardly met that state.
func (b *baseline) match(p point, skipFrom, skipTo int) (match, bool) {
	distances := make([]float64, len(b.points))
	near := make([]float64, 0, len(b.points))
	for i := range b.points {
		if distances[i] = math.Inf(1); i < skipFrom || i >= skipTo {
			distances[i] = distance(&p.machineState, &b.points[i].machineState, b.matters)
		}
		if !math.IsInf(distances[i], 1) {
			near = append(near, distances[i])
		}
	}
	if len(near) < min(4, (len(b.points)+1)/2) {
		return match{}, false
	}
	slices.Sort(near)
	last := min(len(near)-1, max(5, len(near)/10))
	m := match{like: make([]int, 0, last+1)}
	costs := make([]float64, 0, last+1)
	for i := range b.points {
		if distances[i] > near[last] {
			continue
		}
		q := &b.points[i]
		m.like, costs = append(m.like, i), append(costs, q.cost)
		for part := range parts {
			if b.matters[part] && p.Known(part) && q.Known(part) {
				m.drift[part] += p.Level[part] - q.Level[part]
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
func (b *baseline) residuals(points []point, skipFrom, skipTo int) []float64 {
	var residuals []float64
	for _, p := range points {
		if m, ok := b.match(p, skipFrom, skipTo); ok {
			residuals = append(residuals, m.residual)
		}
	}
	return residuals
}

// surplus gives how much more a launch cost than the baseline's slow launches,
// less all that a slower machine could explain. It needs no match.
func (b *baseline) surplus(p point) float64 {
	var slower float64
	for part := range parts {
		if !b.matters[part] || !p.Known(part) {
			continue
		}
		var seen []float64
		for _, q := range b.points {
			if q.Known(part) {
				seen = append(seen, q.Level[part])
			}
		}
		if seen != nil {
			slower = max(slower, p.Slowest[part]-stats.Quantile(seen, 0.75))
		}
	}
	return p.cost - stats.Quantile(costsOf(b.points), 0.9) - min(slower, anyState)
}
