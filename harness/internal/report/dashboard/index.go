package dashboard

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/wiregauge/wiregauge/harness/internal/history"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// These say how much the index shows at once. The rest is folded away.
const (
	shownEffects = 5
	shownEntries = 8
	shownCreep   = 8
)

// folded is a list of which only the start shows until the reader asks for more.
type folded[T any] struct{ Shown, More []T }

func fold[T any](list []T, most int) folded[T] {
	if len(list) <= most+1 {
		return folded[T]{Shown: list}
	}
	return folded[T]{list[:most], list[most:]}
}

// Len gives the length of the whole list.
func (f folded[T]) Len() int { return len(f.Shown) + len(f.More) }

// index is the first page.
type index struct {
	Written
	Headline string
	Tone     tone
	Failing  int // cases
	Newest   time.Time
	Commit   link // of the newest run
	Open     section
	Creep    folded[*row]
	Settled  []section
	Listings [][]listing // by setting
}

// section holds the changes that are in one state.
type section struct {
	State           history.State
	Tone            tone
	Heading, Remark string
	Entries         folded[entry]
}

// entry is one change, with the cases that it moved.
type entry struct {
	*history.Group
	Tone    tone
	Cause   cause
	Rows    folded[effect]
	Dates   string
	Sequels sequels
	Bisect  string
	Lacking string // the flags without which there is no such command
}

// effect is a row of an entry.
type effect struct {
	change
	Row     *row
	Setting string // empty if the dashboard has only one
	Vague   bool
}

// listing is a case, or all the sizes of a sweep, in the list of everything.
type listing struct {
	*row         // for a sweep, the size that is furthest from its baseline
	Name, Link   string
	Sizes, Moved int
}

func (s *site) indexOf(rows []*row, ids int) index {
	cases, rowOf := make([]*history.Case, len(rows)), make(map[*history.Case]*row, len(rows))
	page := index{Written: Written{Cases: ids}, Tone: good, Listings: listingsOf(rows)}
	for i, r := range rows {
		cases[i], rowOf[r.Case] = r.Case, r
		if r.Newest.After(page.Newest) {
			page.Newest, page.Commit = r.Newest, s.commitOf(r.commit).ID
		}
		if r.Current() && r.Standing != nil && r.Standing.Failing {
			page.Failing++
		}
	}
	groups := history.Groups(cases, s.commits)
	entries, lacked := make(map[history.State][]entry), 0
	for _, g := range groups {
		e := s.entryOf(g, rowOf, len(page.Listings) > 1)
		if entries[g.State()] = append(entries[g.State()], e); e.Cause.lacked {
			lacked++
		}
	}
	sectionOf := func(state history.State, heading, remark string) section {
		return section{state, tones[state], heading, remark, fold(entries[state], shownEntries)}
	}
	page.Headline, page.Creep = report.HistoryHeadline(cases, groups), fold(creeping(rows), shownCreep)
	page.Open = sectionOf(history.Open, "Open slowdowns", "Nobody has accepted or mended these. The worst is first.")
	page.Settled = []section{
		sectionOf(history.Accepted, "Accepted slowdowns", "The baseline has followed these."),
		sectionOf(history.Mended, "Mended slowdowns", "A later change undid these."),
		sectionOf(history.Gain, "Gains", ""),
	}
	if page.Open.Entries.Len() > 0 || page.Failing > 0 {
		page.Tone = bad
	}
	if lacked > 0 {
		page.Warnings = []string{"git could not list the commits of " + words.Count(lacked, "change") +
			"; make the dashboard in a clone of the project that has its full history"}
	}
	return page
}

func (s *site) entryOf(g *history.Group, rowOf map[*history.Case]*row, settings bool) entry {
	e := entry{Group: g, Tone: tones[g.State()], Cause: s.causeOf(g.Shape, g.FromCommit, g.ToCommit)}
	e.Dates, e.Sequels = report.HistoryDates(g.Shape, g.From, g.To), s.sequelsOf(g)
	var effects []effect
	for _, of := range g.Effects {
		one := effect{change: changeOf(of), Row: rowOf[of.Case], Vague: g.Vague(of)}
		if settings {
			one.Setting = of.Case.Setting()
		}
		effects = append(effects, one)
	}
	command, lacking := s.recipe.Bisect(g)
	e.Rows, e.Bisect, e.Lacking = fold(effects, shownEffects), shellquote.Join(command...), strings.Join(lacking, " and ")
	return e
}

// creeping gives the cases that have used half their threshold or more, the furthest first.
func creeping(rows []*row) []*row {
	rows = slices.DeleteFunc(slices.Clone(rows), func(r *row) bool { return r.Distance.Tone != bad && r.Distance.Tone != wary })
	slices.SortStableFunc(rows, func(a, b *row) int { return cmp.Compare(b.Distance.share, a.Distance.share) })
	return rows
}

func listingsOf(rows []*row) [][]listing {
	type key struct {
		sectionKey
		id string
	}
	var all []listing
	for _, sizes := range splitBy(rows, func(r *row) key { return key{sectionOf(r), cmp.Or(r.sweep, r.ID)} }) {
		r := slices.MaxFunc(sizes, func(a, b *row) int { return cmp.Compare(a.Distance.share, b.Distance.share) })
		l := listing{row: r, Name: r.ID, Link: r.Page}
		if len(sizes) > 1 {
			l.Name, l.Link, l.Sizes = r.sweep, sweepFileOf(r.sweep), len(sizes)
			l.Moved = len(slices.DeleteFunc(sizes, func(r *row) bool { return len(r.Findings) == 0 }))
		}
		all = append(all, l)
	}
	slices.SortStableFunc(all, func(a, b listing) int { return strings.Compare(a.Setting(), b.Setting()) })
	return splitBy(all, func(l listing) string { return l.Setting() })
}
