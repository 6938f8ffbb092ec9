package judge

import (
	"math"
	"slices"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// FewestLaunches is how many launches or pairs can confirm a large slowdown.
// With fewer, a case was not measured.
const FewestLaunches = 4

// UsualLaunches is about what the clearest case takes to pass. A case with
// nothing to be compared with gets as many, to report a figure.
const UsualLaunches = 9

// Spec says what a case is judged against.
type Spec struct {
	Build     *Build
	Metric    record.Metric
	Threshold float64
	Limits    result.Limits
	Paired    bool
	// Stored is the reference, if it has samples. With Paired, the base is its kept build.
	Stored result.Stored
	// Waived is the largest change that a waiver covers, or 0.
	Waived float64
	// Least is how many launches the case takes even if it is clear sooner.
	Least int
	// Counted marks one of the engine's exact counts.
	Counted bool
	// Saved marks samples that were read from files, so that no fresh launch
	// can confirm them.
	Saved bool
	// Sweep is set where saved samples come from a log, and not from separate launches.
	Sweep SweepID
	// Resolution is one unit of the figure's last printed digit; 0 if it is exact.
	Resolution float64
	// Curve, if set, holds the other sizes of the same test, and Size is this one.
	Curve *Curve
	Size  record.Size
}

// State says whether a case needs more launches.
type State int

// The states, in order of how much they need the budget.
const (
	Settled State = iota
	Open
	Suspect // it looks worse, and is being confirmed
	Serious // it is in serious doubt, so the run cannot be green as it stands
)

// Step is one piece of evidence: the candidate's sample and, in a paired
// run, the base's.
type Step struct {
	Candidate, Base record.Sample
	// CandidateSlices and BaseSlices hold the figure of each slice, where the two
	// launches measured in turns.
	CandidateSlices, BaseSlices []float64
	// Quota is the CPU quota that held the launch back, in CPUs, or 0.
	Quota float64
	// Narrowed says that both launches left out other cases. Only a Narrowable takes such a step.
	Narrowed bool
}

// sequentialTest is one way to judge launches.
type sequentialTest interface {
	add(Step)
	state() State
	// serious reports whether the launches leave a serious doubt: they cannot rule
	// out that the case is twice as slow, or their whole interval is past the threshold.
	serious() bool
	// conclude gives the finding if no more launches come. MaxLaunches is how many the
	// run could have given the case, had it been in doubt.
	conclude(maxLaunches int) conclusion
}

// conclusion is what a test found, in costs.
type conclusion struct {
	finding Finding
	cause   cause.Kind
	Grounds
	estimate   float64
	bounded    bool // low and high are set
	low, high  float64
	detectable float64         // 0 where nothing would have been caught
	reference  float64         // the median figure of what it was compared with
	against    []record.Sample // the launches of that
}

// Trial gathers one case's evidence. Once settled it takes no more, so a
// finding is never retried.
type Trial struct {
	spec      Spec
	scale     scale
	samples   []record.Sample
	limits    sequentialTest // nil without limits
	reference sequentialTest // nil without a baseline or a base build
	kept      *keptBuild     // nil unless the base is a baseline's build
	point     *curvePoint
	inDoubt   bool // as of the last launch
	cleared   bool // it is an exact count that has repeated, and has not changed
	throttled throttling
}

// throttling counts the launches that a CPU quota held back.
type throttling struct {
	launches int
	quota    float64
}

func (t *throttling) add(l Step) {
	if l.Quota > 0 {
		t.launches, t.quota = t.launches+1, l.Quota
	}
}

// usual reports whether it befell too many of n launches for a midmean to ignore.
func (t *throttling) usual(n int) bool { return 4*t.launches > n }

// NewTrial starts a trial.
func NewTrial(spec Spec) *Trial {
	t := &Trial{spec: spec, scale: scaleOf(spec.Metric)}
	if spec.Limits != (result.Limits{}) {
		t.limits = newLimited(spec)
	}
	switch {
	case spec.Paired:
		p := newPaired(spec)
		if t.reference = p; spec.Curve != nil {
			t.point = spec.Curve.join(spec.Size, p)
		}
		if len(spec.Stored.Samples) > 0 {
			t.kept = newKeptBuild(spec)
		}
	case len(spec.Stored.Samples) > 0 && spec.Saved && spec.Sweep != SweepID{}:
		t.reference = newLogged(spec)
	case len(spec.Stored.Samples) > 0:
		t.reference = newStored(spec)
	}
	return t
}

// Add takes one more launch, whose values the metric must accept. A settled
// case only passes it on to its curve, whose other sizes share its noise.
func (t *Trial) Add(l Step) {
	if t.State() != Settled {
		t.samples = append(t.samples, l.Candidate)
		for _, c := range []sequentialTest{t.reference, t.limits} {
			if c != nil {
				c.add(l)
			}
		}
		t.kept.add(l)
		t.throttled.add(l)
		t.inDoubt = !t.spec.Saved && t.serious()
		t.cleared = t.spec.Counted && len(t.samples) >= max(CountedLaunches, t.spec.Least) && constant(Values(t.samples)) &&
			t.unchanged()
	}
	if t.point != nil {
		t.point.add(t.scale.worseBy(l))
	}
}

// unchanged reports whether an exact count is that of its reference, and within its limits.
func (t *Trial) unchanged() bool {
	c := t.Compare(0)
	return c.Finding != Worse && c.Finding != Unclear && (t.reference == nil || c.Value == c.Reference)
}

// State says whether the trial needs more launches.
func (t *Trial) State() State {
	if t.cleared {
		return Settled
	}
	if t.spec.Saved || t.reference == nil && t.limits == nil && len(t.samples) < UsualLaunches {
		return Open
	}
	state := t.kept.state()
	if len(t.samples) < t.spec.Least {
		state = max(state, Open)
	}
	for _, c := range []sequentialTest{t.reference, t.limits} {
		if c != nil {
			state = max(state, c.state())
		}
	}
	if state != Settled && t.inDoubt {
		return Serious
	}
	return state
}

// twofold is the slowdown that a green run must have ruled out.
const twofold = math.Ln2 - rounding

func (t *Trial) serious() bool {
	enough := t.spec.Saved || len(t.samples) >= FewestLaunches
	return enough && slices.ContainsFunc([]sequentialTest{t.reference, t.limits}, func(c sequentialTest) bool { return c != nil && c.serious() })
}

// Compare gives what the launches show, if no more come. MaxLaunches is how many the run
// could have given the case, had it been in doubt. The trial must have had a launch.
func (t *Trial) Compare(maxLaunches int) Comparison {
	f := result.Figures{Compared: result.ByLimits, Threshold: t.spec.Threshold, Limits: t.spec.Limits, Samples: slices.Clone(t.samples)}
	f.Value = stats.Median(Values(f.Samples))
	var o conclusion
	if t.reference != nil {
		f.Compared = result.ByPairs
		if !t.spec.Paired || t.spec.Stored.Baseline != nil {
			f.Compared, f.Baseline = result.ByStored, t.spec.baseline()
		}
		o = t.reference.conclude(max(maxLaunches, len(t.samples)))
		if t.spec.Paired { // later launches have no base beside them, and may have met another machine state
			f.Value = stats.Median(Values(f.Samples[:len(o.against)]))
		}
		t.describe(&f, o)
		if o.cause != cause.Stalls && t.onlyRounding(&f, o.finding) {
			o.finding, o.cause = Unclear, cause.TooFewDigits
		}
	}
	if t.limits != nil {
		// The limits decide where they have the worse news.
		limit := t.limits.conclude(0)
		o.Limit = limit.Limit
		if t.reference == nil || o.finding != Worse && limit.finding != Same {
			o, f.Compared = limit, result.ByLimits
			if t.spec.Paired {
				f.Value = stats.Median(Values(f.Samples))
			}
		}
	}
	o.Saved = t.spec.Saved
	c := Comparison{Figures: f, Finding: o.finding, Cause: cause.Cause{Kind: o.cause}, Grounds: o.Grounds}
	if c.Finding == Unclear {
		t.weighDoubt(&c)
	}
	if c.Finding != Worse {
		t.kept.overrule(&c)
	}
	return c
}

// baseline names the kept build only where that is what the case is compared with.
func (s Spec) baseline() *result.Baseline {
	if s.Paired || s.Stored.Baseline == nil {
		return s.Stored.Baseline
	}
	figures := *s.Stored.Baseline
	figures.Build = ""
	return &figures
}

// weighDoubt says how much an unclear comparison leaves open.
func (t *Trial) weighDoubt(c *Comparison) {
	switch {
	case !t.spec.Saved && len(t.samples) < FewestLaunches:
		c.Cause.Kind, c.Grounds.Launches = cause.TooFewLaunches, len(t.samples)
		return
	case c.Cause.Is(cause.TooFewDigits):
		c.Serious = !t.spec.Saved && t.roundingHidesTwofold(&c.Figures)
	default:
		c.Serious = t.serious()
	}
	if t.throttled.usual(len(t.samples)) {
		c.Grounds.Quota = t.throttled.quota
	}
}

// roundingHidesTwofold reports whether two figures could be a factor of two apart
// before they were printed.
func (t *Trial) roundingHidesTwofold(c *result.Figures) bool {
	half := t.scale.sign * t.spec.Resolution / 2
	return t.scale.cost(c.Value+half)-t.scale.cost(c.Reference-half) >= twofold
}

// tenfold is the largest slowdown that is worth calling detectable.
var tenfold = math.Log(10)

// besidePass is the same for a case that passed. Ruling a slowdown out takes
// fewer launches than confirming one, so a larger figure only shows that the
// budget was short, and would seem to contradict the finding.
const besidePass = 0.2

func (t *Trial) describe(c *result.Figures, o conclusion) {
	c.Reference, c.ReferenceSamples = o.reference, slices.Clone(o.against)
	most := tenfold
	if o.finding == Same {
		most = max(besidePass, 4*t.scale.difference(c.Threshold))
	}
	if o.detectable > 0 && o.detectable <= most {
		c.Detectable = new(t.scale.change(o.detectable))
	}
	if c.Reference == 0 || c.Value == 0 {
		// Costs give zero an arbitrary place, which must not show.
		if change, ok := result.Change(t.spec.Metric, c.Reference, c.Value); ok {
			c.Change = &change
		}
		return
	}
	c.Change = new(t.scale.change(o.estimate))
	if o.cause == cause.Stalls { // the median would seem to deny the change
		c.Value = c.Reference * math.Exp(t.scale.sign*o.estimate)
	}
	if o.bounded {
		c.Interval = &result.Interval{Low: t.scale.change(min(o.low, o.estimate)), High: t.scale.change(max(o.high, o.estimate))}
	}
}

// onlyRounding reports whether a finding could come from how the figures were
// printed. Live launches that vary fall on both sides of a digit, which
// averages the rounding away.
func (t *Trial) onlyRounding(c *result.Figures, finding Finding) bool {
	step := t.spec.Resolution
	if finding == Same || t.scale.counted || step < c.Threshold*c.Reference || math.Abs(c.Value-c.Reference) > step*(1+1e-6) {
		return false
	}
	return t.spec.Saved || constant(Values(c.Samples)) && constant(Values(c.ReferenceSamples))
}

func constant(xs []float64) bool { return slices.Min(xs) == slices.Max(xs) }

// Compare judges samples that are already taken against a baseline, as one of
// the given number of cases. There must be some.
func Compare(baseline result.Stored, samples []record.Sample, metric record.Metric, threshold float64, cases int) Comparison {
	t := NewTrial(Spec{Build: &Build{Cases: cases}, Metric: metric, Threshold: threshold, Stored: baseline, Saved: true})
	for _, s := range samples {
		t.Add(Step{Candidate: s})
	}
	return t.Compare(0)
}

// Values gives the samples' figures.
func Values(samples []record.Sample) []float64 {
	values := make([]float64, len(samples))
	for i, s := range samples {
		values[i] = s.Value
	}
	return values
}
