package store

import (
	"cmp"
	"context"
	"time"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/source"
)

// rewrites places the versions whose commits an amend, a rebase or a force-push has
// taken off the target branch. Passed over, they would leave an older baseline in force.
type rewrites struct {
	repo *source.Repo // nil where git cannot tell
	src  result.Source
	// later holds the target's commits after the merge base.
	later    map[string]bool
	baseTime time.Time
	placed   map[string]bool // what precedesFork found, by entry
}

func findRewrites(ctx context.Context, src result.Source) *rewrites {
	repo, err := source.Open(ctx, "")
	if err != nil {
		return new(rewrites)
	}
	baseTime, err := repo.Committed(ctx, src.MergeBase)
	if err != nil {
		return new(rewrites)
	}
	later := commitsAfter(ctx, repo, cmp.Or(src.TargetCommit, src.Target), src.MergeBase)
	if later == nil {
		return new(rewrites)
	}
	return &rewrites{repo, src, later, baseTime, make(map[string]bool)}
}

// precedesFork reports whether a version of the target branch, whose commit is not in
// the history of the merge base, stands for code that the change has all the same.
func (r *rewrites) precedesFork(ctx context.Context, v *baselines.Entry) bool {
	if r.repo == nil || r.later[v.Commit] {
		return false
	}
	precedes, known := r.placed[v.ID]
	if !known {
		precedes = r.place(ctx, v)
		r.placed[v.ID] = precedes
	}
	return precedes
}

func (r *rewrites) place(ctx context.Context, v *baselines.Entry) bool {
	switch r.repo.MergeBase(ctx, v.Commit, r.src.MergeBase) {
	case "":
		// The clone lacks the commit, which is either gone or newer than the last fetch.
		// Only a rewrite leaves a merge base that was committed after it was measured.
		return !r.baseTime.Before(v.Measured.Truncate(time.Second))
	case r.src.MergeBase:
		// It came after the merge base. But a rewrite moves that back, and a change
		// that forked before the rewrite still holds the old commit.
		return len(r.later) > 0 && r.repo.MergeBase(ctx, v.Commit, "HEAD") == v.Commit
	}
	return true
}
