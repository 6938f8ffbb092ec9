package history

import (
	"cmp"
	"context"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/source"
	"github.com/wiregauge/wiregauge/harness/internal/store"
)

// commitOrder numbers commits from 1, parents before their children.
type commitOrder map[string]int

// orderOf asks the checkout about the commits that a store names. Where git cannot
// tell, the order is empty.
func orderOf(ctx context.Context, l *store.Ledger) (commitOrder, error) {
	runs, err := l.Store.Runs(ctx)
	if err != nil {
		return nil, err
	}
	order := make(commitOrder)
	repo, err := source.Open(ctx, "")
	if err != nil {
		return order, nil
	}
	var ids []string
	for _, e := range slices.Backward(slices.Concat(l.Versions, runs)) {
		ids = append(ids, e.Commit)
	}
	ids, _ = repo.Order(ctx, ids)
	for i, id := range ids {
		order[id] = len(ids) - i
	}
	return order, nil
}

// sort moves runs that are in order of time to their commits' places, since old
// commits may be measured late. A run of an unknown commit stays after all that
// were measured before it.
func (o commitOrder) sort(runs []store.TimedRun) {
	places, newest := make(map[string]int, len(runs)), 0
	for i := range runs {
		e := runs[i].Entry
		newest = max(newest, o[e.Commit])
		places[e.ID] = cmp.Or(o[e.Commit], newest)
	}
	slices.SortStableFunc(runs, func(a, b store.TimedRun) int { return places[a.Entry.ID] - places[b.Entry.ID] })
}
