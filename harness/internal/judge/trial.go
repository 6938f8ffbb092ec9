// Package judge turns a case's launches into a verdict. It does no I/O.
//
// All its arithmetic is on costs: the logarithm of a figure, negated where
// higher is better, so that a positive difference is always a slowdown.
// docs/verdicts.md gives the method in full.
package judge

import (
	"fmt"
	"math"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// falseAlarms is the chance allowed that an unchanged build fails, over all
// its cases together.
const falseAlarms = 0.005

// Build is what the cases of one run share.
type Build struct {
	Cases int // how many share the allowance for false alarms
}

func (b *Build) alpha() float64 { return falseAlarms / float64(max(b.Cases, 1)) }

// Spec says what a case is judged against.
type Spec struct {
	Build     *Build
	Unit      string
	Threshold float64
	Limits    result.Limits
	Paired    bool
	Stored    result.Stored // used if it has samples and Paired is not set
	// Saved marks samples that were read from files, so that no fresh launch
	// can confirm them.
	Saved bool
}

// State says whether a case needs more launches.
type State int

// The states, in order of how much they need the budget.
const (
	Settled State = iota
	Open
	Suspect // screened as worse, and being confirmed
)

// Launch is one step of evidence: the candidate's sample and, in a paired
// run, the base's.
type Launch struct {
	Candidate, Base record.Sample
}

// comparison is one way to judge launches.
type comparison interface {
	add(Launch)
	state() State
	// conclude gives the verdict so far. Reach is how many launches the run
	// could have given the case, had it been in doubt.
	conclude(reach int) finding
}

// finding is a comparison's outcome, in costs.
type finding struct {
	verdict    result.Verdict
	measured   bool // estimate is set
	estimate   float64
	bounded    bool // low and high are set
	low, high  float64
	detectable float64 // 0 where nothing would have been caught
	needed     int     // launches in all that would settle it; 0 where more would not
	reason     string
	evidence   []string
	warnings   []string
}

// Trial gathers one case's evidence. Once settled it takes no more, so a
// verdict is never retried.
type Trial struct {
	spec      Spec
	scale     scale
	launches  []Launch
	limits    comparison // nil without limits
	reference comparison // nil without a baseline or a base build
}

// NewTrial starts a trial.
func NewTrial(spec Spec) *Trial {
	t := &Trial{spec: spec, scale: scaleOf(spec.Unit)}
	if spec.Limits != (result.Limits{}) {
		t.limits = newLimited(spec)
	}
	switch {
	case spec.Paired:
		t.reference = newPaired(spec)
	case len(spec.Stored.Samples) > 0:
		t.reference = newStored(spec)
	}
	return t
}

// Add takes one more launch, whose values must be usable.
func (t *Trial) Add(l Launch) {
	if t.State() == Settled {
		return
	}
	t.launches = append(t.launches, l)
	for _, c := range t.comparisons() {
		c.add(l)
	}
}

func (t *Trial) comparisons() []comparison {
	var all []comparison
	for _, c := range []comparison{t.reference, t.limits} {
		if c != nil {
			all = append(all, c)
		}
	}
	return all
}

// FewestLaunches is about what the clearest case takes. A case with nothing to
// be compared with gets as many, to report a figure.
const FewestLaunches = 9

// State says whether the trial needs more launches.
func (t *Trial) State() State {
	all := t.comparisons()
	if t.spec.Saved || len(all) == 0 && len(t.launches) < FewestLaunches {
		return Open
	}
	state := Settled
	for _, c := range all {
		state = max(state, c.state())
	}
	return state
}

// Conclude writes the verdict into c. Reach is how many launches the run could
// have given the case, had it been in doubt. It gives the launches in all that
// would settle an inconclusive case, or 0 where more would not help.
func (t *Trial) Conclude(c *result.Case, reach int) (needed int) {
	c.Unit, c.Threshold, c.Limits = t.spec.Unit, t.spec.Threshold, t.spec.Limits
	c.Compared = t.compared()
	if len(t.launches) == 0 {
		c.Verdict, c.Reason = result.Inconclusive, "it has no samples"
		return FewestLaunches
	}
	t.describeSamples(c)
	reach = max(reach, len(t.launches))
	f := finding{verdict: result.NoBaseline, reason: t.spec.Stored.Missing}
	if t.reference != nil {
		f = t.reference.conclude(reach)
		t.describeChange(c, f)
	}
	if t.limits != nil {
		f = t.withLimits(c, f, t.limits.conclude(reach))
	}
	c.Verdict, c.Reason = f.verdict, f.reason
	c.Evidence = append(c.Evidence, f.evidence...)
	c.Warnings = append(c.Warnings, f.warnings...)
	return f.needed
}

func (t *Trial) compared() result.Comparison {
	switch {
	case t.spec.Paired:
		return result.ByPairs
	case t.reference != nil:
		return result.ByStored
	}
	return result.ByLimits
}

// withLimits lets the limits decide where they have the worse news.
func (t *Trial) withLimits(c *result.Case, f, limit finding) finding {
	f.warnings = append(f.warnings, limit.warnings...)
	switch {
	case f.verdict.Failed():
		if limit.verdict.Failed() {
			f.evidence = append(f.evidence, limit.reason)
		}
	case t.reference == nil, limit.verdict.Failed(), limit.verdict == result.Inconclusive:
		c.Compared = result.ByLimits
		limit.warnings = f.warnings
		return limit
	}
	return f
}

// shown is how many of a baseline's samples a report carries.
const shown = 100

func (t *Trial) describeSamples(c *result.Case) {
	c.Samples = make([]record.Sample, len(t.launches))
	c.ReferenceSamples = nil
	for i, l := range t.launches {
		c.Samples[i] = l.Candidate
		if t.spec.Paired {
			c.ReferenceSamples = append(c.ReferenceSamples, l.Base)
		}
	}
	if c.Compared == result.ByStored {
		c.ReferenceSamples = stats.Thin(t.spec.Stored.Samples, shown)
		c.Baseline = t.spec.Stored.Baseline
	}
	c.Value = stats.Median(Values(c.Samples))
}

func (t *Trial) describeChange(c *result.Case, f finding) {
	if f.measured {
		c.Change = new(t.scale.change(f.estimate))
		// The reference's own median may come from another machine state. This
		// is its figure in the conditions in which Value was measured.
		c.Reference = c.Value * t.scale.value(-f.estimate)
	}
	if f.bounded {
		c.Interval = &result.Interval{
			Low:  t.scale.change(min(f.low, f.estimate)),
			High: t.scale.change(max(f.high, f.estimate)),
		}
	}
	if f.detectable > 0 {
		c.Detectable = new(t.scale.change(f.detectable))
	}
}

// Stored judges samples that are already taken against a baseline, as one of
// the given number of cases.
func Stored(baseline result.Stored, samples []record.Sample, unit string, threshold float64, cases int) result.Case {
	t := NewTrial(Spec{Build: &Build{Cases: cases}, Unit: unit, Threshold: threshold, Stored: baseline, Saved: true})
	for _, s := range samples {
		t.Add(Launch{Candidate: s})
	}
	var c result.Case
	t.Conclude(&c, 0)
	return c
}

// Values gives the samples' figures.
func Values(samples []record.Sample) []float64 {
	values := make([]float64, len(samples))
	for i, s := range samples {
		values[i] = s.Value
	}
	return values
}

// scale is 1 where lower figures are better, and -1 where higher ones are.
type scale float64

func scaleOf(unit string) scale {
	if record.HigherIsBetter(unit) {
		return -1
	}
	return 1
}

func (s scale) cost(value float64) float64 { return float64(s) * math.Log(value) }

func (s scale) value(cost float64) float64 { return math.Exp(float64(s) * cost) }

// change turns a difference of costs into the fraction that reports give. It
// is rounded so that a threshold comes back as it was written, and bounded so
// that it is always a JSON number.
func (s scale) change(d float64) float64 {
	d = min(max(d, -50), 50)
	return math.Round(float64(s)*math.Expm1(float64(s)*d)*1e9)/1e9 + 0 // adding 0 clears a minus zero
}

// difference is the inverse of change. A bandwidth cannot fall by 100%, so a
// threshold relaxed that far stops at 99%.
func (s scale) difference(change float64) float64 {
	return float64(s) * math.Log1p(max(float64(s)*change, -0.99))
}

func (s scale) percent(d float64) string { return Percent(s.change(d)) }

// Percent prints a fraction with about two significant digits.
func Percent(fraction float64) string {
	p := 100 * fraction
	if math.Abs(p) >= 9.95 || math.Abs(p-math.Round(p)) < 0.005 {
		return fmt.Sprintf("%.0f%%", p)
	}
	return fmt.Sprintf("%.1f%%", p)
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

func launches(n int) string { return count(n, "launch", "launches") }
