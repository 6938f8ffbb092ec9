package gate

import (
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// Layout is what is known of the part that the code's layout has in a slowdown.
type Layout struct {
	// Moved is set if the time lies in code that has the same instructions in both
	// builds, at another place.
	Moved cause.Cause
	// Second is the case as it was measured once both builds were aligned alike. Without
	// it, Obstacle says why there is no such measurement.
	Second   *Facts
	Obstacle cause.Cause
}

// NeedsSecondLayout reports whether the case fails for a slowdown that the place of
// its code could have caused.
func (f *Facts) NeedsSecondLayout() bool {
	return f.mayComeFromLayout() && Decide(*f).Verdict == result.Regression
}

// mayComeFromLayout holds for a steady or frequent loss of time against another build. A count is
// the same in any layout, a limit holds for the build as it is, and a second measurement
// could miss rare stalls.
func (f *Facts) mayComeFromLayout() bool {
	// On some CPUs a badly placed loop is slow in only half of the launches. Stalls in a
	// third of them or more are too many for the pairs of a pass to miss.
	frequent := f.Cause.Is(cause.Stalls) && 3*f.Grounds.Stalls >= f.Grounds.Launches
	return f.Kind().Timed() && f.Paired() && f.Finding == judge.Worse && (frequent || f.Cause.Is(cause.Confirmed, cause.Exact, cause.InBand)) &&
		!f.Grounds.Limit.Broken && !f.Event.Is() && !f.Unproven.Is()
}

// secondLayout says what another layout showed of a regression, and whether that clears the change.
func (f *Facts) secondLayout(sofar result.Verdict) (notes []cause.Cause, acquitted bool) {
	if sofar != result.Regression || !f.mayComeFromLayout() {
		return nil, false
	}
	l := f.Layout
	if l.Moved.Is() {
		notes = append(notes, l.Moved)
	}
	if l.Obstacle.Is() {
		return append(notes, l.Obstacle), false
	}
	if !l.Moved.Is() || l.Second == nil {
		return notes, false
	}
	second := l.Second
	found := cause.Cause{Count: l.Moved.Count, Name: second.Unit, Reference: second.LikeForLike(second.Kind()), Value: second.Value}
	switch d := Decide(*second); {
	case second.Finding == judge.Worse:
		found.Kind = cause.LayoutStillSlower
	case d.Verdict == result.Improved:
		found.Kind = cause.LayoutFaster
	case d.Verdict != result.Pass || !second.Paired():
		found.Kind, found.Because = cause.LayoutUnsettled, &d.Cause
	case f.dilutedIn(second):
		found.Kind = cause.LayoutHides
	default:
		found.Kind = cause.LayoutPassed
	}
	return append(notes, found), found.Is(cause.LayoutPassed)
}

// dilutedIn reports whether the time that a case still loses in a second layout would
// have failed it in the first. If that layout makes both builds twice as slow, a real
// 8% reads as 4%, and passes.
func (f *Facts) dilutedIn(second *Facts) bool {
	m := f.Kind()
	longer := second.Reference / f.Reference
	if m.Higher() {
		longer = 1 / longer
	}
	lost := result.TimesAsLong(m, second.Loss(m)) - 1
	return lost*longer >= result.TimesAsLong(m, f.Threshold)-1
}
