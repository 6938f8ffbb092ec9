package judge

import (
	"fmt"
	"math"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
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
var passZ = stats.Z(0.025)

// stored compares launches with a baseline's launches in the same machine state.
type stored struct {
	spec      Spec
	scale     scale
	threshold float64
	atlas     *atlas
	variance  variance
	usualLoad float64

	all, fresh tally
	unmatched  []float64 // the costs of launches in states that the baseline never met
	crowded    int       // launches kept out of the confirmation by other load
	suspect    bool
	nextLook   int
	verdict    result.Verdict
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
	s := &stored{spec: spec, scale: scaleOf(spec.Unit), nextLook: firstLook}
	s.threshold = s.scale.difference(spec.Threshold)
	s.atlas = newAtlas(pointsOf(s.scale, spec.Stored.Samples))
	s.variance = s.atlas.variance(s.scale, spec.Stored.Runs)
	s.all.weight, s.fresh.weight = make([]float64, len(s.atlas.points)), make([]float64, len(s.atlas.points))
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

func (s *stored) failZ() float64 { return stats.Z(s.spec.Build.alpha()) }

func (s *stored) add(l Launch) {
	if s.verdict != "" {
		return
	}
	sample := l.Candidate
	p := point{s.scale.cost(sample.Value), stateOf(sample)}
	m, ok := s.atlas.match(p, 0, 0)
	if !ok {
		s.unmatched = append(s.unmatched, p.cost)
		return
	}
	s.all.add(m, sample.At)
	switch {
	case !s.suspect && !s.spec.Saved:
		// Three launches are screen enough: it only decides where the fresh ones begin.
		s.suspect = len(s.all.residuals) >= 3 && s.large(stats.Midmean(s.all.residuals))
	case sample.Load > s.usualLoad+crowded && !s.atlas.constant:
		s.crowded++
	default:
		s.fresh.add(m, sample.At)
	}
	if n := len(s.all.residuals); n >= s.nextLook && !s.spec.Saved {
		s.nextLook = n * 3 / 2
		s.verdict = s.look(false)
	}
}

func (s *stored) large(change float64) bool { return change >= s.threshold-rounding }

// look gives the verdict at one stage, or "" to go on.
func (s *stored) look(last bool) result.Verdict {
	e := s.estimate(&s.all)
	switch {
	case s.large(e.change) && s.confirmed(last):
		return result.Regression
	case !last && !s.atlas.constant && s.all.last-s.all.first < passSeconds:
	case e.change <= -s.threshold && e.high(s.failZ()) < 0:
		return result.Improved
	case e.high(passZ) < s.threshold:
		return result.Pass
	case last, s.all.last-s.all.first > patience && s.futile(e):
		return result.Inconclusive
	}
	return ""
}

// futile reports whether the doubt left is of the kind that launches cannot remove.
func (s *stored) futile(e estimate) bool {
	e.launches = 0
	settles := e.high(passZ) < s.threshold || s.large(e.change) && e.low(s.failZ()) > 0
	return !settles && s.estimate(&s.all).launches < e.fixed/2
}

func (s *stored) confirmed(last bool) bool {
	n := len(s.fresh.residuals)
	enough := n >= freshLaunches && (last || s.atlas.constant || s.fresh.last-s.fresh.first >= freshSeconds)
	if n == 0 || !enough && !s.spec.Saved {
		return false
	}
	e := s.estimate(&s.fresh)
	return s.large(e.change) && e.low(s.failZ()) > 0
}

func (s *stored) state() State {
	switch {
	case s.verdict != "":
		return Settled
	case s.suspect && s.large(stats.Midmean(s.all.residuals)):
		return Suspect
	}
	return Open
}

func (s *stored) conclude(reach int) finding {
	if len(s.all.residuals) == 0 {
		return finding{
			verdict: result.Inconclusive, measured: true,
			estimate: stats.Midmean(s.unmatched) - stats.Midmean(costsOf(s.atlas.points)),
			reason: fmt.Sprintf("the machine itself changed: in %s the reference probe never showed a state that the baseline met, "+
				"so nothing can be ruled out; compare with --base, or refresh the baseline", launches(len(s.unmatched))),
		}
	}
	e := s.estimate(&s.all)
	f := finding{
		verdict: s.verdict, measured: true, estimate: e.change,
		bounded: true, low: e.low(passZ), high: e.high(passZ), detectable: s.detectable(e, reach),
	}
	if f.verdict == "" {
		f.verdict = s.look(true)
	}
	switch f.verdict {
	case result.Regression:
		f.reason = "slower than the baseline"
		if !s.spec.Saved {
			f.evidence = []string{"confirmed on " + count(len(s.fresh.residuals), "fresh launch", "fresh launches") + s.probeNote()}
		}
	case result.Improved:
		f.reason = "faster than the baseline, on " + s.samples()
	case result.Pass:
		f.reason = fmt.Sprintf("a slowdown of %s is ruled out, on %s", s.scale.percent(s.threshold), s.samples())
	default:
		f.reason, f.needed = s.doubt(e)
		f.reason = fmt.Sprintf("%s; %s %s", f.reason, s.samples(), f.ruleOut(s.scale))
	}
	if len(s.unmatched) > 0 && f.verdict != result.Pass {
		f.evidence = append(f.evidence, fmt.Sprintf("set aside: %s in a changing or unknown machine state", launches(len(s.unmatched))))
	}
	if s.spec.Saved {
		f.evidence = append(f.evidence, s.weakness())
	}
	return f
}

// samples says how many were matched.
func (s *stored) samples() string {
	if s.spec.Saved {
		return count(len(s.all.residuals), "saved sample", "saved samples")
	}
	return launches(len(s.all.residuals))
}

func (s *stored) probeNote() string {
	if !s.atlas.matters[pingPong] {
		return "; the case is steady across machine states"
	}
	return "; " + probeNote(stats.Midmean(s.all.drift[pingPong]))
}

// doubt gives the main cause of an inconclusive case, and the launches in all
// that would remove it.
func (s *stored) doubt(e estimate) (cause string, needed int) {
	matched := len(s.all.residuals)
	all := matched + len(s.unmatched)
	switch {
	case s.crowded > len(s.fresh.residuals):
		return "other processes were using the CPUs, which they were not in the baseline", 0
	case max(e.slower, e.faster) > passZ*e.se():
		return "the machine itself changed: the reference probe moved by " + Percent(math.Expm1(max(e.slower, e.faster))), 0
	case s.spec.Saved:
		return "too little to tell", 0
	case s.futile(e):
		return fmt.Sprintf("unchanged runs differ by about %s here, which more launches do not remove (--base does)", Percent(e.fixed)), 0
	}
	excess := 2 * e.launches / e.fixed // past half the fixed part, launches stop helping
	return "the budget ended", max(all*(firstLook+freshLaunches)/matched, 2*all, int(float64(all)*excess*excess))
}

// weakness says how little a verdict on saved output rests on.
func (s *stored) weakness() string {
	samples := s.samples()
	if s.variance.guessed {
		return fmt.Sprintf("weak evidence: %s, not confirmed, and too few earlier runs to show their spread, so %s is assumed; "+
			"'wiregauge baseline record' adds runs", samples, Percent(runGuess))
	}
	return fmt.Sprintf("weak evidence: %s, not confirmed, against a spread of %s among %s and %s", samples,
		Percent(math.Hypot(s.variance.run, s.variance.launch)),
		count(len(s.atlas.points), "baseline sample", "baseline samples"), count(s.variance.runs, "earlier run", "earlier runs"))
}

// detectable gives the smallest slowdown that reach launches would have caught
// nine times in ten.
func (s *stored) detectable(e estimate, reach int) float64 {
	if !s.spec.Saved {
		n := float64(len(s.all.residuals))
		fresh := float64(reach)*n/(n+float64(len(s.unmatched))) - 3
		if fresh < freshLaunches || s.crowded > len(s.fresh.residuals) {
			return 0
		}
		e.launches *= math.Sqrt(n / fresh)
	}
	return max(s.threshold, s.failZ()*e.se()+e.slower) + stats.Z(0.05)*e.se()
}
