package store

import (
	"context"
	"slices"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// The functions here read what recorded runs have found of a branch since its baseline.

// reference gives what a change is compared with: its baseline or, where its target was
// already slower than that at the merge base, the run that showed it.
func (b *Baselines) reference(baseline choice) (choice, *result.Slowdown, error) {
	if !b.src.Merging() || baseline.Entry == nil {
		return baseline, nil, nil
	}
	slow, err := b.ledger.slowdowns(b.ctx, baseline.Summary, func(v *baselines.Entry) bool { return b.fitOf(v) == atMergeBase })
	if len(slow) == 0 {
		return baseline, nil, err
	}
	return choice{Summary: slow[0], fit: atMergeBase}, &result.Slowdown{Change: slow[0].Change, Since: slow[len(slow)-1].Entry.Commit}, nil
}

// slowdowns gives the runs that found a case slower than a baseline, newest first and back
// to the last recovery. Only the versions that count are read.
func (l *Ledger) slowdowns(ctx context.Context, baseline baselines.Summary, counts func(*baselines.Entry) bool) (slow []baselines.Summary, err error) {
	later := func(v *baselines.Entry) bool { return l.live[v.ID] && v.Compare(baseline.Entry) > 0 }
	if !slices.ContainsFunc(l.Versions, func(v *baselines.Entry) bool { return v.Kind == baselines.Slow && later(v) }) {
		return nil, nil
	}
	var found []baselines.Summary
	for _, name := range l.formerNames(baseline.ID) {
		key := baseline.Key
		key.ID = name
		err := l.Store.Scan(ctx, baselines.Query{Key: &key, Baselines: true}, func(s baselines.Summary) bool {
			if l.resolve(&s); s.ID == baseline.ID && !s.Entry.Kind.SetsBaselines() && later(s.Entry) {
				found = append(found, s)
			}
			return s.Entry.Compare(baseline.Entry) > 0
		})
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(found, func(a, b baselines.Summary) int { return b.Entry.Compare(a.Entry) })
	for _, s := range found {
		switch {
		case !counts(s.Entry):
		case s.Entry.Kind == baselines.Recovered:
			return slow, nil
		default:
			slow = append(slow, s)
		}
	}
	return slow, nil
}

// runsSince gives the newest runs that a baseline's branch has recorded after it.
func (l *Ledger) runsSince(ctx context.Context, key record.Key, baseline result.Baseline) ([]baselines.Summary, error) {
	runs, err := l.Runs(ctx, key, NoiseRuns)
	return slices.DeleteFunc(runs, func(run baselines.Summary) bool {
		return run.Entry.Kind != baselines.Record || !sameBranch(run.Entry.Branch, baseline.Branch) || !run.Entry.Measured.After(baseline.Time)
	}), err
}

// gains gives the runs that have been confirmed faster than a baseline, newest first and
// back to one that spoke against a gain.
func (l *Ledger) gains(ctx context.Context, key record.Key, baseline result.Baseline) (gains []baselines.Summary, err error) {
	for _, v := range l.Versions {
		// A run before a rollback may have been judged against the version that it undid.
		if v.Kind == baselines.Rollback && v.Time.After(baseline.Time) {
			baseline.Time = v.Time
		}
	}
	runs, err := l.runsSince(ctx, key, baseline)
	for _, run := range runs {
		if run.Finding == baselines.Better {
			gains = append(gains, run)
		} else if run.Finding == baselines.Same || run.Change > 0 {
			break
		}
	}
	return gains, err
}

// Settled gives the commits at which a key's case is known to have been no slower than its
// baseline. Own is false unless that baseline is of the branch that is built or merged into.
func (b *Baselines) Settled(key record.Key) (commits []string, own bool) {
	chosen, err := b.chooseOnce(key)
	if err != nil || chosen.Entry == nil || chosen.fit > atMergeBase {
		return nil, false
	}
	if chosen.Entry.Commit != "" {
		commits = append(commits, chosen.Entry.Commit)
	}
	runs, err := b.ledger.runsSince(b.ctx, key, Origin(chosen.Entry))
	i := slices.IndexFunc(runs, func(run baselines.Summary) bool {
		// A commit that is built again keeps its waiver.
		return run.Finding != "" && run.Entry.Commit != "" && run.Entry.Commit != b.src.Commit && b.fitOf(run.Entry) <= atMergeBase
	})
	if i >= 0 {
		commits = append(commits, runs[i].Entry.Commit)
	}
	return commits, err == nil
}
