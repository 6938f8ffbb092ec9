package baselines

import (
	"context"

	"github.com/wiregauge/wiregauge/engine/record"
)

// Archive is recorded runs that are costly to get, with excerpts of the newest.
type Archive struct {
	Excerpts map[string][]byte // as Store.Excerpts gave them
	Has      func(*Entry) bool // reports whether an entry is one of its runs
	// Load adds all its runs to the store, with Store.Load.
	Load func(context.Context) error
}

// Attach adds an archive's runs to a private store, without loading them. The
// store answers from the excerpts where they suffice, and loads the archive
// where they do not. So only its speed differs from that of a whole store.
func (s *Store) Attach(a Archive) (err error) {
	if s.recent, err = readExcerpts(a.Excerpts); err != nil {
		return explain(s.path, err)
	}
	s.archive, s.holds = &a, text
	return nil
}

// Loaded gives the versions and recorded runs that are not in an attached
// archive alone, oldest first, without their series.
func (s *Store) Loaded(ctx context.Context) ([]*Entry, error) {
	return s.entries(ctx, "")
}

// complete loads the archive, if there is one.
func (s *Store) complete(ctx context.Context) error {
	if s.archive == nil {
		return nil
	}
	if err := s.archive.Load(ctx); err != nil {
		return err
	}
	s.archive, s.recent = nil, nil
	return nil
}

// completeFor loads the archive if q may choose any of its series.
func (s *Store) completeFor(ctx context.Context, q Query) error {
	if s.archive == nil || q.Baselines {
		return nil
	}
	if q.Entry != "" {
		if loaded, err := s.entries(ctx, `WHERE id = ?`, q.Entry); err != nil || len(loaded) > 0 {
			return err
		}
	}
	return s.complete(ctx)
}

// scanRecent is Scan for all the series of one key, with an archive attached.
func (s *Store) scanRecent(ctx context.Context, key Key, visit func(Summary) bool) error {
	var loaded []Summary
	err := s.scanLoaded(ctx, Query{Key: &key}, func(series Summary) bool {
		loaded = append(loaded, series)
		return true
	})
	if err != nil {
		return err
	}
	recent := s.recent[key]
	for i := range recent {
		next := &recent[i]
		for ; len(loaded) > 0 && loaded[0].Entry.Compare(next.entry) >= 0; loaded = loaded[1:] {
			if loaded[0].Entry.ID != next.entry.ID && !visit(loaded[0]) {
				return nil
			}
		}
		if !visit(next.summary()) {
			return nil
		}
	}
	if len(recent) == RecentRuns {
		// The archive may have older ones.
		if err := s.complete(ctx); err != nil {
			return err
		}
	}
	if len(recent) < RecentRuns && len(loaded) == 0 {
		return nil
	}
	return s.scanLoaded(ctx, Query{Key: &key}, func(series Summary) bool {
		visited := len(recent) > 0 && series.Entry.Compare(recent[len(recent)-1].entry) >= 0
		return visited || visit(series)
	})
}

// excerptedSamples gives the first parts of the launches of a series that came
// from an excerpt.
func (s *Store) excerptedSamples(ctx context.Context, of *recentSeries, parts int) ([]record.Sample, error) {
	if parts == 1 && len(of.Thinned) > 0 {
		samples := unpack(of.Thinned)
		return samples, explain(s.path, of.summary().nameInstances(samples))
	}
	var found []Summary
	err := s.Scan(ctx, Query{Key: &of.Key, Entry: of.entry.ID}, func(series Summary) bool {
		found = append(found, series)
		return false
	})
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, explain(s.path, damagedSamples(of.summary()))
	}
	return s.samples(ctx, found[0], parts)
}
