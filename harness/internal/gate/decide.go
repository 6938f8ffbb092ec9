package gate

import (
	"cmp"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// Facts is all that is known of one case when its verdict is given.
type Facts struct {
	result.Subject
	Name    result.Name
	Aliases result.Aliases
	judge.Comparison
	// Lack says why there was no baseline or base build to compare with.
	Lack cause.Cause
	// Event is what befell the case besides its figures, such as a crash. Missing
	// says that it is the absence of a case that should be there.
	Event   cause.Cause
	Missing bool
	// Unproven says why the run's figures show nothing about the builds that it names.
	Unproven cause.Cause
	Stopped  bool // the run ended early, so nothing counts as missing yet
	Layout   Layout
	Policy   Policy

	// These only pass through to the reports.
	Evidence []string
	Again    string
	Seconds  float64
}

// Policy is what the suite, the flags, the commits and the store demand of one case.
type Policy struct {
	Advisory []string        // the relaxation rules for which a failure is not enforced
	Waivers  []result.Waiver // those that name it
	// Unrecorded holds those that the target has merged, and that have moved no baseline yet.
	Unrecorded []result.Waiver
	// SlowerAround is a commit of the target whose slowdown the change may already have.
	SlowerAround string
	Mute         *result.Excuse
	Retired      bool
	MaySkip      bool // it need not run on this machine
	// RequireAll makes an error of a case that was not measured. SuiteFile is where
	// its test could be made optional.
	RequireAll bool
	SuiteFile  string
	// A case with no baseline is an error if one is Expected in the store, or Required.
	BaselineExpected, BaselineRequired bool
}

var byFinding = map[judge.Finding]result.Verdict{
	judge.NoFinding: result.NoBaseline,
	judge.Same:      result.Pass,
	judge.Better:    result.Improved,
	judge.Worse:     result.Regression,
	judge.Unclear:   result.Inconclusive,
}

// byEvent has the events that are not errors.
var byEvent = map[cause.Kind]result.Verdict{
	cause.CorruptData: result.Corrupt, cause.PartCorrupt: result.Corrupt, cause.GroupCorrupt: result.Corrupt,
	cause.LinkWentDown:    result.Regression,
	cause.GroupFailedOnce: result.Inconclusive,
	cause.NewerOnTarget:   result.NoBaseline,
	cause.DataVerified:    result.Pass,

	cause.CannotRun: result.Skipped, cause.InNeitherBuild: result.Skipped, cause.NotReached: result.Skipped,
	cause.OnlyInBase: result.Skipped, cause.OnlyInBaseline: result.Skipped, cause.OnlyInSuite: result.Skipped,
	cause.NoPairAlone: result.Skipped, cause.NotInPlan: result.Skipped, cause.HostNotReached: result.Skipped, cause.HostBehindFault: result.Skipped,
}

// Decide gives a case's verdict. No other function does.
func Decide(f Facts) result.Decision {
	p := f.Policy

	// 1. What the figures show.
	d := result.Decision{Verdict: byFinding[f.Finding], Cause: f.Cause, SeriousDoubt: f.Serious}
	switch {
	case f.Lack.Is() && f.Finding != judge.Worse && (p.BaselineExpected || p.BaselineRequired):
		d = result.Decision{Verdict: result.Error, Cause: f.Lack, NeedsBaseline: true, Rule: ruleIf(p.BaselineRequired, cause.BaselineRequired)}
	case f.Lack.Is() && f.Finding == judge.NoFinding:
		d.Cause = f.Lack
	case f.Lack.Is():
		d.Notes = []cause.Cause{{Kind: cause.HeldToLimits, Because: &f.Lack}}
	}
	// A log from another CPU is no fault of its case, but the run cannot be green with it.
	d.NeedsBaseline = d.NeedsBaseline || f.Lack.Is(cause.OtherCPU) && f.Finding != judge.Worse
	if d.Cause.Is(cause.TooFewLaunches) {
		d.Verdict, d.TooFew = result.Error, true
	}

	// 2. A rule, a waiver or a mute excuses a slowdown, or a serious doubt of one. So does
	// a second code layout, or a target that is as slow.
	failing := d.Verdict == result.Regression || d.SeriousDoubt
	excuse, notes := f.excuse(failing)
	d.Excuse, d.Notes = excuse, slices.Concat(f.Notes, d.Notes, notes)
	if failing && (excuse != nil || p.Advisory != nil) {
		d.SeriousDoubt = false
		if d.Verdict == result.Regression {
			d.Verdict = result.Advisory
		}
	}

	notes, acquitted := f.secondLayout(d.Verdict)
	d.Notes = append(d.Notes, notes...)
	if acquitted {
		d.Verdict, d.Excuse = result.Advisory, &result.Excuse{Kind: result.OnlyMoved}
	}
	if d.Verdict == result.Regression && f.Compared == result.ByStored && p.SlowerAround != "" {
		d = result.Decision{Verdict: result.Error, Cause: cause.Cause{Kind: cause.TargetSlowerToo, Name: p.SlowerAround}}
	}
	if d.Verdict == result.Pass && f.Baseline != nil && f.Baseline.Slow != nil {
		d.Verdict, d.Excuse = result.Advisory, &result.Excuse{Kind: result.AlreadySlow, Commit: f.Baseline.Slow.Since}
	}

	// 3. An event counts for more than the figures, but never hides a failure.
	event := cmp.Or(byEvent[f.Event.Kind], result.Error)
	switch {
	case f.Event.Is() && (event.Failed() || !d.Verdict.Failed()):
		d = result.Decision{Verdict: event, Cause: f.Event, Missing: f.isMissing()}
	case f.Unproven.Is() && len(f.Samples) > 0 && (!d.Verdict.Failed() || f.Compared == result.ByPairs):
		d = result.Decision{Verdict: result.Error, Cause: f.Unproven}
	}

	// 4. A case that was not measured is an error, unless it is optional, waived or retired.
	skipped := d.Verdict == result.Skipped && !d.Missing && !p.MaySkip
	if f.Stopped || d.Verdict.Failed() || !skipped && !d.Missing {
		return d
	}
	d.Missing, d.Excuse = true, p.removalWaiver()
	switch {
	case d.Excuse != nil:
		d.Verdict = result.Skipped
	case p.Retired:
		d.Verdict, d.Rule = result.Skipped, cause.Retired
	case p.RequireAll && skipped:
		d.Verdict, d.Rule, d.Notes = result.Error, cause.Required, []cause.Cause{{Kind: cause.CouldBeOptional, Name: p.SuiteFile}}
	case p.RequireAll && d.Verdict == result.Skipped:
		d.Verdict, d.Rule = result.Error, cause.Required
	}
	return d
}

// isMissing also counts a retired row that its program still prints, with no usable figure.
func (f *Facts) isMissing() bool {
	return f.Missing || f.Event.Is(cause.InvalidFigure) && f.Policy.Retired
}

func ruleIf(holds bool, rule cause.Kind) cause.Kind {
	if holds {
		return rule
	}
	return cause.None
}

// excuse gives the waiver or the mute that covers the case's figures, if there is one,
// and notes on what else bears on a failing case.
func (f *Facts) excuse(failing bool) (excuse *result.Excuse, notes []cause.Cause) {
	p := f.Policy
	covering := slices.IndexFunc(p.Waivers, func(w result.Waiver) bool {
		return w.Covers(&f.Figures, f.Kind(), f.Serious) && !f.Cause.Is(cause.KeptBuildSlower)
	})
	if covering >= 0 {
		excuse = excuseOf(p.Waivers[covering])
	} else {
		excuse = p.Mute
		for _, w := range p.Waivers {
			notes = append(notes, cause.Cause{Kind: cause.WaiverTooSmall, Name: w.Commit, Value: w.Size()})
		}
	}
	if failing && excuse == nil && len(p.Unrecorded) > 0 {
		notes = append(notes, cause.Cause{Kind: cause.WaiverNotRecorded, Name: p.Unrecorded[0].Commit})
	}
	if failing && p.Advisory != nil {
		notes = append(notes, cause.Cause{Kind: cause.AdvisoryRule, Names: p.Advisory})
	}
	return excuse, notes
}

// removalWaiver gives the waiver that lets a case go missing, or nil. One with a
// size is about a slowdown alone.
func (p Policy) removalWaiver() *result.Excuse {
	for _, w := range p.Waivers {
		if w.UpTo == 0 {
			return excuseOf(w)
		}
	}
	return nil
}

func excuseOf(w result.Waiver) *result.Excuse {
	return &result.Excuse{Kind: result.Waived, Author: w.Author, Reason: w.Reason, Commit: w.Commit}
}
