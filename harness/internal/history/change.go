package history

import "math"

// FewestRuns is how many runs it takes to find anything.
const FewestRuns = 2 * shortestFlat

// A machine's noise is not independent from run to run: it stays slow or fast
// for a while, and a test of significance alone would report every such spell.
// So a change must also be large beside the noise of single runs and launches.
// The factors come from recordings of unchanged programs. With one launch a run,
// nothing shows how launches scatter, and a long spell can pass for a step.
const (
	beyondWorstRun    = 1.6
	beyondLaunchNoise = 2.0
	beyondDoubt       = 8.0 // times the noise of runs, however launches scatter
	// A step that has lastingRuns on each side may be smaller beside a run's noise. It
	// must then be further beyond the launches', since a shared machine's own slow spells
	// are nearly that large, and so many standard errors. In simulations with independent
	// noise of 3.5%, this finds nine in ten steps of 10% with 20 runs on each side, of 8%
	// with 30, and of 7% with 50.
	lastingRuns              = 10
	lastingBeyondLaunchNoise = 3.0
	lastingErrors            = 6.0
	// cutSlack, in variances, gives a cut's place with about 99% confidence.
	cutSlack = 10
	// mostOfIt is the share of a change that one jump must have for it to be a step.
	mostOfIt = 0.6
)

// move is a change of level between the runs first and last.
type move struct {
	shape         Shape
	before, after float64
	first, last   int
	// lasting is the least size at which the runs on either side bear a step out. It
	// is infinite where they are few, and for a drift.
	lasting float64
}

func (m move) size() float64 { return m.after - m.before }

// reaches reports whether the move is of a size that is plain to see, or has lasted.
func (m move) reaches(plain float64) bool { return math.Abs(m.size()) >= min(plain, m.lasting) }

// then gives two moves in one direction as one: a drift, unless a single jump
// makes up most of it.
func (m move) then(next move) move {
	both := move{Drift, m.before, next.after, m.first, next.last, math.Inf(1)}
	for _, part := range []move{m, next} {
		if part.shape == Step && part.size()/both.size() > mostOfIt {
			both.shape, both.first, both.last = Step, part.first, part.last
		}
	}
	return both
}

// changes finds the steps and drifts of at least threshold among logarithmic
// levels, some of which may be NaN. It also gives the smallest that it would
// report, which is more than threshold where the noise is large.
func changes(all []float64, scatter, threshold float64) (found []move, smallest float64) {
	var levels []float64
	var runs []int
	for i, level := range all {
		if !math.IsNaN(level) {
			levels, runs = append(levels, level), append(runs, i)
		}
	}
	if len(levels) < FewestRuns {
		return nil, math.NaN()
	}
	noise := noiseOf(withoutStrays(levels))
	levels = withoutSpikes(levels, noise)
	// The more runs there are, the further the worst of them strays.
	worst := math.Sqrt(2 * math.Log(float64(len(levels))))
	plain := max(threshold, (worst+beyondWorstRun)*noise, min(beyondLaunchNoise*scatter, beyondDoubt*noise))
	moves := movesOf(levels, noise, max(threshold, noise, lastingBeyondLaunchNoise*scatter))
	smallest = plain
	for _, m := range joined(moves, plain) {
		if m.reaches(plain) {
			m.first, m.last = runs[m.first], runs[m.last]
			found = append(found, m)
			smallest = min(smallest, m.lasting)
		}
	}
	return found, smallest
}

// movesOf gives every slope and jump of the best partition, in order. However long
// a step lasts, it must be of the size least.
func movesOf(levels []float64, noise, least float64) (moves []move) {
	s, variance := sumsOf(levels), noise*noise
	stretches := s.partition(variance * (12 + 3*math.Log(float64(len(levels)))))
	// The cuts have taken up part of any wandering, so what is left of it counts twice.
	wander := max(1, longRunNoise(levels, stretches)/noise)
	for i, b := range stretches {
		if i > 0 {
			a := stretches[i-1]
			first, last := s.plausibleCuts(a, b, cutSlack*variance)
			lasting := max(least, lastingErrors*noise*wander*wander*stepError(a, b))
			moves = append(moves, move{Step, a.at(float64(a.to - 1)), b.at(float64(b.from)), first - 1, last, lasting})
		}
		if b.slope != 0 {
			moves = append(moves, move{Drift, b.at(float64(b.from)), b.at(float64(b.to - 1)), b.from, b.to - 1, math.Inf(1)})
		}
	}
	return moves
}

// stepError gives the standard error, in sigmas, of the step between two long and flat
// stretches. It is infinite for any others.
func stepError(a, b stretch) float64 {
	before, after := float64(a.to-a.from), float64(b.to-b.from)
	if a.slope != 0 || b.slope != 0 || min(before, after) < lastingRuns {
		return math.Inf(1)
	}
	return math.Sqrt(1/before + 1/after)
}

// joined makes one drift of neighbouring slopes and small jumps, for as long as
// they do not turn back by much.
func joined(moves []move, smallest float64) (joint []move) {
	sudden := func(m move) bool { return m.shape == Step && m.reaches(smallest) }
	for _, m := range moves {
		if n := len(joint); n > 0 && !sudden(m) && !sudden(joint[n-1]) {
			last := &joint[n-1]
			if last.size()*m.size() > 0 {
				*last = last.then(m)
				continue
			}
			if m.shape == Step && math.Abs(m.size()) < min(smallest, math.Abs(last.size()))/2 {
				last.after = m.after
				continue
			}
		}
		joint = append(joint, m)
	}
	return joint
}
