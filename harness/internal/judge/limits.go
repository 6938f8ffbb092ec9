package judge

import (
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// withinEvidence ends a case inside its limit: five launches in a row give it.
const withinEvidence = 15

// limited compares launches with an absolute range.
type limited struct {
	differences // from the limit
	spec        Spec
	scale       scale
	samples     []record.Sample
	jumps       jumps
	beyond      stats.Bet
	within      stats.Bet
	broke       int // how many launches were past the limit
	throttled   throttling
	finding     Finding
}

func newLimited(spec Spec) *limited { return &limited{spec: spec, scale: scaleOf(spec.Metric)} }

// excess gives how far a figure is past the limit. One that is on the limit, or
// could be but for how it was printed, is within it.
func (l *limited) excess(value float64) float64 {
	limit, ok := l.spec.Limits.Worst(l.spec.Metric)
	if !ok {
		return -1
	}
	if !l.scale.counted {
		value -= l.scale.sign * l.spec.Resolution / 2
	}
	d := l.scale.cost(value) - l.scale.cost(limit)
	if d <= rounding {
		return min(d, -2*rounding)
	}
	return d
}

func (l *limited) add(launch Step) {
	if l.finding != NoFinding {
		return
	}
	sample := launch.Candidate
	if n := len(l.samples); n > 0 {
		l.spec.Build.sawStep(&l.jumps, l.scale.cost(sample.Value)-l.scale.cost(l.samples[n-1].Value))
	}
	l.samples = append(l.samples, sample)
	l.throttled.add(launch)
	d := l.excess(sample.Value)
	if d > 0 {
		l.broke++
	}
	l.differences.add(d)
	l.beyond.Add(d)
	l.within.Add(-d)
	confirmed := l.beyond.Evidence() >= 1/l.spec.Build.share(byBet) && l.broken()
	switch {
	case l.spec.Saved:
	// Under other load, more launches may yet show one that was left alone.
	case confirmed && !l.starved(), l.exact(FewestLaunches), l.largeChange() && UsualLoad(l.samples) <= crowded && !l.heldBack():
		l.finding = Worse
	case confirmed && sample.At-l.samples[0].At > patience:
		l.finding = Unclear
	case l.within.Evidence() >= withinEvidence && !l.broken():
		l.finding = Same
	}
}

// exact reports whether a count has been past the limit, and the same, n times.
func (l *limited) exact(n int) bool {
	return l.scale.counted && l.count() >= n && l.sorted[0] > 0 && constant(l.sorted)
}

func (l *limited) largeChange() bool {
	return l.spec.Build.largeChange(&l.differences, 1, 0, func() float64 { return stats.Mean(l.sorted, leastNoise).Chance(0) })
}

func (l *limited) median() float64 { return stats.Median(Values(l.samples)) }

// broken reports whether the figure that is reported lies beyond the limit.
func (l *limited) broken() bool { return l.excess(l.median()) > 0 }

// starved reports whether other processes explain a broken limit: they were
// using the CPUs, and a launch that they left alone was within it.
// A CPU quota may explain it too.
func (l *limited) starved() bool {
	return l.broke < len(l.samples) && UsualLoad(l.samples) > crowded || l.heldBack()
}

// heldBack reports whether a CPU quota was in the way of a figure that it can affect.
func (l *limited) heldBack() bool { return l.throttled.usual(l.count()) && !constant(l.sorted) }

// serious takes the limit for the reference, with a threshold of nothing.
func (l *limited) serious() bool {
	if l.spec.Saved || l.finding == Same || !l.broken() {
		return false
	}
	e := l.lastLook()
	margin := e.Margin(doubt)
	return e.Centre+margin >= twofold || e.Centre-margin > 0
}

func (l *limited) state() State {
	switch {
	case l.finding != NoFinding:
		return Settled
	case 2*l.broke > len(l.samples):
		return Suspect
	}
	return Open
}

func (l *limited) conclude(int) conclusion {
	o := conclusion{finding: Worse, cause: cause.Confirmed, Grounds: Grounds{Launches: l.count()}}
	best, bounded := l.spec.Limits.Best(l.spec.Metric)
	o.Limit = LimitGrounds{Broken: l.broken(), Beyond: l.broke, Better: bounded && l.scale.cost(l.median()) < l.scale.cost(best)}
	switch {
	case !o.Limit.Broken:
		o.finding = Same
	case l.exact(2):
		o.cause = cause.Exact
	case l.finding == Worse, l.spec.Saved, l.largeChange() && !l.heldBack():
	case l.starved():
		o.finding, o.cause = Unclear, cause.OtherLoad
	default:
		o.finding, o.cause = Unclear, cause.BudgetEnded
	}
	return o
}
