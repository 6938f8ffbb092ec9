package history

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/store"
)

// Effect is what a change did to one case.
type Effect struct {
	*Finding
	Case *Case
}

// Failing reports whether the gate fails the case, and this is a slowdown of it that stands.
func (e Effect) Failing() bool {
	return e.State == Open && e.Case.Standing != nil && e.Case.Standing.Failing
}

// Label gives the state as a reader is told it.
func (e Effect) Label() string {
	switch {
	case e.State == Open && e.Case.Muted != nil:
		return "muted"
	case e.Failing():
		return "fails the gate"
	}
	return string(e.State)
}

// Group is one change to the code, such as a merge, with all the cases that it moved.
type Group struct {
	Shape Shape
	// FromCommit..ToCommit is the narrowest range that any of a step's cases gives,
	// and spans all those of a drift.
	FromCommit, ToCommit string
	From, To             time.Time
	Effects              []Effect // the most pressing first

	branch string
	span   span
}

// State gives that of the most pressing effect.
func (g *Group) State() State { return g.Effects[0].State }

// Vague reports whether a case's own runs leave more commits in question than the group's step does.
func (g *Group) Vague(e Effect) bool {
	return g.Shape == Step && (e.FromCommit != g.FromCommit || e.ToCommit != g.ToCommit)
}

// Sequel is something that came after a change, and how many of its cases it holds for.
type Sequel[T any] struct {
	By    *T
	Cases int
}

// Acceptances gives the versions that accepted any of the group's slowdowns.
func (g *Group) Acceptances() []Sequel[result.Baseline] {
	return sequels(g, func(e Effect) *result.Baseline { return e.Accepted }, func(a, b *result.Baseline) bool { return a.Version == b.Version })
}

// Mendings gives the gains that undid any of the group's slowdowns.
func (g *Group) Mendings() []Sequel[Finding] {
	return sequels(g, func(e Effect) *Finding { return e.MendedBy }, func(a, b *Finding) bool { return a.ToCommit == b.ToCommit })
}

func sequels[T any](g *Group, of func(Effect) *T, same func(a, b *T) bool) (all []Sequel[T]) {
	for _, e := range g.Effects {
		by := of(e)
		if by == nil {
			continue
		}
		i := slices.IndexFunc(all, func(s Sequel[T]) bool { return same(s.By, by) })
		if i < 0 {
			i, all = len(all), append(all, Sequel[T]{By: by})
		}
		all[i].Cases++
	}
	return all
}

// span is where a change lies: among the commits where git knows both ends, which
// holds for every machine class, and otherwise in time.
type span struct {
	inTime   bool
	from, to int64
}

func (s span) width() int64 { return s.to - s.from }

func (s span) overlap(o span) int64 {
	if s.inTime != o.inTime {
		return 0
	}
	return min(s.to, o.to) - max(s.from, o.from)
}

func (c *Commits) spanOf(f *Finding) span {
	if from, to := c.order[f.FromCommit], c.order[f.ToCommit]; from > 0 && to > from {
		return span{false, int64(from), int64(to)}
	}
	return span{true, f.From.UnixNano(), f.To.UnixNano()}
}

// Groups sorts the findings of the current cases by the change that caused them. Open
// slowdowns come first, the worst at the top; the other states follow, newest first.
func Groups(cases []*Case, commits *Commits) (groups []*Group) {
	var effects []Effect
	for _, c := range cases {
		for i := range c.Findings {
			// A mending is told of with the slowdown that it ended.
			if f := &c.Findings[i]; c.Current() && f.State != Mending {
				effects = append(effects, Effect{f, c})
			}
		}
	}
	// Noise leaves some cases with a wide range, so the narrow ones start the groups.
	slices.SortFunc(effects, func(a, b Effect) int {
		return cmp.Or(cmp.Compare(commits.spanOf(a.Finding).width(), commits.spanOf(b.Finding).width()), compareEffects(a, b))
	})
	for _, e := range effects {
		at := commits.spanOf(e.Finding)
		var best *Group
		for _, g := range groups {
			if g.takes(e, at) && (best == nil || g.sameRange(e) || !best.sameRange(e) && len(g.Effects) > len(best.Effects)) {
				best = g
			}
		}
		if best == nil {
			best = &Group{Shape: e.Shape, FromCommit: e.FromCommit, ToCommit: e.ToCommit, From: e.From, To: e.To, branch: e.Case.Branch, span: at}
			groups = append(groups, best)
		}
		best.add(e, at)
	}
	for _, g := range groups {
		slices.SortFunc(g.Effects, compareEffects)
	}
	slices.SortStableFunc(groups, func(a, b *Group) int {
		if a.State() == b.State() && a.State() != Open {
			return b.To.Compare(a.To)
		}
		return compareEffects(a.Effects[0], b.Effects[0])
	})
	return groups
}

func (g *Group) sameRange(e Effect) bool {
	return e.ToCommit != "" && e.FromCommit == g.FromCommit && e.ToCommit == g.ToCommit
}

// takes reports whether an effect may well be of the group's change.
func (g *Group) takes(e Effect, at span) bool {
	switch {
	case e.Shape != g.Shape:
		return false
	case g.sameRange(e), at == g.span:
		return true
	case e.Case.Branch != g.branch, g.span.overlap(at) <= 0, e.Shape == Drift && g.span.overlap(at) < at.width()/2:
		return false
	}
	return slices.ContainsFunc(g.Effects, func(o Effect) bool { return (o.Change > 0) == (e.Change > 0) })
}

func (g *Group) add(e Effect, at span) {
	if g.Effects = append(g.Effects, e); g.Shape == Step || at.inTime != g.span.inTime {
		return
	}
	if at.from < g.span.from {
		g.span.from, g.FromCommit, g.From = at.from, e.FromCommit, e.From
	}
	if at.to > g.span.to {
		g.span.to, g.ToCommit, g.To = at.to, e.ToCommit, e.To
	}
}

func compareEffects(a, b Effect) int {
	rank := func(e Effect) int {
		if e.Failing() {
			return -1
		}
		return slices.Index(States, e.State)
	}
	return cmp.Or(rank(a)-rank(b), cmp.Compare(math.Abs(float64(b.Change)), math.Abs(float64(a.Change))),
		store.CompareIDs(a.Case.ID, b.Case.ID), compareSlots(a.Case, b.Case), a.Last-b.Last)
}
