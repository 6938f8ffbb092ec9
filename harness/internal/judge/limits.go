package judge

import (
	"fmt"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// withinEvidence ends a case inside its limit: five launches in a row give it.
const withinEvidence = 15

// limited compares launches with an absolute range.
type limited struct {
	spec          Spec
	scale         scale
	worst, best   float64 // the two ends of the range; 0 is open
	samples       []record.Sample
	beyond        sequence
	within        stats.Bet
	launchesWorse int
	verdict       result.Verdict
}

func newLimited(spec Spec) *limited {
	l := &limited{spec: spec, scale: scaleOf(spec.Unit), worst: spec.Limits.Max, best: spec.Limits.Min}
	if l.scale < 0 {
		l.worst, l.best = l.best, l.worst
	}
	l.beyond = sequence{build: spec.Build}
	return l
}

func (l *limited) add(launch Launch) {
	if l.verdict != "" {
		return
	}
	l.samples = append(l.samples, launch.Candidate)
	d := -1.0
	if l.worst > 0 {
		d = l.scale.cost(launch.Candidate.Value) - l.scale.cost(l.worst)
	}
	if d > rounding {
		l.launchesWorse++
	} else {
		d = min(d, -2*rounding) // a figure on the limit is within it
	}
	l.beyond.add(d)
	l.within.Add(-d)
	switch {
	case l.spec.Saved:
	case l.beyond.confirmed() && l.broken() && !l.starved():
		l.verdict = result.Regression
	case l.beyond.confirmed() && l.broken() && launch.Candidate.At-l.samples[0].At > patience:
		l.verdict = result.Inconclusive
	case l.within.Evidence() >= withinEvidence && !l.broken():
		l.verdict = result.Pass
	}
}

// broken reports whether the figure that is reported lies beyond the limit.
func (l *limited) broken() bool {
	return l.worst > 0 && l.scale.cost(stats.Median(Values(l.samples)))-l.scale.cost(l.worst) > rounding
}

// starved reports whether other processes explain a broken limit: they were
// using the CPUs, and a launch that they left alone was within it.
func (l *limited) starved() bool {
	return l.launchesWorse < len(l.samples) && UsualLoad(l.samples) > crowded
}

func (l *limited) state() State {
	if l.verdict != "" {
		return Settled
	}
	return l.beyond.openState()
}

func (l *limited) conclude(int) finding {
	f := finding{verdict: result.Pass, reason: "within its limits"}
	value := stats.Median(Values(l.samples))
	if l.best > 0 && l.scale.cost(value) < l.scale.cost(l.best) {
		f.warnings = append(f.warnings, fmt.Sprintf("%s is better than its range, which ends at %s; check the test, or move the limits",
			l.print(value), l.print(l.best)))
	}
	if !l.broken() {
		return f
	}
	side := map[scale]string{1: "above", -1: "below"}[l.scale]
	f.verdict = result.Regression
	f.reason = fmt.Sprintf("%s is %s %s the limit of %s", l.print(value),
		l.scale.percent(l.scale.cost(value)-l.scale.cost(l.worst)), side, l.print(l.worst))
	switch {
	case l.verdict == result.Regression:
		f.evidence = append(f.evidence, "confirmed on "+count(l.beyond.fresh, "fresh launch", "fresh launches"))
	case l.spec.Saved:
		f.evidence = append(f.evidence, "read from saved output, so no fresh launch confirmed it")
	case l.starved():
		f.verdict = result.Inconclusive
		f.reason += fmt.Sprintf(" (%d of %s), but other processes were using the CPUs", l.launchesWorse, launches(len(l.samples)))
	default:
		f.verdict = result.Inconclusive
		f.reason += fmt.Sprintf(" (%d of %s), but the budget ended before that was confirmed", l.launchesWorse, launches(len(l.samples)))
		f.needed = max(l.beyond.fewest(), 2*len(l.samples))
	}
	return f
}

func (l *limited) print(value float64) string { return record.FormatValue(value, l.spec.Unit) }
