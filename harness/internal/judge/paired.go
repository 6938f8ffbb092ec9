package judge

import (
	"math"
	"slices"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// improvementPairs is how long a case that has passed, and looks better, may go
// on to show that it is.
const improvementPairs = 48

// waiverPairs bounds what is spent on telling a slowdown from the size of its waiver.
const waiverPairs = 100

// paired compares launches of two builds that were made in random order, so
// that each difference is as likely to be above the true change as below it.
type paired struct {
	differences
	bar
	build *Build
	scale scale

	allocations bool // the metric is Go's allocs/op

	bases           []record.Sample
	base, candidate []float64 // costs, pair by pair
	varied          bool      // some launch differed from another of its build
	jumps           jumps
	probes          []float64 // the candidate's probe against the base's

	worse    stats.Bet // that the change is above the margin
	harmless stats.Bet // that it is under the threshold
	better   stats.Bet
	curve    *Curve // nil for a case that stands alone

	stalls  stalls
	stalled [len(stallSizes)]stats.Bet // that a stall is the candidate's

	waived float64 // the slowdown that a waiver covers, or 0

	finding Finding
	cause   cause.Kind
}

func newPaired(spec Spec) *paired {
	s := scaleOf(spec.Metric)
	return &paired{build: spec.Build, scale: s, bar: s.bar(spec.Threshold), curve: spec.Curve, waived: s.difference(spec.Waived), allocations: spec.Metric.Name == "allocs/op"}
}

func (p *paired) add(l Step) {
	switch {
	case p.finding == NoFinding:
		p.record(l)
		p.finding, p.cause = p.decide()
	case p.nearWaiver():
		p.record(l)
	}
}

// nearWaiver reports whether a confirmed slowdown may lie on either side of its waiver's
// size. A few pairs confirm a large one, and leave its size to chance.
func (p *paired) nearWaiver() bool {
	if p.finding != Worse || p.waived == 0 || p.cause == cause.Exact || p.cause == cause.Stalls || p.count() >= waiverPairs {
		return false
	}
	e := p.lastLook()
	return math.Abs(e.Centre-p.waived) < e.Margin(byBet)
}

func (p *paired) record(l Step) {
	base, candidate := p.scale.cost(l.Base.Value), p.scale.cost(l.Candidate.Value)
	if last := p.count() - 1; last >= 0 {
		p.build.sawStep(&p.jumps, base-p.base[last])
		p.build.sawStep(&p.jumps, candidate-p.candidate[last])
		p.varied = p.varied || base != p.base[last] || candidate != p.candidate[last]
	}
	p.bases, p.base, p.candidate = append(p.bases, l.Base), append(p.base, base), append(p.candidate, candidate)
	d := p.scale.worseBy(l)
	p.differences.add(d)
	p.worse.Add(d - p.margin)
	p.harmless.Add(p.threshold - d)
	p.better.Add(-d)
	p.countStall(base, d)
	const part = pingPong
	if a, b := machineStateOf(l.Candidate), machineStateOf(l.Base); a.Known(part) && b.Known(part) {
		p.probes = append(p.probes, a.Level[part]-b.Level[part])
	}
}

// countStall takes a pair's difference. If the candidate is no slower than the
// margin, a stall is at least as likely to be the base's.
func (p *paired) countStall(base, d float64) {
	s := &p.stalls
	s.launches, s.referenceTime, s.candidateTime = s.launches+1, s.referenceTime+math.Exp(base), s.candidateTime+math.Exp(base+d)
	for i, size := range stallSizes {
		if d-p.margin > size {
			s.counts[i].candidate++
			p.stalled[i].Add(1)
		} else if d-p.margin < -size {
			s.counts[i].reference++
			p.stalled[i].Add(-1)
		}
	}
}

func (p *paired) stallsConfirmed() bool {
	var evidence float64
	for i := range p.stalled {
		evidence += p.stalled[i].Evidence() / float64(len(p.stalled))
	}
	return evidence >= 1/p.build.share(byStalls)
}

// decide gives the finding that the pairs so far confirm, or none to go on.
func (p *paired) decide() (Finding, cause.Kind) {
	estimate, confirming := p.estimate(), 1/p.build.share(byBet)
	if p.exact(FewestLaunches) {
		if finding := p.plainly(estimate); finding == Same || !p.build.explainedByNoise(math.Abs(estimate), math.Abs(estimate), p.count()) {
			return finding, cause.Exact
		}
	}
	switch looks := p.plainly(estimate); {
	case looks == Worse && (p.worse.Evidence() >= confirming || p.largeChange(1)):
		return looks, cause.Confirmed
	case p.stalls.suspected(p.bar) > 0 && !p.erratic():
		if p.stallsConfirmed() {
			return Worse, cause.Stalls
		}
	case p.count() < PassLaunches:
	case p.improved(),
		looks == Same && p.harmless.Evidence() >= passEvidence:
		return looks, cause.Confirmed
	case looks == Better && p.harmless.Evidence() >= passEvidence && p.count() >= improvementPairs:
		return Same, cause.Confirmed
	case p.erratic() && max(p.worse.Evidence(), p.better.Evidence()) < suspectEvidence:
		return Unclear, cause.CountVaries
	}
	return NoFinding, cause.BudgetEnded
}

func (p *paired) improved() bool {
	return p.plainly(p.estimate()) == Better && (p.better.Evidence() >= 1/p.build.share(byBet) || p.largeChange(-1))
}

// exact reports whether the case is a count that has not varied in n pairs.
func (p *paired) exact(n int) bool { return p.scale.counted && !p.varied && p.count() >= n }

// erratic reports whether the case is Go's count of allocations, and the base's own launches
// are twofold apart in it. Go adds in those of setting up and of other goroutines, so such
// a figure says little of the code, unless the candidate is always above the base.
func (p *paired) erratic() bool {
	return p.allocations && p.count() > 0 && slices.Max(p.base)-slices.Min(p.base) >= twofold && slices.Min(p.candidate) <= slices.Max(p.base)
}

// plainly gives the finding on a change that is known for certain.
func (b bar) plainly(change float64) Finding {
	switch {
	case b.reached(change):
		return Worse
	case change <= -b.threshold:
		return Better
	}
	return Same
}

// largeChange tests for a large change. Noise that drifts is best removed pair by
// pair, and other noise is better known from each build's own launches, so it
// tries both.
func (p *paired) largeChange(sign float64) bool {
	// One odd pair, as a cold first launch makes, must not hide a tenfold slowdown.
	if n := p.count(); sign > 0 && n > FewestLaunches && p.sorted[1] > tenfold && !p.erratic() && !p.build.explainedByNoise(p.sorted[1], p.sorted[n-1], n-1) {
		return true
	}
	if p.count() > largeChangeLaunches {
		return false
	}
	// The machine explains as much as the probe moved in every single pair.
	margin := p.margin
	if len(p.probes) == p.count() {
		margin += max(0, min(sign*slices.Min(p.probes), sign*slices.Max(p.probes)))
	}
	return p.build.largeChange(&p.differences, sign, margin, func() float64 {
		chance := 1.0
		for _, e := range p.means() {
			e.Centre *= sign
			chance = min(chance, 2*e.Chance(margin))
		}
		return chance
	})
}

func (p *paired) means() [2]stats.Estimate {
	const each = leastNoise / math.Sqrt2
	return [2]stats.Estimate{stats.Mean(p.sorted, leastNoise), stats.Mean(p.candidate, each).Less(stats.Mean(p.base, each))}
}

func (p *paired) state() State {
	switch {
	case p.nearWaiver():
		return Suspect
	case p.finding != NoFinding:
		return Settled
	case p.count() > 0 && p.reached(p.estimate()) && (p.worse.Evidence() >= suspectEvidence || p.sorted[0] > jump),
		p.stalls.suspected(p.bar) > 1:
		return Suspect
	}
	return Open
}

func (p *paired) serious() bool {
	if p.finding != NoFinding {
		return false
	}
	e := p.lastLook()
	margin := e.Margin(doubt)
	return p.reached(e.Centre-margin) || !p.erratic() && (e.Centre+margin >= twofold || p.stalls.serious(p.bar))
}

func (p *paired) conclude(maxLaunches int) conclusion {
	o := conclusion{
		finding: p.finding, cause: p.cause, Grounds: Grounds{Launches: p.count()},
		estimate: p.estimate(), reference: stats.Median(Values(p.bases)), against: p.bases,
	}
	if len(p.probes) > 0 {
		o.Drift = new(math.Expm1(stats.Midmean(p.probes)))
	}
	if p.cause == cause.Exact || p.count() < FewestLaunches && p.exact(2) {
		o.finding, o.cause, o.detectable = p.plainly(o.estimate), cause.Exact, p.threshold
		o.low, o.high, o.bounded = o.estimate, o.estimate, true
		return o
	}
	if p.count() < FewestLaunches {
		o.finding = Unclear
		return o
	}
	o.low, o.high, o.bounded = stats.Bounds(p.sorted, passEvidence)
	if p.finding == NoFinding || !o.bounded {
		e := p.lastLook()
		o.low, o.high, o.bounded = e.Centre-e.Margin(doubt), e.Centre+e.Margin(doubt), true
	}
	if p.finding == NoFinding {
		p.atLastLook(&o)
	}
	if p.cause == cause.Stalls || o.finding == Unclear && !p.erratic() && !p.reached(o.estimate) && p.stalls.suspected(p.bar) > 0 {
		p.stalls.describe(&o, p.bar)
	}
	if o.finding == Unclear && p.erratic() {
		o.cause = cause.CountVaries
	}
	o.detectable = p.detectable(maxLaunches)
	return o
}

// atLastLook settles what it can of a case that the budget left open.
func (p *paired) atLastLook(o *conclusion) {
	switch {
	case p.curve.takesIn(p):
		o.finding, o.cause = Worse, cause.InBand
	case p.stalls.suspected(p.bar) > 0:
		o.finding = Unclear
	case p.improved():
		o.finding, o.cause = Better, cause.Confirmed
	case !p.reached(max(o.high, o.estimate)):
		o.finding, o.cause = Same, cause.Confirmed
	default:
		o.finding, o.AboveZero = Unclear, o.low > 0 && p.worse.Evidence() >= 1/p.build.share(byBet)
	}
}

// detectable gives the smallest slowdown that so many pairs would have caught
// nine times in ten. That takes a confirmation, and an estimate that is at the
// threshold at some moment after it.
func (p *paired) detectable(maxLaunches int) float64 {
	gap, ok := p.confirmable(maxLaunches)
	if !ok {
		return 0
	}
	// The estimate of a slowdown of just the threshold wanders about it. By
	// the arcsine law it stays below from pair n to pair 60n in 4% of runs.
	if early, ok := p.confirmable(maxLaunches / 60); ok && p.margin+early <= p.threshold {
		return p.threshold
	}
	e := p.lastLook()
	noise := stats.Cautious(e.Error, e.DF) * math.Sqrt(float64(p.count()))
	return max(p.margin+gap, p.threshold+stats.Z(0.05)*noise/math.Sqrt(float64(maxLaunches)))
}

// confirmable gives how far above the margin a slowdown must be for n pairs to
// confirm it nine times in ten.
func (p *paired) confirmable(n int) (gap float64, ok bool) {
	if n < FewestLaunches {
		return 0, false
	}
	residuals, evidence := p.residuals(), 1/p.build.share(byBet)
	gap, ok = stats.Least(tenfold, func(gap float64) bool { return stats.Wins(gap, residuals, n, evidence) })
	if n = min(n, largeChangeLaunches); ok && n == largeChangeLaunches {
		return gap, ok
	}
	// With so few pairs, the test for a large change may do better. It needs every pair
	// to be past the margin, and a later run may show more noise than this one.
	for i, e := range p.means() {
		e.Error = stats.Cautious(e.Error, e.DF) * math.Sqrt(float64(p.count())/float64(n))
		e.DF = (i + 1) * (n - 1)
		largeChange := max(1.3*e.Margin(p.build.largeChangeChance(n)/2), 2.5*e.Error*math.Sqrt(float64(n)))
		if !ok || largeChange < gap {
			gap, ok = largeChange, true
		}
	}
	return gap, ok
}

// Noise is what pairs of one build against itself say about a case.
type Noise struct {
	Spread float64 // of one launch, as a fraction
	// Detectable is the smallest threshold at which the given number of pairs confirms a
	// slowdown of that size nine times in ten; 0 where there is none.
	Detectable float64
	Pairs      int // that do so at the case's own threshold; 0 where too many would
}

// mostPairs is more than any budget gives.
const mostPairs = 1e6

// Calibrate measures noise from at least FewestLaunches pairs of the same build.
func Calibrate(spec Spec, pairs []Step, maxLaunches int) Noise {
	p := newPaired(spec)
	for _, l := range pairs {
		p.record(l)
	}
	noise := Noise{Spread: stats.Spread(p.sorted) / math.Sqrt2}
	if gap, ok := p.confirmable(maxLaunches); ok && 2*gap <= tenfold {
		noise.Detectable = p.scale.change(2 * gap)
	}
	residuals, evidence := p.residuals(), 1/p.build.share(byBet)
	needed, _ := stats.Least(mostPairs, func(n float64) bool { return stats.Wins(p.threshold-p.margin, residuals, int(n), evidence) })
	noise.Pairs = int(needed)
	return noise
}
