package source

import (
	"context"
	"slices"
)

// pushedCommit gives the pull request's own last commit. That is the one that its
// server knows, and not a merge that CI made for this build. tips are the target's.
func (r *Repo) pushedCommit(ctx context.Context, j ciEnv, head string, tips []string) string {
	if j.commit != j.merge && r.isAncestor(ctx, j.commit, head) {
		return j.commit
	}
	if j.merge != "" {
		if own := r.lookup(ctx, j.merge+"^2"); own != "" && r.isAncestor(ctx, own, head) {
			return own
		}
	}
	if !j.mergesOnAgent {
		return head
	}
	inTarget := func(id string) bool {
		return slices.ContainsFunc(tips, func(tip string) bool { return r.isAncestor(ctx, id, tip) })
	}
	// If the target has all of the pull request already, the merge only moves HEAD forward.
	if inTarget(head) {
		if own := r.remoteTip(ctx, j.fetchedAs); own != "" && r.isAncestor(ctx, own, head) {
			return own
		}
		return head
	}
	// A merge that was fetched is the author's. The fetched ref itself will not do as
	// the answer: a build that waited in the queue fetches a later push than it builds.
	merge, _ := r.Show(ctx, head)
	if len(merge.Parents) != 2 || r.wasFetched(ctx, head) {
		return head
	}
	// The branch source plugins put the pull request first, and "merge before build" last.
	if own := slices.DeleteFunc(merge.Parents, inTarget); len(own) == 1 {
		return own[0]
	}
	return head
}

// wasFetched reports whether a commit is on one of the remotes' refs.
func (r *Repo) wasFetched(ctx context.Context, commit string) bool {
	ref, err := r.git(ctx, "for-each-ref", "--count=1", "--contains", commit, "refs/remotes")
	return err != nil || ref != ""
}
