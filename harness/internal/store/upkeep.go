package store

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/baselines"
)

// Import merges stores and exports into the store, all or none.
func (w Writer) Import(ctx context.Context, paths []string) (merged baselines.Merged, err error) {
	l, err := w.read(ctx)
	if err != nil {
		return merged, err
	}
	defer l.Close()
	var sources []*baselines.Store
	for _, path := range paths {
		source, err := open(ctx, path)
		if err != nil {
			return merged, err
		}
		defer source.Close()
		if !source.Exists() {
			return merged, fmt.Errorf("%s: no such file, or it is empty", path)
		}
		sources = append(sources, source)
	}
	// With nothing new, the file is not even opened for writing.
	if merged, err = l.Store.PlanMerge(ctx, sources...); err != nil || merged.Versions+merged.Runs == 0 {
		return merged, err
	}
	err = w.write(ctx, func(s *baselines.Store) error {
		merged, err = s.Merge(ctx, sources...)
		return err
	})
	return merged, err
}

// Pruned is what a prune removed, or would remove.
type Pruned struct {
	Runs, Kept int // recorded runs
	Builds     int
	Warnings   []string
}

// Prune deletes the recorded runs from before a time, except those among the
// newest keep of some case on some branch. Versions always stay: a rollback or
// an old merge base may need any of them. Of their builds, only those in force do.
func (w Writer) Prune(ctx context.Context, keep int, before time.Time) (p Pruned, err error) {
	l, err := w.read(ctx)
	if err != nil {
		return p, err
	}
	defer l.Close()
	// The list comes first, so that a run recorded meanwhile is not on it.
	runs, err := l.Store.Runs(ctx)
	if err != nil {
		return p, err
	}
	needed, err := newestRuns(ctx, l, keep)
	if err != nil {
		return p, err
	}
	builds, err := l.idleBuilds(ctx)
	if err != nil {
		return p, err
	}
	if p.Builds = len(builds); p.Builds > 0 {
		if err := w.shelve(ctx, func(s shelf) error { return s.DropBuilds(ctx, builds) }); err != nil {
			return p, err
		}
	}
	total := len(runs)
	runs = slices.DeleteFunc(runs, func(e *baselines.Entry) bool { return needed[e.ID] || !e.Time.Before(before) })
	p.Runs, p.Kept = len(runs), total-len(runs)
	if p.Runs+p.Builds == 0 {
		return p, nil
	}
	if keep < NoiseRuns && p.Runs > 0 {
		p.Warnings = append(p.Warnings, fmt.Sprintf("run-to-run noise is estimated from a case's newest %d runs; with fewer, verdicts are less sharp", NoiseRuns))
	}
	err = w.write(ctx, func(s *baselines.Store) error {
		if err := s.DeleteRuns(ctx, runs); err != nil {
			return err
		}
		if err := s.Compact(ctx); err != nil {
			p.Warnings = append(p.Warnings, "the file keeps its size, and new runs will use the space: "+err.Error())
		}
		return nil
	})
	return p, err
}

// newestRuns gives the ids of the last few recorded runs of each key and branch.
func newestRuns(ctx context.Context, l *Ledger, keep int) (map[string]bool, error) {
	keys, err := l.Keys(ctx, false)
	ids := make(map[string]bool)
	for _, key := range keys {
		runs, err := l.Runs(ctx, key, math.MaxInt)
		if err != nil {
			return nil, err
		}
		kept := make(map[string]int)
		for _, run := range runs {
			if e := run.Entry; e.Kind == baselines.Record && kept[e.Branch] < keep {
				kept[e.Branch]++
				ids[e.ID] = true
			}
		}
	}
	return ids, err
}
