package store

import (
	"cmp"
	"slices"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// against is how a series stands to the baseline in force.
type against struct {
	worst    result.Case      // of its instances, by the run's own verdicts
	baseline *result.Baseline // nil where there is none
	label    string           // that the baseline is stored under
	lack     cause.Cause
}

// judged reports whether the run's own verdict is against the baseline that is still in force.
func (a against) judged() bool {
	c := a.worst
	return c.Compared == result.ByStored && c.Baseline != nil && a.baseline != nil && c.Baseline.Time.Equal(a.baseline.Time)
}

func (a against) hasBuild() bool { return a.baseline != nil && a.baseline.Build != "" }

func (u *Update) noteVerdict(key record.Key, c result.Case) {
	a, known := u.against[key]
	if !known || slices.Index(result.WorstFirst, c.Verdict) < slices.Index(result.WorstFirst, a.worst.Verdict) {
		u.against[key] = against{worst: c}
	}
}

// pairedFindings reads a verdict from pairs as a finding. An excuse does not make a
// slowdown any less of one.
var pairedFindings = map[result.Verdict]judge.Finding{
	result.Regression: judge.Worse, result.Advisory: judge.Worse, result.Improved: judge.Better, result.Pass: judge.Same,
}

// takePairs puts what a run found against the baseline's build in place of what the
// figures alone show.
func (u *Update) takePairs() {
	for i := range u.Cases {
		m := &u.Cases[i]
		a := u.against[m.Key]
		if c := a.worst; a.judged() && c.Paired() && c.Change != nil {
			m.Change, m.Finding = *c.Change, cmp.Or(pairedFindings[c.Verdict], judge.Unclear)
			m.Paired, m.Doubtful = true, c.SeriousDoubt && m.Change >= c.Threshold
		}
	}
}
