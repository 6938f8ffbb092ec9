package result

import (
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/cause"
)

// Verdict is the judgement of one case.
type Verdict string

// The verdicts.
const (
	Pass         Verdict = "pass"
	Improved     Verdict = "improved"
	Regression   Verdict = "regression"
	Corrupt      Verdict = "corrupt"
	Inconclusive Verdict = "inconclusive"
	NoBaseline   Verdict = "no-baseline"
	Advisory     Verdict = "advisory"
	Skipped      Verdict = "skipped"
	Error        Verdict = "error"
)

// Decision is a verdict with its grounds. Only gate.Decide makes one.
type Decision struct {
	Verdict Verdict `json:"verdict"`
	Excuse  *Excuse `json:"excuse,omitempty"`
	// TooFew marks an Error whose only fault is that the budget gave it too few
	// launches to confirm anything.
	TooFew bool `json:"too_few_launches,omitempty"`
	// SeriousDoubt marks an Inconclusive case that may be twice as slow, or looks
	// slower in its whole interval. The run cannot be green with it.
	SeriousDoubt bool `json:"serious_doubt,omitempty"`
	// NeedsBaseline marks a case whose only fault is that it lacks a baseline that it should have.
	NeedsBaseline bool `json:"needs_baseline,omitempty"`
	// Missing marks a case that the suite, the base or the baseline has, and that
	// the candidate did not measure.
	Missing bool `json:"missing,omitempty"`

	// These reach results.json only as words.
	Cause cause.Cause   `json:"-"`
	Rule  cause.Kind    `json:"-"` // the rule, if any, that made the verdict another than the cause's own
	Notes []cause.Cause `json:"-"`
}

// WorstFirst lists the verdicts in the order that reports show them.
var WorstFirst = []Verdict{Corrupt, Regression, Error, Advisory, Inconclusive, NoBaseline, Skipped, Improved, Pass}

// Failed reports whether the verdict turns a build red.
func (v Verdict) Failed() bool { return v == Regression || v == Corrupt }

// Judged reports whether the run reached an answer for the case.
func (v Verdict) Judged() bool {
	return v == Pass || v == Improved || v == Advisory || v.Failed()
}

// The exit codes.
const (
	ExitOK         = 0
	ExitFailed     = 1
	ExitUsage      = 2
	ExitUnmeasured = 3
)

// Count gives the number of cases with each verdict.
func (r *Run) Count() map[Verdict]int {
	count := make(map[Verdict]int)
	for i := range r.Cases {
		count[r.Cases[i].Verdict]++
	}
	return count
}

// RulesOut gives the slowdown that the run rules out in most of its inconclusive
// cases, and in how many. It is the threshold that the same budget can settle
// them at. The cases are 0 where none has an interval.
func (r *Run) RulesOut() (slowdown float64, cases int) {
	var highs []float64
	for i := range r.Cases {
		if c := &r.Cases[i]; c.Verdict == Inconclusive && c.Compared != ByLimits && c.Interval != nil {
			highs = append(highs, max(c.Interval.High, c.Threshold))
		}
	}
	if len(highs) == 0 {
		return 0, 0
	}
	// The worst tenth is left out, so that one wild case does not set the figure.
	slices.Sort(highs)
	cases = len(highs) - len(highs)/10
	return highs[cases-1], cases
}

// nothingWasDue reports whether a run that judged no case was right not to: the
// change brings the first suite, or its waivers remove the cases.
func (r *Run) nothingWasDue() bool {
	return slices.ContainsFunc(r.Cases, func(c Case) bool { return r.FirstSuite && c.Verdict == NoBaseline || c.Missing && c.Excuse != nil })
}

// ExitCode gives the status that the run ends the program with.
func (r *Run) ExitCode() int {
	count := r.Count()
	switch {
	case count[Regression]+count[Corrupt] > 0:
		return ExitFailed
	case count[Error] > 0, r.Stopped != "",
		slices.ContainsFunc(r.Cases, func(c Case) bool { return c.SeriousDoubt || c.NeedsBaseline }),
		count[Skipped]+count[NoBaseline] == len(r.Cases) && !r.nothingWasDue(),
		r.Strict && count[Inconclusive] > 0:
		return ExitUnmeasured
	}
	return ExitOK
}
