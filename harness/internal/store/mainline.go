package store

import (
	"context"
	"slices"
	"strings"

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

// gains gives the runs that have been confirmed faster than a baseline, newest first and
// back to one that spoke against a gain.
func (l *Ledger) gains(ctx context.Context, key record.Key, baseline result.Baseline) (gains []baselines.Summary, err error) {
	for _, v := range l.Versions {
		// A run before a rollback may have been judged against the version that it undid.
		if v.Kind == baselines.Rollback && v.Time.After(baseline.Time) {
			baseline.Time = v.Time
		}
	}
	runs, err := l.Runs(ctx, key, NoiseRuns)
	for _, run := range runs {
		if e := run.Entry; e.Kind != baselines.Record || !sameBranch(e.Branch, baseline.Branch) || !e.Measured.After(baseline.Time) {
			continue
		}
		if run.Finding == baselines.Better {
			gains = append(gains, run)
		} else if run.Finding == baselines.Same || run.Change > 0 {
			break
		}
	}
	return gains, err
}

// OwnBaseline gives the commit of a key's baseline, if that has one. Own is false unless it
// is of the branch that is built or merged into.
func (b *Baselines) OwnBaseline(key record.Key) (commits []string, own bool) {
	chosen, err := b.chooseOnce(key)
	if err != nil || chosen.Entry == nil || chosen.fit > atMergeBase {
		return nil, false
	}
	return strings.Fields(chosen.Entry.Commit), true
}

// Settled gives commits after a key's own baseline by which earlier waivers are spent: a
// run was no slower without them, or a move was rolled back.
func (b *Baselines) Settled(key record.Key) (commits []string, err error) {
	chosen, err := b.chooseOnce(key)
	if err != nil {
		return nil, err
	}
	since := func(e *baselines.Entry) bool {
		return e.Commit != "" && e.Time.After(chosen.Entry.Time) && b.fitOf(e) <= atMergeBase
	}
	for _, v := range b.ledger.Versions {
		if v.Kind == baselines.Accept && b.ledger.Undone(v) && since(v) {
			commits = append(commits, v.Commit)
		}
	}
	// A commit that is built again keeps its waiver.
	spends := func(run baselines.Summary) bool {
		return run.Finding != "" && run.Entry.Commit != b.src.Commit && since(run.Entry)
	}
	found := 0
	runs, err := b.ledger.newest(b.ctx, key, false, func(run baselines.Summary, _ int) bool {
		if spends(run) {
			found++
		}
		// The newest alone will not do, since an old commit may have been built again.
		return found >= NoiseRuns || !run.Entry.Time.After(chosen.Entry.Time)
	})
	for _, run := range runs {
		if spends(run) {
			commits = append(commits, run.Entry.Commit)
		}
	}
	return commits, err
}

// followsMain reports whether a version's series is one that recording a run has made.
func followsMain(s baselines.Summary) bool { return s.Finding == baselines.New || s.Change != 0 }

// SlowerAround gives the first commit after a change's merge base at which the target was
// found slower, unless some run shows that it was not slower yet at the merge base.
func (b *Baselines) SlowerAround(key record.Key) (commit string, err error) {
	chosen, err := b.chooseOnce(key)
	if err == nil {
		chosen, _, err = b.reference(chosen)
	}
	if err != nil || chosen.Entry == nil || chosen.fit != atMergeBase || chosen.Entry.Commit == b.src.MergeBase {
		return "", err
	}
	var first *baselines.Entry
	err = b.ledger.Store.Scan(b.ctx, baselines.Query{Key: &key, Baselines: true}, func(s baselines.Summary) bool {
		if s.Change > 0 && s.Entry.Kind != baselines.Recovered && b.ledger.live[s.Entry.ID] && b.fitOf(s.Entry) == targetBranch {
			first = s.Entry
		}
		return s.Entry.Compare(chosen.Entry) > 0
	})
	if err != nil || first == nil {
		return "", err
	}
	runs, err := b.ledger.Runs(b.ctx, key, historyReach)
	if slices.ContainsFunc(runs, func(run baselines.Summary) bool {
		e := run.Entry
		return e.Commit == b.src.MergeBase || b.fitOf(e) == targetBranch && e.Measured.Before(first.Measured)
	}) {
		return "", err
	}
	return first.Commit, err
}
