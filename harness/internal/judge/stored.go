package judge

import (
	"cmp"
	"math"
	"slices"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

const (
	// firstLook is the number of matched launches at the first stage. Each
	// later stage has half as many again.
	firstLook = 20
	// looks widens the launches' standard error for being tested at every
	// stage, as Pocock's boundary does for a dozen of them.
	looks = 1.4
	// freshLaunches and freshSeconds are what a confirmation takes. The time
	// lets a passing disturbance pass; only the budget's end cuts it short.
	freshLaunches = 6
	freshSeconds  = 8
	// freshStalls is what a confirmation of stalls takes, and stallRatio how much
	// more often than in the baseline they must come.
	freshStalls = 10
	stallRatio  = 8
	// passSeconds keeps a lucky moment from passing a case.
	passSeconds = 3
	// patience is how many seconds a case is launched for before it may be
	// given up as one that more launches cannot settle.
	patience = 30
	// crowded is how much more of a CPU other processes must use than they
	// did in the baseline, for a launch not to count against the build.
	crowded = 0.3
)

// passZ is one side of the 95% interval that reports give.
var passZ = stats.Z(doubt)

// stored compares launches with a baseline's launches in the same machine state.
type stored struct {
	spec  Spec
	scale scale
	bar
	baseline  *baseline
	variance  variance
	usualLoad float64
	loads     []float64 // of every launch, sorted

	all, fresh tally
	costs      []float64 // of every launch
	large      slowStreak
	unmatched  []float64 // the costs of launches in states that the baseline never met
	crowded    int       // launches kept out of the confirmation by other load
	stalls     stalls
	bursts     [len(stallSizes)]bursts
	suspect    bool
	nextLook   int
	finding    Finding
}

// tally is a set of matched launches.
type tally struct {
	residuals   []float64 // sorted
	drift       [parts][]float64
	weight      []float64 // how much each of the baseline's launches is leaned on
	first, last float64
}

func (t *tally) add(m match, at float64) {
	if len(t.residuals) == 0 {
		t.first = at
	}
	t.residuals, t.last = stats.Insert(t.residuals, m.residual), at
	for part := range parts {
		t.drift[part] = append(t.drift[part], m.drift[part])
	}
	for _, i := range m.like {
		t.weight[i] += 1 / float64(len(m.like))
	}
}

// slowStreak follows the launches for as long as every one is far slower than
// the baseline.
type slowStreak struct {
	launches    int
	least       float64 // the smallest slowdown among them that the machine cannot explain
	first, last float64
}

// bursts follows the stalls of one size. Those that come in a row count once,
// since one disturbance of the machine may be behind them all.
type bursts struct {
	ongoing     bool
	fresh       int // how many began while the machine was not crowded
	first, last float64
}

// estimate is a tally's change from the baseline, with its uncertainty.
type estimate struct {
	change         float64
	launches       float64 // the standard error that more launches would shrink
	fixed          float64 // the part that they would not
	slower, faster float64 // how much of either kind the probes could explain
}

func (e estimate) se() float64 { return math.Hypot(e.launches, e.fixed) }

func (e estimate) low(z float64) float64 { return e.change - z*e.se() - e.slower }

func (e estimate) high(z float64) float64 { return e.change + z*e.se() + e.faster }

func newStored(spec Spec) *stored {
	s := &stored{spec: spec, scale: scaleOf(spec.Metric).fitted(spec.Stored.Samples), nextLook: firstLook}
	s.bar = s.scale.bar(spec.Threshold)
	s.baseline = newBaseline(pointsOf(s.scale, spec.Stored.Samples))
	s.variance = s.baseline.variance(s.scale, spec.Stored.Runs)
	if b := spec.Stored.Baseline; b != nil && b.Build != "" {
		// The figures beside a kept build span seconds, and may all be off as one launch is.
		s.variance.run = max(s.variance.run, s.variance.launch)
	}
	s.all.weight, s.fresh.weight = make([]float64, len(s.baseline.points)), make([]float64, len(s.baseline.points))
	s.usualLoad = UsualLoad(spec.Stored.Samples)
	return s
}

// UsualLoad gives the median of what other processes used during some launches.
func UsualLoad(samples []record.Sample) float64 {
	loads := make([]float64, len(samples))
	for i, sample := range samples {
		loads[i] = sample.Load
	}
	return stats.Median(loads)
}

func (s *stored) estimate(t *tally) estimate {
	n := float64(len(t.residuals))
	var leaning float64 // one over the effective number of the baseline's launches
	for _, weight := range t.weight {
		leaning += weight * weight / (n * n)
	}
	e := estimate{
		change:   stats.Midmean(t.residuals),
		launches: max(s.variance.launch, stats.Spread(t.residuals)) / math.Sqrt(n),
		fixed:    math.Hypot(s.variance.run, s.variance.launch*math.Sqrt(leaning)),
	}
	if !s.spec.Saved {
		e.launches *= looks
	}
	for part := range parts {
		drift := stats.Midmean(t.drift[part])
		e.slower, e.faster = max(e.slower, drift), max(e.faster, -drift)
	}
	return e
}

func (s *stored) failZ() float64 { return stats.Z(s.spec.Build.share(byBaseline)) }

func (s *stored) add(l Step) {
	if s.finding != NoFinding {
		return
	}
	sample := l.Candidate
	p := point{s.scale.cost(sample.Value), machineStateOf(sample)}
	// No load moves a figure that never varied, but a quota may.
	sensitive := !s.baseline.constant || l.Quota > 0 && !slices.Contains(s.costs, p.cost)
	isCrowded := sample.Load > s.usualLoad+crowded && sensitive
	s.costs, s.loads = append(s.costs, p.cost), stats.Insert(s.loads, sample.Load)
	if m, ok := s.baseline.match(p, 0, 0); ok {
		s.countStall(m.residual, sample.At, isCrowded)
		s.addMatched(m, sample.At, isCrowded)
		s.addLarge(m.unexplained(), sample.At, isCrowded)
	} else {
		s.unmatched = append(s.unmatched, p.cost)
		if s.large.launches == 0 || s.reached(s.large.least) {
			s.addLarge(s.baseline.surplus(p), sample.At, isCrowded)
		}
	}
	switch n := len(s.all.residuals); {
	case s.spec.Saved:
	case s.exact(FewestLaunches):
		s.finding = s.plainly(s.costs[0] - s.baseline.points[0].cost)
	case s.largeChange(false):
		s.finding = Worse
	case n >= s.nextLook:
		s.nextLook = n * 3 / 2
		s.finding = s.look(false)
	}
}

func (s *stored) addMatched(m match, at float64, isCrowded bool) {
	s.all.add(m, at)
	switch {
	case !s.suspect && !s.spec.Saved:
		// Three launches are screen enough: it only decides where the fresh ones begin.
		s.suspect = len(s.all.residuals) >= 3 && s.reached(stats.Midmean(s.all.residuals))
	case isCrowded:
		s.crowded++
	default:
		s.fresh.add(m, at)
	}
}

func (s *stored) countStall(residual, at float64, isCrowded bool) {
	own := s.variance.stalls
	if own.launches == 0 {
		return
	}
	st, share := &s.stalls, 1/float64(own.launches)
	st.launches, st.candidateTime, st.referenceTime = st.launches+1, st.candidateTime+math.Exp(residual), st.referenceTime+share*own.referenceTime
	for i, size := range stallSizes {
		// Half a stall stands for those that the baseline was too short to meet.
		st.counts[i].reference += share * (own.counts[i].reference + 0.5)
		b, began := &s.bursts[i], residual > size && !s.bursts[i].ongoing
		b.ongoing = residual > size
		if !began {
			continue
		}
		if st.counts[i].candidate++; !isCrowded {
			b.fresh, b.first, b.last = b.fresh+1, cmp.Or(b.first, at), at
		}
	}
}

// stallsConfirmed reports whether stalls have gone on coming, far more often than
// in the baseline.
func (s *stored) stallsConfirmed(last bool) bool {
	for i, b := range s.bursts {
		lasting := last || s.baseline.constant || b.last-b.first >= freshSeconds
		if b.fresh >= freshStalls && float64(b.fresh) >= stallRatio*s.stalls.counts[i].reference && lasting {
			return true
		}
	}
	return false
}

// stalling reports whether stalls keep the case from passing. A lone one in saved
// output must be serious, since no further launch could show that it is rare.
func (s *stored) stalling() bool {
	count := s.stalls.suspected(s.bar)
	return count > 1 || count == 1 && !s.spec.Saved || s.stalls.serious(s.bar)
}

func (s *stored) addLarge(slowdown, at float64, isCrowded bool) {
	switch l := &s.large; {
	case isCrowded:
	case l.launches == 0:
		*l = slowStreak{1, slowdown, at, at}
	default:
		l.launches, l.least, l.last = l.launches+1, min(l.least, slowdown), at
	}
}

// largeChange reports whether a few launches are each so much slower that any one
// of them would be out of the ordinary in the whole build.
func (s *stored) largeChange(last bool) bool {
	l := s.large
	// The wait lets a passing disturbance pass.
	lasting := last || s.baseline.constant || l.last-l.first >= freshSeconds
	noise := math.Hypot(s.variance.run, s.variance.launch)
	return !s.spec.Saved && l.launches >= FewestLaunches && lasting &&
		s.reached(l.least) && l.least-s.margin > min(stats.Z(s.spec.Build.share(byLargeChange))*max(noise, leastNoise), anyState)
}

// exact reports whether the case is a count that has never varied: not in the
// baseline, and not in n launches now. A single stored figure must be a whole
// number of things, since nothing else shows that it would not vary.
func (s *stored) exact(n int) bool {
	if !s.scale.counted || len(s.costs) < n || !constant(s.costs) {
		return false
	}
	values := Values(s.spec.Stored.Samples)
	whole := values[0] == 0 || values[0] == math.Round(values[0]) && s.spec.Metric.Unit != record.Byte
	return constant(values) && (len(values) > 1 || whole && s.steadyRuns())
}

// steadyRuns reports whether no recorded run shows the figure to vary.
func (s *stored) steadyRuns() bool { return s.variance.guessed || s.variance.run <= runFloor }

// look gives the finding at one stage, or none to go on.
func (s *stored) look(last bool) Finding {
	e := s.estimate(&s.all)
	switch {
	case s.reached(e.change) && s.confirmed(last):
		return Worse
	case s.stalling() && s.stallsConfirmed(last):
		return Worse
	case s.stalling():
	case !last && !s.baseline.constant && s.all.last-s.all.first < passSeconds:
	case s.inflated(e):
		return Unclear
	case e.change <= -s.threshold && e.high(s.failZ()) < 0:
		return Better
	case e.high(passZ) < s.threshold:
		return Same
	case s.all.last-s.all.first > patience && s.futile(e) && !s.serious():
		return Unclear
	}
	if last {
		return Unclear
	}
	return NoFinding
}

// inflated reports whether the case only looks better because the baseline was
// measured on a crowded machine. A slowdown as large as that gain would not show.
func (s *stored) inflated(e estimate) bool {
	return !s.spec.Saved && !s.baseline.constant && e.change <= -s.threshold && s.usualLoad > stats.Median(s.loads)+crowded
}

func (s *stored) serious() bool {
	switch {
	case s.finding != NoFinding && s.finding != Unclear:
		return false
	case s.stalls.serious(s.bar):
		return true
	case s.spec.Saved:
		return s.change() >= twofold
	case len(s.all.residuals) == 0:
		return true
	}
	e := s.estimate(&s.all)
	return e.high(passZ) >= twofold || s.reached(e.low(passZ)) || s.inflated(e) && -e.change >= twofold
}

// change sets like against like, where any launch was matched.
func (s *stored) change() float64 {
	if len(s.all.residuals) == 0 {
		return s.plainChange()
	}
	return stats.Midmean(s.all.residuals)
}

// plainChange sets all the launches against all the baseline's, whatever their states.
func (s *stored) plainChange() float64 {
	return stats.Midmean(s.costs) - stats.Midmean(costsOf(s.baseline.points))
}

// futile reports whether the doubt left is of the kind that launches cannot remove.
func (s *stored) futile(e estimate) bool {
	shrinking := e.launches
	e.launches = 0
	settles := e.high(passZ) < s.threshold || s.reached(e.change) && e.low(s.failZ()) > s.margin
	return !settles && shrinking < e.fixed/2
}

func (s *stored) confirmed(last bool) bool {
	n := len(s.fresh.residuals)
	enough := n >= freshLaunches && (last || s.baseline.constant || s.fresh.last-s.fresh.first >= freshSeconds)
	if n == 0 || !enough && !s.spec.Saved {
		return false
	}
	e := s.estimate(&s.fresh)
	return s.reached(e.change) && e.low(s.failZ()) > s.margin
}

func (s *stored) state() State {
	switch {
	case s.finding != NoFinding:
		return Settled
	case s.suspect && s.reached(stats.Midmean(s.all.residuals)), s.large.least > jump, s.stalls.suspected(s.bar) > 1:
		return Suspect
	}
	return Open
}

func (s *stored) conclude(maxLaunches int) conclusion {
	o := conclusion{finding: s.finding, cause: cause.Confirmed, Grounds: Grounds{Launches: len(s.costs), Baseline: BaselineGrounds{
		Spread: math.Hypot(s.variance.run, s.variance.launch), Assumed: s.variance.guessed,
		Samples: len(s.baseline.points), Runs: s.variance.runs,
	}}}
	o.reference, o.against = s.reference()
	o.estimate = s.plainChange()
	if s.exact(1) {
		o.finding, o.cause, o.detectable = s.plainly(o.estimate), cause.Exact, s.threshold
		o.low, o.high, o.bounded = o.estimate, o.estimate, true
		return o
	}
	largeChange := s.largeChange(true)
	if largeChange {
		o.finding = Worse
	}
	if len(s.all.residuals) == 0 {
		if !largeChange {
			o.finding, o.cause = Unclear, cause.UnknownState
		}
		return o
	}
	e := s.estimate(&s.all)
	o.estimate, o.low, o.high, o.bounded, o.detectable = e.change, e.low(passZ), e.high(passZ), true, s.detectable(e, maxLaunches)
	if s.baseline.matters[pingPong] && !s.spec.Saved {
		o.Drift = new(math.Expm1(stats.Midmean(s.all.drift[pingPong])))
	}
	if largeChange {
		return o
	}
	o.Launches, o.Baseline.SetAside = len(s.all.residuals), len(s.unmatched)
	if o.finding = cmp.Or(o.finding, s.look(true)); len(s.costs) < FewestLaunches && !s.spec.Saved {
		o.finding = Unclear
	}
	if s.stalling() && !s.reached(e.change) {
		s.stalls.describe(&o, s.bar)
	} else if o.finding == Unclear {
		s.explainDoubt(e, &o)
	}
	return o
}

// shown is how many of a baseline's samples a report carries.
const shown = 100

// reference gives the baseline's launches in the machine states that this run
// met, and their median. It gives them all where none was matched.
func (s *stored) reference() (median float64, samples []record.Sample) {
	if samples = s.spec.Stored.Samples; len(s.all.residuals) > 0 {
		// Each is drawn as often as it was leaned on, so that a state which the
		// run hardly met counts for as little here.
		step := float64(len(s.all.residuals)) / float64(len(samples))
		var drawn, distinct []record.Sample
		owed := step / 2
		for i, weight := range s.all.weight {
			owed += weight
			if owed >= step {
				distinct = append(distinct, samples[i])
			}
			for ; owed >= step; owed -= step {
				drawn = append(drawn, samples[i])
			}
		}
		return stats.Median(Values(drawn)), stats.Thin(distinct, shown)
	}
	return stats.Median(Values(samples)), stats.Thin(samples, shown)
}

// explainDoubt gives the main cause of an inconclusive case.
func (s *stored) explainDoubt(e estimate, o *conclusion) {
	switch drift := max(e.slower, e.faster); {
	case s.inflated(e):
		o.cause = cause.CrowdedBaseline
	case s.crowded > len(s.fresh.residuals):
		o.cause = cause.OtherLoad
	case drift > passZ*e.se():
		o.cause, o.Drift = cause.MachineChanged, new(math.Expm1(drift))
	case s.spec.Saved:
		o.cause = cause.TooFewSaved
	case s.futile(e):
		o.cause, o.Baseline.Spread = cause.RunsDiffer, e.fixed
	default:
		o.cause = cause.BudgetEnded
	}
}

// detectable gives the smallest slowdown that so many launches would have caught
// nine times in ten.
func (s *stored) detectable(e estimate, maxLaunches int) float64 {
	if !s.spec.Saved {
		n := float64(len(s.all.residuals))
		fresh := float64(maxLaunches)*n/float64(len(s.costs)) - 3
		switch {
		case maxLaunches < FewestLaunches || s.crowded > len(s.fresh.residuals):
			return 0
		case fresh < freshLaunches:
			// Every launch must then pass the test for a large change.
			noise := max(math.Hypot(s.variance.run, s.variance.launch), leastNoise)
			return max(s.threshold, s.margin+stats.Z(s.spec.Build.share(byLargeChange))*noise) + stats.Z(0.01)*noise + e.slower
		}
		e.launches *= math.Sqrt(n / fresh)
	}
	return max(s.threshold, s.margin+s.failZ()*e.se()+e.slower) + stats.Z(0.05)*e.se()
}
