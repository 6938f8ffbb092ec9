package history

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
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

// Reader reads the histories in a store.
type Reader struct {
	Commits *Commits

	ledger *store.Ledger
	opt    Options
	keys   []record.Key
	marks  map[mark]baselines.Kind
}

// NewReader chooses the histories to read, and asks git about their commits.
func NewReader(ctx context.Context, l *store.Ledger, opt Options) (*Reader, error) {
	keys, err := l.Keys(ctx, false)
	if err != nil {
		return nil, err
	}
	runs, err := l.Store.Runs(ctx)
	if err != nil {
		return nil, err
	}
	r := &Reader{Commits: commitsOf(ctx, slices.Concat(l.Versions, runs)), ledger: l, opt: opt}
	r.keys = slices.DeleteFunc(keys, func(key record.Key) bool { return !opt.Want(key) })
	r.marks, err = marksOf(ctx, l)
	return r, err
}

// IDs gives the ids of the chosen cases, with the names that they had before any rename.
func (r *Reader) IDs() []string {
	ids := make([]string, len(r.keys))
	for i, key := range r.keys {
		ids[i] = key.ID
	}
	return slices.Compact(ids)
}

// All gives the histories with their findings, by class and id.
func (r *Reader) All(ctx context.Context) (all []*Case, err error) {
	var mu sync.Mutex
	err = r.Each(ctx, func(cases []*Case) error {
		mu.Lock()
		defer mu.Unlock()
		all = append(all, cases...)
		return nil
	})
	slices.SortStableFunc(all, func(a, b *Case) int { return cmp.Or(cmp.Compare(a.Class, b.Class), store.CompareIDs(a.ID, b.ID)) })
	return all, err
}

// Each passes visit all the histories of one id at a time, so that a large
// store need not fit in memory. It calls visit from several goroutines.
func (r *Reader) Each(ctx context.Context, visit func([]*Case) error) error {
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(runtime.GOMAXPROCS(0))
	var timelines [][]store.TimedRun
	for i, key := range r.keys {
		runs, err := r.ledger.Timeline(ctx, key)
		if err != nil {
			return cmp.Or(workers.Wait(), err)
		}
		if timelines = append(timelines, runs); i+1 < len(r.keys) && r.keys[i+1].ID == key.ID {
			continue
		}
		ofID := timelines
		timelines = nil
		workers.Go(func() error {
			if cases := r.casesOf(ofID); cases != nil {
				return visit(cases)
			}
			return nil
		})
	}
	return workers.Wait()
}

// casesOf takes the runs of each key that has one id.
func (r *Reader) casesOf(timelines [][]store.TimedRun) (cases []*Case) {
	for _, runs := range timelines {
		for _, line := range linesOf(runs, r.Commits.order, r.opt) {
			cases = append(cases, r.caseOf(line))
		}
	}
	slices.SortStableFunc(cases, func(a, b *Case) int { return cmp.Or(compareSlots(a, b), b.Newest.Compare(a.Newest)) })
	for i, c := range cases {
		c.Replaced = i > 0 && compareSlots(cases[i-1], c) == 0
		// A retired case that runs again is not gone after all.
		if v := r.ledger.Retirement(c.ID); v != nil && v.Time.After(c.Newest) {
			c.Retired = v
		}
		if v := r.ledger.Mute(result.Name{Label: c.ID}, result.Aliases{}); v != nil && v.Expires.After(time.Now()) {
			c.Muted = v
		}
	}
	return cases
}

func compareSlots(a, b *Case) int {
	return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.Metric, b.Metric), cmp.Compare(a.Branch, b.Branch), cmp.Compare(a.Placement, b.Placement))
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
	for _, line := range lines {
		order.sort(line)
	}
	return lines
}

func (r *Reader) caseOf(line []store.TimedRun) *Case {
	newest, first := line[len(line)-1], max(0, len(line)-r.opt.Last)
	c := &Case{
		ID: newest.ID, Metric: newest.Metric, Unit: newest.Unit, Better: newest.Kind().Better,
		Class: newest.Class, Placement: newest.Placement, Params: newest.Params, Runs: make([]Run, 0, len(line)-first),
	}
	launches := make([][]record.Sample, 0, len(line)-first)
	var inForce *Baseline
	failing := false
	for i := range line {
		stored, e := &line[i], line[i].Entry
		run := Run{Time: cmp.Or(e.Measured, e.Time), Commit: e.Commit, Value: stored.Median, Launches: stored.Launches, Version: e.Version}
		run.mark = r.marks[mark{stored.Key, run.Time.UnixNano()}]
		if stored.Change != 0 || stored.Finding == baselines.Same {
			run.Distance, run.Paired = new(Change(stored.Change)), inForce != nil && inForce.Kept
		}
		if e.Kind != baselines.Record {
			run.Baseline = &Baseline{Baseline: store.Origin(e), Value: stored.Median, Kept: stored.Build != "", Run: i - first}
			if inForce == nil || !e.Time.Before(inForce.Time) {
				inForce = run.Baseline
			}
		}
		// A failure from before the runs that are wanted still stands.
		if failing = run.leavesFailing(failing); failing && i == first {
			run.mark = baselines.Slow
		}
		if run.InForce = inForce; i >= first {
			c.Branch, c.Runs, launches = cmp.Or(e.Branch, c.Branch), append(c.Runs, run), append(launches, stored.Samples)
		}
	}
	c.Newest = c.Runs[len(c.Runs)-1].Time
	c.analyse(launches, r.opt.Threshold)
	return c
}
