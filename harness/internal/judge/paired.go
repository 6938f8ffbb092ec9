package judge

import (
	"fmt"
	"math"

	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

const (
	// passEvidence rules a slowdown out. It is one side of the 95% interval
	// that reports give.
	passEvidence = 40
	// improvementPairs is how long a case that has passed, and looks better,
	// may go on to show that it is.
	improvementPairs = 48
)

// paired compares launches of two builds that were made in random order, so
// that each difference is as likely to be above the true change as below it.
type paired struct {
	scale     scale
	threshold float64
	worse     sequence
	harmless  stats.Bet // that the change is under the threshold
	better    stats.Bet
	probes    []float64 // the candidate's probe against the base's, pair by pair
	verdict   result.Verdict
}

func newPaired(spec Spec) *paired {
	p := &paired{scale: scaleOf(spec.Unit)}
	p.threshold = p.scale.difference(spec.Threshold)
	p.worse = sequence{build: spec.Build, amount: p.threshold}
	return p
}

func (p *paired) pairs() int { return len(p.worse.sorted) }

func (p *paired) add(l Launch) {
	if p.verdict != "" {
		return
	}
	d := p.scale.cost(l.Candidate.Value) - p.scale.cost(l.Base.Value)
	p.worse.add(d)
	p.harmless.Add(p.threshold - d)
	p.better.Add(-d)
	if a, b := stateOf(l.Candidate), stateOf(l.Base); a.known(pingPong) && b.known(pingPong) {
		p.probes = append(p.probes, a.level[pingPong]-b.level[pingPong])
	}
	looksBetter := p.worse.estimate() <= -p.threshold
	switch {
	case p.worse.failed():
		p.verdict = result.Regression
	case looksBetter && p.better.Evidence() >= 1/p.worse.build.alpha():
		p.verdict = result.Improved
	case p.ruledOut() && (!looksBetter || p.pairs() >= improvementPairs):
		p.verdict = result.Pass
	}
}

func (p *paired) ruledOut() bool { return p.harmless.Evidence() >= passEvidence && !p.worse.large() }

func (p *paired) state() State {
	if p.verdict != "" {
		return Settled
	}
	return p.worse.openState()
}

func (p *paired) conclude(reach int) finding {
	f := finding{verdict: p.verdict, measured: true, estimate: p.worse.estimate(), detectable: p.detectable(reach)}
	f.low, f.high, f.bounded = stats.Bounds(p.worse.sorted, passEvidence)
	on := count(p.pairs(), "pair", "pairs")
	switch {
	case p.verdict == result.Regression:
		f.reason = "slower than the base build"
		f.evidence = []string{"confirmed on " + count(p.worse.fresh, "fresh pair", "fresh pairs") + p.probeNote()}
	case p.verdict == result.Improved:
		f.reason = "faster than the base build, confirmed on " + on
	case p.ruledOut():
		f.verdict = result.Pass
		f.reason = fmt.Sprintf("%s rule out a slowdown of %s", on, p.scale.percent(p.threshold))
	default:
		f.verdict = result.Inconclusive
		f.reason = fmt.Sprintf("the budget ended after %s, which %s", on, f.ruleOut(p.scale))
		if p.worse.confirmed() {
			f.evidence = []string{"confirmed slower than the base build, by an estimate that is under the threshold"}
		}
		f.needed = p.needed()
	}
	return f
}

func (p *paired) probeNote() string {
	if len(p.probes) == 0 {
		return ""
	}
	return "; " + probeNote(stats.Midmean(p.probes))
}

func (f finding) ruleOut(s scale) string {
	if !f.bounded {
		return "can rule nothing out"
	}
	return "can rule out only a slowdown past " + s.percent(max(f.high, f.estimate))
}

// noise is the spread of the differences, allowing for how few there may be.
func (p *paired) noise() float64 { return stats.Cautious(stats.Spread(p.worse.sorted), p.pairs()/2) }

// needed estimates the pairs in all that take the case to the nearer verdict.
func (p *paired) needed() int {
	if p.pairs() < 4 {
		return p.worse.fewest()
	}
	estimate, noise := p.worse.estimate(), stats.Spread(p.worse.sorted)
	n := pairsFor(passEvidence, noise, max(p.threshold-estimate, p.threshold/4))
	if p.worse.large() {
		n = pairsFor(1/p.worse.build.alpha(), noise, estimate)
	}
	return max(int(n), p.pairs()*3/2, p.worse.fewest())
}

// pairsFor gives the pairs in which a bet reaches the given evidence nine times
// in ten, when the differences are centred gap away from what it tests.
func pairsFor(evidence, noise, gap float64) float64 {
	return float64(stats.Unanimous(evidence)) + math.Pow(deviates(evidence)*noise/gap, 2)
}

// deviates gives how many standard errors that takes. About a tenth of the
// wealth is on strategies near the best one.
func deviates(evidence float64) float64 { return math.Sqrt(2*math.Log(10*evidence)) + stats.Z(0.1) }

// detectable gives the smallest slowdown that reach pairs would have caught
// nine times in ten. That takes a confirmation, and an estimate that is at the
// threshold at some moment after it.
func (p *paired) detectable(reach int) float64 {
	if p.pairs() < 4 || reach < p.worse.fewest() {
		return 0
	}
	noise, evidence := p.noise(), 1/p.worse.build.alpha()
	// The estimate of a slowdown of just the threshold wanders about it. By
	// the arcsine law it stays below from pair n to pair 30n in 6% of runs.
	if 30*pairsFor(evidence, noise/2, p.threshold) <= float64(reach) {
		return p.threshold
	}
	// The margin is wider than nine in ten needs: a case that stops early tends
	// to be one whose pairs happened to be quiet.
	return max(p.confirmable(reach), p.threshold+stats.Z(0.02)*noise/math.Sqrt(float64(reach)))
}

// confirmable inverts pairsFor: it gives the smallest slowdown that reach pairs
// confirm nine times in ten, whatever the threshold.
func (p *paired) confirmable(reach int) float64 {
	if reach < p.worse.fewest() {
		return 0
	}
	z := deviates(1 / p.worse.build.alpha())
	return max(z*p.noise()/math.Sqrt(float64(reach-p.worse.fewest()+1)), 1e-4)
}

// Noise is what pairs of one build against itself say about a case.
type Noise struct {
	Spread     float64 // of one launch, as a fraction
	Detectable float64 // with the given reach, whatever the threshold; 0 where nothing is
	Pairs      int     // that confirm a slowdown of the threshold's size nine times in ten
}

// Calibrate measures noise from at least four pairs of the same build.
func Calibrate(spec Spec, pairs []Launch, reach int) Noise {
	p := newPaired(spec)
	for _, l := range pairs {
		p.worse.add(p.scale.cost(l.Candidate.Value) - p.scale.cost(l.Base.Value))
	}
	return Noise{
		Spread:     stats.Spread(p.worse.sorted) / math.Sqrt2,
		Detectable: p.scale.change(p.confirmable(reach)),
		Pairs:      max(p.worse.fewest(), int(pairsFor(1/spec.Build.alpha(), p.noise(), p.threshold))),
	}
}
