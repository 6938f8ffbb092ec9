package store

import (
	"context"
	"slices"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// A saved log does not say when it was measured, so each reading of it looks like a
// new run. Only its figures give a copy away. Counted as runs, copies would show a
// case to have no noise.

func sameFigures(a, b []record.Sample) bool {
	return slices.EqualFunc(a, b, func(x, y record.Sample) bool { return x.Value == y.Value })
}

// hasLog reports whether an entry holds only saved output that the store has for
// the same commit already.
func (l *Ledger) hasLog(ctx context.Context, e *baselines.Entry) (bool, error) {
	for _, series := range e.Series {
		if has, err := l.hasSeries(ctx, e, series); !has {
			return false, err
		}
	}
	return true, nil
}

func (l *Ledger) hasSeries(ctx context.Context, e *baselines.Entry, series baselines.Series) (bool, error) {
	if !series.FromLog() {
		return false, nil
	}
	reach := historyPoints
	if e.Commit == "" {
		reach = 1 // an earlier run may be of other code, and agree by chance
	}
	runs, err := l.Runs(ctx, series.Key, reach)
	if err != nil {
		return false, err
	}
	for _, run := range runs {
		if run.Entry.Commit != e.Commit || !sameBranch(run.Entry.Branch, e.Branch) || run.Median != series.Median() {
			continue
		}
		samples, err := l.Store.Samples(ctx, run)
		if err != nil || sameFigures(samples, series.Samples) {
			return err == nil, err
		}
	}
	return false, nil
}

// withoutCopies keeps one of the runs of saved output that have the same commit and
// the same figures. A baseline is always kept.
func withoutCopies(runs []TimedRun) []TimedRun {
	type origin struct {
		branch, commit string
		median         float64
	}
	originOf := func(r TimedRun) origin { return origin{r.Entry.Branch, r.Entry.Commit, r.Median} }
	seen := make(map[origin][][]record.Sample)
	for _, r := range runs {
		if r.Entry.Kind != baselines.Record {
			seen[originOf(r)] = append(seen[originOf(r)], r.Samples)
		}
	}
	return slices.DeleteFunc(runs, func(r TimedRun) bool {
		if r.Entry.Kind != baselines.Record || r.Entry.Commit == "" || !r.FromLog() {
			return false
		}
		others := seen[originOf(r)]
		if slices.ContainsFunc(others, func(other []record.Sample) bool { return sameFigures(other, r.Samples) }) {
			return true
		}
		seen[originOf(r)] = append(others, r.Samples)
		return false
	})
}

// distinctRuns gives a baseline's other runs, less each that has the very figures of
// the one before it, as when a job reads a stale log at every commit.
func distinctRuns(stored result.Stored) [][]record.Sample {
	all := slices.Concat([][]record.Sample{stored.Samples}, stored.Runs)
	return slices.CompactFunc(all, sameFigures)[1:]
}
