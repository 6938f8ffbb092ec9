package history

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/store"
)

// MaxRuns is the most runs of one case that are analysed, since the time grows
// with their square.
const MaxRuns = 5000

// Options chooses what to read.
type Options struct {
	Want      func(record.Key) bool
	Branch    string  // only this one, if it is set
	Last      int     // runs of each case
	Threshold float64 // the smallest change to report
}

// Read gives the histories in a store with their findings, by class and id.
func Read(ctx context.Context, l *store.Ledger, opt Options) (all []Case, err error) {
	var mu sync.Mutex
	err = Each(ctx, l, opt, func(cases []Case) error {
		mu.Lock()
		defer mu.Unlock()
		all = append(all, cases...)
		return nil
	})
	slices.SortStableFunc(all, func(a, b Case) int { return cmp.Or(cmp.Compare(a.Class, b.Class), store.CompareIDs(a.ID, b.ID)) })
	return all, err
}

// Each passes visit all the histories of one id at a time, so that a large
// store need not fit in memory. It calls visit from several goroutines.
func Each(ctx context.Context, l *store.Ledger, opt Options, visit func([]Case) error) error {
	keys, err := l.Keys(ctx, false)
	if err != nil {
		return err
	}
	keys = slices.DeleteFunc(keys, func(key record.Key) bool { return !opt.Want(key) })
	order, err := orderOf(ctx, l)
	if err != nil {
		return err
	}
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(runtime.GOMAXPROCS(0))
	var lines [][]store.TimedRun
	for i, key := range keys {
		runs, err := l.Timeline(ctx, key)
		if err != nil {
			return cmp.Or(workers.Wait(), err)
		}
		if lines = append(lines, linesOf(runs, order, opt)...); len(lines) == 0 || i+1 < len(keys) && keys[i+1].ID == key.ID {
			continue
		}
		ofID := lines
		lines = nil
		workers.Go(func() error {
			cases := make([]Case, len(ofID))
			for i, line := range ofID {
				cases[i] = caseOf(line, opt.Threshold)
			}
			return visit(cases)
		})
	}
	return workers.Wait()
}

// linesOf splits a key's runs into those that can be set side by side: of one
// branch, in one unit. Runs that name no branch, as on a detached HEAD, go with
// the branch that has most.
func linesOf(runs []store.TimedRun, order commitOrder, opt Options) (lines [][]store.TimedRun) {
	if opt.Branch != "" {
		runs = slices.DeleteFunc(runs, func(r store.TimedRun) bool { return cmp.Or(r.Entry.Branch, opt.Branch) != opt.Branch })
	}
	// An accepted run goes by when it was measured, not by when it was accepted.
	slices.Reverse(runs)
	slices.SortStableFunc(runs, func(a, b store.TimedRun) int { return a.Entry.Measured.Compare(b.Entry.Measured) })
	count, commonest := make(map[string]int), ""
	for i := range runs {
		if branch := runs[i].Entry.Branch; branch != "" {
			if count[branch]++; count[branch] > count[commonest] {
				commonest = branch
			}
		}
	}
	type line struct{ branch, unit string }
	index := make(map[line]int)
	for _, run := range runs {
		of := line{cmp.Or(run.Entry.Branch, commonest), run.Unit}
		i, ok := index[of]
		if !ok {
			i, index[of] = len(lines), len(lines)
			lines = append(lines, make([]store.TimedRun, 0, count[of.branch]+1))
		}
		lines[i] = append(lines[i], run)
	}
	for i, line := range lines {
		order.sort(line)
		lines[i] = line[max(0, len(line)-opt.Last):]
	}
	return lines
}

func caseOf(line []store.TimedRun, threshold float64) Case {
	newest := line[len(line)-1]
	c := Case{
		ID: newest.ID, Metric: newest.Metric, Unit: newest.Unit, Better: newest.Kind().Better,
		Class: newest.Class, Placement: newest.Placement, Params: newest.Params, Runs: make([]Run, len(line)),
	}
	launches := make([][]record.Sample, len(line))
	for i := range line {
		run, e := &line[i], line[i].Entry
		c.Branch, launches[i] = cmp.Or(e.Branch, c.Branch), run.Samples
		c.Runs[i] = Run{Time: cmp.Or(e.Measured, e.Time), Commit: e.Commit, Value: run.Median, Launches: run.Launches, Version: e.Version}
		if e.Kind != baselines.Record {
			c.Runs[i].Baseline = new(store.Origin(e))
		}
	}
	c.analyse(launches, threshold)
	return c
}
