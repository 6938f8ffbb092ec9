package store

import (
	"context"
	"slices"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/engine/record"
)

// Keys gives, in order, every key that may have runs under today's names. With
// baselinesOnly it leaves out those that never had a baseline.
func (l *Ledger) Keys(ctx context.Context, baselinesOnly bool) ([]record.Key, error) {
	list := l.Store.Keys
	if baselinesOnly {
		list = l.Store.BaselineKeys
	}
	stored, err := list(ctx)
	var keys []record.Key
	for _, key := range stored {
		for _, key.ID = range l.LaterNames(key.ID) {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, record.Key.Compare)
	return slices.Compact(keys), err
}

// Baselines gives the baselines of a key that are neither undone nor retired,
// newest first. It reads no further back than one that is enough.
func (l *Ledger) Baselines(ctx context.Context, key record.Key, enough func(baselines.Summary) bool) ([]baselines.Summary, error) {
	return l.newest(ctx, key, true, func(s baselines.Summary, _ int) bool { return enough(s) })
}

// Runs gives the newest runs of a key, at most limit of them, newest first.
// They include its baselines, but not those that are undone.
func (l *Ledger) Runs(ctx context.Context, key record.Key, limit int) ([]baselines.Summary, error) {
	runs, err := l.newest(ctx, key, false, func(_ baselines.Summary, count int) bool { return count >= limit })
	return runs[:min(len(runs), limit)], err
}

func (l *Ledger) newest(ctx context.Context, key record.Key, baselinesOnly bool, enough func(s baselines.Summary, count int) bool) (found []baselines.Summary, err error) {
	for _, name := range l.formerNames(key.ID) {
		stored, start := key, len(found)
		stored.ID = name
		err := l.Store.Scan(ctx, baselines.Query{Key: &stored, Baselines: baselinesOnly}, func(s baselines.Summary) bool {
			if history, baseline := l.resolve(&s); s.ID != key.ID || !history || baselinesOnly && !baseline {
				return true
			}
			found = append(found, s)
			return !enough(s, len(found)-start)
		})
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(found, func(a, b baselines.Summary) int { return b.Entry.Compare(a.Entry) })
	return found, nil
}

// TimedRun is one run of a case, with an even thinning of its launches.
type TimedRun struct {
	baselines.Summary
	Samples []record.Sample
}

// Timeline gives every run of a key that is not undone, once each, in no order.
func (l *Ledger) Timeline(ctx context.Context, key record.Key) (runs []TimedRun, err error) {
	var accepted []baselines.Summary
	for _, name := range l.formerNames(key.ID) {
		stored := key
		stored.ID = name
		err := l.Store.ScanThinned(ctx, baselines.Query{Key: &stored}, func(s baselines.Summary, samples []record.Sample) bool {
			if history, _ := l.resolve(&s); history && s.ID == key.ID {
				runs = append(runs, TimedRun{s, samples})
				if s.Entry.Kind != baselines.Record {
					accepted = append(accepted, s)
				}
			}
			return true
		})
		if err != nil {
			return nil, err
		}
	}
	return withoutCopies(withoutRepeats(runs, accepted)), nil
}

// withoutRepeats drops the recorded runs that became baselines. Such a baseline takes
// over the change that the gate found, which it lacks if it was accepted by hand.
func withoutRepeats(runs []TimedRun, accepted []baselines.Summary) []TimedRun {
	repeats := func(r TimedRun) bool { return Repeats(r.Summary, accepted) }
	for _, recorded := range runs {
		if !repeats(recorded) {
			continue
		}
		for i := range runs {
			if b := &runs[i]; b.Change == 0 && Repeats(recorded.Summary, []baselines.Summary{b.Summary}) {
				b.Change = recorded.Change
			}
		}
	}
	return slices.DeleteFunc(runs, repeats)
}

// Repeats reports whether run is a recorded run that also became a baseline
// among others. Counted twice, it would make runs seem to differ less than they do.
func Repeats(run baselines.Summary, others []baselines.Summary) bool {
	for i := range others {
		if o := &others[i]; o.Median == run.Median && o.Entry.Kind != baselines.Record && o.Entry.Measured.Equal(run.Entry.Measured) {
			return run.Entry.Kind == baselines.Record
		}
	}
	return false
}
