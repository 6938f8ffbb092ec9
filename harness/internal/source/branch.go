package source

import (
	"context"
	"slices"
	"strings"
)

// remotes gives the names of the remotes, the likeliest home of a target
// branch first. Jenkins calls it upstream when origin is a fork.
func (r *Repo) remotes(ctx context.Context) []string {
	out, _ := r.git(ctx, "remote")
	usual := []string{"upstream", "origin"}
	others := slices.DeleteFunc(split(out, '\n'), func(name string) bool { return slices.Contains(usual, name) })
	return append(usual, others...)
}

// RemoteAddress gives the address of origin, or else of another remote, or "".
func (r *Repo) RemoteAddress(ctx context.Context) string {
	for _, remote := range append([]string{"origin"}, r.remotes(ctx)...) {
		if address, _ := r.git(ctx, "config", "remote."+remote+".url"); address != "" {
			return address
		}
	}
	return ""
}

// remoteTip gives the commit at the tip of a remote's branch, or "".
func (r *Repo) remoteTip(ctx context.Context, branch string) string {
	for _, remote := range r.remotes(ctx) {
		if id := r.lookup(ctx, "refs/remotes/"+remote+"/"+branch); id != "" {
			return id
		}
	}
	return ""
}

// tip gives the commit at the tip of a branch, or "". The remote's comes
// first: a local branch in a reused workspace may be months old.
func (r *Repo) tip(ctx context.Context, branch string) string {
	if id := r.remoteTip(ctx, branch); id != "" {
		return id
	}
	return r.lookup(ctx, "refs/heads/"+branch)
}

// mainline gives the commit at the tip of the project's main branch, or "".
func (r *Repo) mainline(ctx context.Context) string {
	for _, branch := range []string{"HEAD", "main", "master"} {
		if id := r.tip(ctx, branch); id != "" {
			return id
		}
	}
	return ""
}

// branchOf gives the branch that a revision names, or "" for a tag or a commit.
func (r *Repo) branchOf(ctx context.Context, revision string) string {
	full, _ := r.git(ctx, "rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", revision)
	if strings.HasPrefix(full, "refs/heads/") || strings.HasPrefix(full, "refs/remotes/") {
		return branchName(full)
	}
	return ""
}

// branch gives the branch that is checked out. A detached HEAD counts as a
// branch if it is at the tip of exactly one.
func (r *Repo) branch(ctx context.Context) string {
	if full, err := r.query(ctx, "symbolic-ref", "--quiet", "HEAD"); err == nil {
		return branchName(full)
	}
	out, _ := r.query(ctx, "for-each-ref", "--points-at=HEAD", "--format=%(refname)", "refs/heads", "refs/remotes")
	var names []string
	for _, full := range split(out, '\n') {
		if name := branchName(full); name != "HEAD" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) != 1 {
		return ""
	}
	return names[0]
}

// branchName takes the prefixes that git and Jenkins add off a branch's name.
func branchName(ref string) string {
	if name, ok := strings.CutPrefix(ref, "refs/heads/"); ok {
		return name
	}
	if remote, ok := strings.CutPrefix(strings.TrimPrefix(ref, "refs/"), "remotes/"); ok {
		_, name, _ := strings.Cut(remote, "/")
		return name
	}
	return strings.TrimPrefix(ref, "origin/")
}
