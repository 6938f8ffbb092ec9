package source

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// Commit is one commit of a Repo.
type Commit struct {
	ID      string
	Parents []string // none at the edge of a shallow clone
	Author  string   // Name <address>
	Subject string
	message string
}

// Resolve gives the id of the commit that a revision names. A branch that
// exists only as origin/NAME, as in most CI checkouts, is found by NAME.
func (r *Repo) Resolve(ctx context.Context, revision string) (string, error) {
	if id := r.lookup(ctx, revision); id != "" {
		return id, nil
	}
	if id := r.remoteTip(ctx, branchName(revision)); id != "" {
		return id, nil
	}
	if r.Shallow {
		return "", fmt.Errorf("this shallow clone has no commit %q; run 'git fetch --unshallow'", revision)
	}
	return "", fmt.Errorf("%q is not a commit, branch or tag of %s", revision, r.Root)
}

// lookup gives the id of the commit that a revision names, or "".
func (r *Repo) lookup(ctx context.Context, revision string) string {
	if revision == "" {
		return ""
	}
	id, _ := r.git(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	return id
}

// head gives the commit that is checked out, or "" before the first one.
func (r *Repo) head(ctx context.Context) string {
	id, _ := r.query(ctx, "rev-parse", "--verify", "--quiet", "HEAD^{commit}")
	return id
}

// isAncestor reports whether ancestor is commit or lies in its history. It is
// false for a commit that the clone lacks.
func (r *Repo) isAncestor(ctx context.Context, ancestor, commit string) bool {
	_, err := r.git(ctx, "merge-base", "--is-ancestor", "--end-of-options", ancestor, commit)
	return err == nil
}

// Ancestors gives the ids of a commit and of all its history, children before
// their parents.
func (r *Repo) Ancestors(ctx context.Context, commit string) ([]string, error) {
	out, err := r.git(ctx, "rev-list", "--topo-order", "--end-of-options", commit, "--")
	return split(out, '\n'), err
}

// Log gives the commits in the history of tip that are in the history of none
// of without, children before their parents.
func (r *Repo) Log(ctx context.Context, tip string, without ...string) ([]Commit, error) {
	revisions := []string{tip}
	for _, id := range without {
		revisions = append(revisions, "^"+id)
	}
	return r.log(ctx, "--topo-order", revisions...)
}

// Show gives one commit.
func (r *Repo) Show(ctx context.Context, id string) (Commit, error) {
	commits, err := r.log(ctx, "--max-count=1", id)
	if err != nil {
		return Commit{}, err
	}
	if len(commits) == 0 {
		return Commit{}, fmt.Errorf("%q is not a commit", id)
	}
	return commits[0], nil
}

func (r *Repo) log(ctx context.Context, option string, revisions ...string) ([]Commit, error) {
	const fields = 5
	out, err := r.git(ctx, slices.Concat([]string{
		"log", "-z", "--no-show-signature", "--encoding=UTF-8", "--format=%H%n%P%n%aN <%aE>%n%s%n%B",
		option, "--end-of-options",
	}, revisions, []string{"--"})...)
	var commits []Commit
	for _, entry := range split(out, 0) {
		if f := strings.SplitN(entry, "\n", fields); len(f) == fields {
			commits = append(commits, Commit{f[0], strings.Fields(f[1]), f[2], f[3], f[4]})
		}
	}
	return commits, err
}

// MergeBase gives the newest commit in the history of both tip and any of the
// others, or "" where the clone has none.
func (r *Repo) MergeBase(ctx context.Context, tip string, others ...string) string {
	id, _ := r.git(ctx, append([]string{"merge-base", "--end-of-options", tip}, others...)...)
	return id
}
