package store

import (
	"context"
	"slices"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// Logged is an entry with its series, under the names that they had.
type Logged struct {
	*baselines.Entry
	Contents []baselines.Summary
}

// Log gives the versions, with or without the recorded runs, newest first. If
// want is not nil, it gives only those that concern the series it chooses,
// under their old names or today's.
func (l *Ledger) Log(ctx context.Context, runs bool, want func(baselines.Summary) bool) ([]Logged, error) {
	contents, names := make(map[string][]baselines.Summary), make(map[string]bool)
	err := l.Store.Scan(ctx, baselines.Query{Baselines: !runs}, func(s baselines.Summary) bool {
		today := s
		l.resolve(&today)
		if want == nil || want(s) || want(today) {
			contents[s.Entry.ID] = append(contents[s.Entry.ID], s)
			names[s.ID], names[today.ID] = true, true
		}
		return true
	})
	entries := slices.Clone(l.Versions)
	if err == nil && runs {
		var recorded []*baselines.Entry
		recorded, err = l.Store.Runs(ctx)
		entries = append(entries, recorded...)
	}
	slices.SortFunc(entries, (*baselines.Entry).Compare)
	var log []Logged
	shown := make(map[string]bool)
	for _, e := range entries {
		if want == nil || contents[e.ID] != nil || covers(e.Pattern, names) || slices.ContainsFunc(e.Undoes, func(id string) bool { return shown[id] }) {
			slices.SortFunc(contents[e.ID], compareSummaries)
			log, shown[e.ID] = append(log, Logged{e, contents[e.ID]}), true
		}
	}
	slices.Reverse(log)
	return log, err
}

func covers(pattern string, ids map[string]bool) bool {
	if pattern == "" {
		return false
	}
	for id := range ids {
		if result.Matches(pattern, id) {
			return true
		}
	}
	return false
}
