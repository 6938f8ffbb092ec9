// Package source says what code is under test: its commit and branch, whether
// the build is for a pull request and where that forked from its target, and
// which slowdowns its commits waive. It reads the environment of Jenkins,
// GitHub Actions and GitLab, and asks git for the rest.
//
// It is the only package that runs git. It never fetches, and never changes
// the user's checkout: other commits are checked out as copies.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/user"
	"regexp"
	"slices"

	"github.com/kballard/go-shellquote"

	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// Detect describes the checkout that holds dir. baseRef, if given, takes the
// place of the target that CI names. What cannot be found out is left empty,
// with a warning where that may change a verdict. ReportURL is left to the
// caller, who knows where the report goes.
func Detect(ctx context.Context, dir, baseRef string) (src result.Source, warnings []string) {
	j := currentJob()
	src = result.Source{
		Commit: j.commit, Branch: j.branch, Author: cmp.Or(j.author, localAuthor(ctx, dir)),
		CI: j.system, PullRequest: j.pullRequest, Target: branchName(cmp.Or(baseRef, j.target)), BuildURL: j.url,
	}
	repo, err := Open(ctx, dir)
	if err != nil {
		if !errors.Is(err, ErrNoRepo) || baseRef != "" {
			warnings = append(warnings, "the commit under test is not known: "+err.Error())
		}
		return src, warnings
	}
	src.Shallow = repo.Shallow
	if src.Branch == "" && src.PullRequest == "" {
		src.Branch = repo.branch(ctx)
	}
	head := repo.lookup(ctx, "HEAD")
	if head == "" {
		return src, nil
	}
	// A merge that CI made for this build exists nowhere else, so a pull
	// request goes by its own last commit.
	if src.PullRequest == "" || !repo.isAncestor(ctx, j.commit, head) {
		src.Commit = head
	}
	if src.Target == "" && src.PullRequest == "" {
		return src, nil
	}
	to := repo.jobTarget(ctx, j)
	if baseRef != "" {
		to = repo.namedTarget(ctx, baseRef)
		src.Target = to.branch
	}
	// After a local merge this is the target's tip, which is right: the working
	// tree then holds the target's latest changes too.
	if src.MergeBase = repo.MergeBase(ctx, head, to.tips...); src.MergeBase == "" {
		warnings = append(warnings, NoMergeBase(result.Source{Target: to.name, Shallow: repo.Shallow}).Error())
	}
	waivers, ignored := repo.waivers(ctx, head, src, to)
	src.Waivers = waivers
	return src, append(warnings, ignored...)
}

// target is what a change is to be merged into.
type target struct {
	name   string   // as it was given
	branch string   // "" for a tag or a commit
	tips   []string // none if the clone lacks it
}

func (r *Repo) jobTarget(ctx context.Context, j job) target {
	branch := branchName(j.target)
	return target{branch, branch, known(r.tip(ctx, branch), r.lookup(ctx, j.fork))}
}

// namedTarget reads --base-ref. A branch stands for the local and the remote
// one together, as either may be behind the other.
func (r *Repo) namedTarget(ctx context.Context, ref string) target {
	id := r.lookup(ctx, ref)
	if id == "" {
		return target{ref, branchName(ref), known(r.remoteTip(ctx, ref))}
	}
	branch := r.branchOf(ctx, ref)
	if branch != ref {
		return target{ref, branch, known(id)}
	}
	return target{ref, branch, known(id, r.remoteTip(ctx, branch))}
}

func known(ids ...string) []string {
	return slices.DeleteFunc(ids, func(id string) bool { return id == "" })
}

// NoMergeBase explains why a Source has no MergeBase, and what to do.
func NoMergeBase(src result.Source) error {
	if src.Target == "" {
		return errors.New("no target branch is known, as CI names none; give one with --base-ref, such as --base-ref origin/main")
	}
	from := "origin"
	if branch := branchName(src.Target); !notBranch.MatchString(branch) {
		from += " " + shellquote.Join(fmt.Sprintf("+refs/heads/%s:refs/remotes/origin/%[1]s", branch))
	}
	if src.Shallow {
		return fmt.Errorf("this shallow clone does not reach the merge base with %s; clone with full history, or run: git fetch --unshallow %s", src.Target, from)
	}
	return fmt.Errorf("no merge base with %s: this clone lacks it, or shares no history with it; check the name, or run: git fetch %s", src.Target, from)
}

// notBranch matches a revision that cannot be fetched by its name.
var notBranch = regexp.MustCompile(`[~^]|^[0-9a-f]{7,}$`)

// localAuthor names the person at the keyboard.
func localAuthor(ctx context.Context, dir string) string {
	if name, _ := (git{dir: dir}).run(ctx, "config", "user.name"); name != "" {
		return name
	}
	if account, err := user.Current(); err == nil {
		return account.Username
	}
	return env("USER", "LOGNAME")
}
