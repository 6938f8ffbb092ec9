package judge

import (
	"math"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// Narrowable is a paired trial that also takes pairs of narrowed launches, which leave out
// other cases and so cost less. What ran earlier in a process can change a figure, and a
// slowdown may show only after it. So narrowed pairs pass a case only once the whole ones
// bear them out. Where the two kinds disagree, the whole pairs alone decide.
type Narrowable struct {
	spec  Spec
	whole *Trial // has the whole pairs alone
	all   *Trial // has both kinds; nil until a narrowed pair comes
	// decided is the one of those that settled the case, or nil.
	decided *Trial

	wholePairs, narrowedPairs []Step
	agreement                 agreement // as of the last pair
	// wholeBound is the largest slowdown that the whole pairs leave possible.
	wholeBound float64
}

// agreement is what the whole pairs say of the narrowed ones.
type agreement int

const (
	borneOut agreement = iota
	unproven           // they are too few to tell
	contradicted
)

// NewNarrowable starts a trial of two builds, with no limits and no baseline.
func NewNarrowable(spec Spec) *Narrowable { return &Narrowable{spec: spec, whole: NewTrial(spec)} }

// Add takes one more pair. The first must be whole.
func (n *Narrowable) Add(l Step) {
	if !l.Narrowed {
		n.whole.Add(l) // even a settled one passes it on to its curve
	}
	if n.decided != nil {
		return
	}
	if l.Narrowed {
		n.startAll()
		n.narrowedPairs = append(n.narrowedPairs, l)
	} else {
		n.wholePairs = append(n.wholePairs, l)
	}
	if n.all != nil {
		n.all.Add(l)
		n.agreement = n.weigh()
	}
	if n.State() == Settled {
		n.decided = n.trusted()
	}
}

func (n *Narrowable) startAll() {
	if n.all != nil {
		return
	}
	// A second trial is a second chance of a false alarm, so it takes a share of its own.
	n.spec.Build.Cases++
	spec := n.spec
	spec.Curve = nil // the other sizes were not in these launches
	n.all = NewTrial(spec)
	for _, l := range n.wholePairs {
		n.all.Add(l)
	}
}

// Abandon forgets the narrowed pairs of a case that is still open.
func (n *Narrowable) Abandon() {
	if n.decided == nil {
		n.all, n.narrowedPairs, n.agreement = nil, nil, borneOut
	}
}

// trusted gives the trial that speaks for the case.
func (n *Narrowable) trusted() *Trial {
	switch {
	case n.decided != nil:
		return n.decided
	case n.all == nil || n.agreement == contradicted || n.whole.State() == Settled:
		return n.whole
	}
	return n.all
}

// Disagrees reports whether the two kinds of pair contradict each other.
func (n *Narrowable) Disagrees() bool { return n.agreement == contradicted }

// NeedsWhole reports whether the next pair must be whole. Behind says that whole pairs
// have had less than half of the time.
func (n *Narrowable) NeedsWhole(behind bool) bool {
	switch {
	case n.all == nil:
		return false
	case n.all.State() == Settled:
		return true
	case n.agreement == borneOut:
		return false
	case len(n.narrowedPairs) < robustLaunches: // they have yet to show their noise
		return false
	}
	return n.agreement == contradicted || behind
}

// State says whether the trial needs more pairs.
func (n *Narrowable) State() State {
	t := n.trusted()
	switch {
	case t == n.whole && n.all != nil && len(n.wholePairs) < FewestLaunches:
		return Serious // as it stands, the case is not measured
	case t == n.whole || n.agreement == borneOut && len(n.wholePairs) >= FewestLaunches:
		return t.State()
	case n.agreement == borneOut: // it is slower, and a baseline could be made of the whole launches
		return max(t.State(), Open)
	case n.mayBeTwofold():
		return Serious
	}
	return max(t.State(), Open)
}

// mayBeTwofold reports whether the whole pairs leave a serious doubt.
func (n *Narrowable) mayBeTwofold() bool {
	return n.wholeBound >= twofold && !n.all.reference.(*paired).erratic()
}

// Compare is that of Trial.
func (n *Narrowable) Compare(maxLaunches int) Comparison {
	if n.trusted() == n.whole {
		// The budget would have allowed fewer pairs of this kind alone.
		return n.whole.Compare(maxLaunches * len(n.wholePairs) / (len(n.wholePairs) + len(n.narrowedPairs)))
	}
	c := n.all.Compare(maxLaunches)
	c.WholeSamples = slices.Clone(n.whole.samples[:len(n.wholePairs)])
	if n.agreement == unproven {
		if c.Finding != Unclear {
			c.Finding, c.Cause.Kind = Unclear, cause.BudgetEnded
		}
		c.Serious, c.Detectable = c.Serious || n.mayBeTwofold(), nil
		if c.Interval != nil {
			c.Interval.High = max(c.Interval.High, n.all.scale.change(n.wholeBound))
		}
	}
	return c
}

// weigh asks whether each build's figure is about the same in both kinds of launch, and
// whether the whole pairs agree on the change.
func (n *Narrowable) weigh() agreement {
	if len(n.narrowedPairs) < FewestLaunches-1 { // too few to be heard
		return contradicted
	}
	all := n.all.reference.(*paired)
	for _, cost := range []func(Step) float64{
		func(l Step) float64 { return all.scale.cost(l.Base.Value) },
		func(l Step) float64 { return all.scale.cost(l.Candidate.Value) },
	} {
		// The two kinds ran at different times, between which the machine alone moves a figure.
		if whole, narrowed, margin := n.centres(cost); math.Abs(whole-narrowed) > noticeable+margin {
			return contradicted
		}
	}
	whole, narrowed, margin := n.centres(all.scale.worseBy)
	n.wholeBound = whole + margin
	switch slower := all.finding == Worse || all.reached(all.estimate()); {
	case (slower || all.reached(whole)) && math.Abs(whole-narrowed) > margin,
		!slower && n.whole.stalled():
		return contradicted
	case slower:
		return borneOut
	case len(n.wholePairs) < FewestLaunches, // fewer could all miss a slowdown that only some launches have
		all.reached(n.wholeBound) && !all.exact(FewestLaunches):
		return unproven
	}
	return borneOut
}

// stalled reports whether a paired trial suspects stalls, which no centre shows.
func (t *Trial) stalled() bool {
	p := t.reference.(*paired)
	return p.stalls.suspected(p.bar) > 0
}

// centres gives the centre of a figure in each kind of pair, and the margin of the whole
// pairs' centre. They may be too few to show their noise, so it is at least that of the others.
func (n *Narrowable) centres(figure func(Step) float64) (whole, narrowed, margin float64) {
	var kinds [2]differences
	for i, pairs := range [][]Step{n.wholePairs, n.narrowedPairs} {
		for _, l := range pairs {
			kinds[i].sorted = append(kinds[i].sorted, figure(l))
		}
		slices.Sort(kinds[i].sorted)
	}
	w, e := kinds[0], kinds[1].lastLook()
	e.Error *= math.Sqrt(float64(kinds[1].count()) / float64(w.count()))
	if w.count() > 1 {
		e.Error = max(e.Error, w.lastLook().Error)
	}
	return stats.Midmean(w.sorted), e.Centre, e.Margin(doubt)
}
