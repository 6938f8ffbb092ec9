package store

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// slot identifies one baseline: a newer one with the same slot replaces it.
type slot struct{ id, metric, class, placement, branch string }

func slotOf(s baselines.Summary) slot {
	return slot{s.ID, s.Metric, s.Class, s.Placement, s.Entry.Branch}
}

func compareSummaries(a, b baselines.Summary) int {
	return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.Entry.Branch, b.Entry.Branch),
		CompareIDs(a.ID, b.ID), a.Compare(b.Key))
}

// Standing gives the newest baseline of every case on every machine class,
// placement and branch, sorted.
func (l *Ledger) Standing(ctx context.Context) ([]baselines.Summary, error) {
	standing := make(map[slot]baselines.Summary)
	err := l.Store.Scan(ctx, baselines.Query{Baselines: true}, func(s baselines.Summary) bool {
		if _, baseline := l.resolve(&s); baseline && standing[slotOf(s)].Entry == nil {
			standing[slotOf(s)] = s
		}
		return true
	})
	return slices.SortedFunc(maps.Values(standing), compareSummaries), err
}

// Contents gives the series of one entry, sorted, under the names they had.
func (l *Ledger) Contents(ctx context.Context, e *baselines.Entry) ([]baselines.Summary, error) {
	var series []baselines.Summary
	err := l.Store.Scan(ctx, baselines.Query{Entry: e.ID}, func(s baselines.Summary) bool {
		series = append(series, s)
		return true
	})
	slices.SortFunc(series, compareSummaries)
	return series, err
}

// Difference is one baseline before and after. A side is nil where there is
// none.
type Difference struct{ Before, After *baselines.Summary }

// Either gives After or, if there is none, Before.
func (d Difference) Either() *baselines.Summary { return cmp.Or(d.After, d.Before) }

// Diff gives the baselines that differ between two states of one store. A
// renamed baseline is one Difference, whose sides have different ids.
func Diff(ctx context.Context, from, to *Ledger) ([]Difference, error) {
	before, err := from.Standing(ctx)
	if err != nil {
		return nil, err
	}
	after, err := to.Standing(ctx)
	if err != nil {
		return nil, err
	}
	unmatched := make(map[slot]*baselines.Summary)
	for i := range before {
		unmatched[slotOf(before[i])] = &before[i]
	}
	var diffs []Difference
	for i := range after {
		d, place := Difference{After: &after[i]}, slotOf(after[i])
		for _, place.id = range slices.Concat(to.formerNames(place.id), from.LaterNames(place.id)) {
			if d.Before = unmatched[place]; d.Before != nil {
				delete(unmatched, place)
				break
			}
		}
		if d.Before == nil || d.Before.ID != d.After.ID || d.Before.Entry.ID != d.After.Entry.ID {
			diffs = append(diffs, d)
		}
	}
	for _, gone := range unmatched {
		diffs = append(diffs, Difference{Before: gone})
	}
	slices.SortFunc(diffs, func(a, b Difference) int { return compareSummaries(*a.Either(), *b.Either()) })
	return diffs, nil
}

// Change gives how much worse a figure has become, as a fraction of the old one.
// A move away from zero is infinite.
func Change(kind record.Metric, old, now float64) float64 {
	switch change, ok := result.Change(kind, old, now); {
	case ok:
		return change
	case kind.Higher():
		return math.Inf(-1)
	}
	return math.Inf(1)
}

// CompareIDs orders case ids as text, but for a final size, which it orders as
// a number.
func CompareIDs(a, b string) int {
	stemA, sizeA := cutSize(a)
	stemB, sizeB := cutSize(b)
	return cmp.Or(cmp.Compare(stemA, stemB), cmp.Compare(len(sizeA), len(sizeB)), cmp.Compare(sizeA, sizeB))
}

func cutSize(id string) (stem, size string) {
	stem = strings.TrimRight(id, "0123456789")
	return stem, id[len(stem):]
}
