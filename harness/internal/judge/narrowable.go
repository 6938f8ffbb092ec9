package judge

import (
	"math"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// Narrowable is a paired trial that also takes pairs of narrowed launches, which leave out
// other cases and so cost less. What ran earlier in a process can change a figure, and a
// slowdown may show only after it. So narrowed pairs count only while the whole ones
// bear them out. Otherwise the whole pairs decide, as if there had been no others.
type Narrowable struct {
	spec  Spec
	whole *Trial // has the whole pairs alone
	all   *Trial // has both kinds; nil until a narrowed pair comes
	// decided is the one of those that settled the case, or nil.
	decided *Trial

	wholePairs, narrowedPairs []Step
	disagrees                 bool // as of the last pair
}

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
		n.disagrees = !n.borneOut()
	}
	if t := n.trusted(); t.State() == Settled {
		n.decided = t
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
		n.all, n.narrowedPairs, n.disagrees = nil, nil, false
	}
}

// trusted gives the trial that speaks for the case.
func (n *Narrowable) trusted() *Trial {
	switch {
	case n.decided != nil:
		return n.decided
	case n.all == nil || n.disagrees || n.whole.State() == Settled:
		return n.whole
	}
	return n.all
}

// Disagrees reports whether the whole pairs fail to bear the narrowed ones out.
func (n *Narrowable) Disagrees() bool { return n.disagrees }

// NeedsWhole reports whether the next pair must be whole. The first few narrowed ones are
// given the time to show their noise.
func (n *Narrowable) NeedsWhole() bool {
	return n.disagrees && (len(n.narrowedPairs) >= robustLaunches || n.all.State() == Settled)
}

// State says whether the trial needs more pairs.
func (n *Narrowable) State() State {
	t := n.trusted()
	if t == n.whole && n.all != nil && len(n.wholePairs) < FewestLaunches {
		return Serious // as it stands, the case is not measured
	}
	return t.State()
}

// Compare is that of Trial.
func (n *Narrowable) Compare(maxLaunches int) Comparison {
	if n.trusted() == n.whole {
		// Only the whole pairs' part of what the budget allows would have been such pairs.
		return n.whole.Compare(maxLaunches * len(n.wholePairs) / (len(n.wholePairs) + len(n.narrowedPairs)))
	}
	c := n.all.Compare(maxLaunches)
	c.WholeSamples = slices.Clone(n.whole.samples[:len(n.wholePairs)])
	return c
}

// borneOut reports whether each build's figure is about the same in both kinds of launch,
// and the whole pairs agree on whether the candidate is slower.
func (n *Narrowable) borneOut() bool {
	if len(n.narrowedPairs) < FewestLaunches-1 {
		return false
	}
	all := n.all.reference.(*paired)
	s, bar := all.scale, all.bar
	for _, cost := range []func(Step) float64{
		func(l Step) float64 { return s.cost(l.Base.Value) },
		func(l Step) float64 { return s.cost(l.Candidate.Value) },
	} {
		if whole, narrowed, margin := n.centres(cost); math.Abs(whole-narrowed) > max(2*bar.threshold, margin) {
			return false
		}
	}
	whole, narrowed, margin := n.centres(s.worseBy)
	switch {
	case all.exact(FewestLaunches): // a count that is the same in both kinds
		return true
	case bar.reached(all.estimate()):
		return bar.reached(whole) || whole+margin >= narrowed
	case n.whole.State() >= Suspect: // as for stalls, which the centre does not show
		return false
	}
	// To rule out the threshold itself would take as many whole pairs as to narrow none.
	return !bar.reached(whole) && whole+margin <= 2*bar.threshold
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
