package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/source"
)

// forkPoint is what git can tell about where a change left its target branch.
type forkPoint struct {
	// history holds commits that are known to be in the change's own history.
	history map[string]bool
	// later, in a shallow clone, holds all the target's commits after the fork.
	later map[string]bool
	// complete is set where every commit of the target can be placed.
	complete bool
}

// follows reports whether the fork is known to be at or after a commit of the
// target branch.
func (f forkPoint) follows(commit string) bool {
	return f.history[commit] || f.later != nil && !f.later[commit]
}

func findForkPoint(ctx context.Context, src result.Source) forkPoint {
	f := forkPoint{history: make(map[string]bool)}
	if src.MergeBase != "" {
		f.history[src.MergeBase] = true
	}
	repo, err := source.Open(ctx, "")
	if err != nil {
		return f
	}
	// Without a merge base, a commit of the target that HEAD holds is still
	// certain to lie before the fork.
	ancestors, err := repo.Ancestors(ctx, cmp.Or(src.MergeBase, "HEAD"))
	for _, id := range ancestors {
		f.history[id] = true
	}
	if err != nil || src.MergeBase == "" {
		return f
	}
	if src.Shallow {
		f.later = laterCommits(ctx, repo, src)
	}
	f.complete = !src.Shallow || f.later != nil
	return f
}

// laterCommits gives the target's commits after the merge base, or nil if the
// clone does not show them. A shallow clone lacks only older ones.
func laterCommits(ctx context.Context, repo *source.Repo, src result.Source) map[string]bool {
	// CI merges a pull request into the tip of its target.
	if head, err := repo.Show(ctx, "HEAD"); err == nil && head.ID != src.Commit && slices.Contains(head.Parents, src.MergeBase) {
		return map[string]bool{}
	}
	return commitsAfter(ctx, repo, "origin/"+src.Target, src.MergeBase)
}

// commitsAfter gives those of a revision that are not in the history of base, or nil
// if git cannot list them.
func commitsAfter(ctx context.Context, repo *source.Repo, revision, base string) map[string]bool {
	tip, err := repo.Resolve(ctx, revision)
	if err != nil {
		return nil
	}
	commits, err := repo.Log(ctx, tip, base)
	if err != nil {
		return nil
	}
	later := make(map[string]bool)
	for _, c := range commits {
		later[c.ID] = true
	}
	return later
}
