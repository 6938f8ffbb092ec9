// Package source says what code is under test: its commit and branch, whether
// the build is for a pull request and where that forked from its target, and
// which slowdowns its commits waive. It reads the CI system's environment, and
// asks git for the rest.
//
// It never changes the files or the refs of the user's checkout: other commits
// are checked out as copies.
package source

import (
	"cmp"
	"context"
	"errors"
	"os/user"

	"github.com/wiregauge/wiregauge/harness/internal/git"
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
	src.Shallow, src.Folder = repo.Shallow, repo.Subdir
	if src.Branch == "" && src.PullRequest == "" {
		src.Branch = repo.branch(ctx)
	}
	head := repo.head(ctx)
	if head == "" {
		return src, nil
	}
	src.Commit = head
	if src.Target == "" && src.PullRequest == "" {
		return src, nil
	}
	to := repo.findTarget(ctx, j, baseRef, head)
	if baseRef != "" {
		src.Target = to.branch
	}
	if src.PullRequest != "" {
		src.Commit = repo.pushedCommit(ctx, j, head, to.tips)
	}
	src.TargetCommit = repo.newest(ctx, to.tips)
	// After a local merge this is the target's tip, which is right: the working
	// tree then holds the target's latest changes too.
	if src.MergeBase = repo.certainMergeBase(ctx, head, to.tips); src.MergeBase == "" {
		warnings = append(warnings, NoMergeBase(result.Source{Target: to.name, Shallow: repo.Shallow}).Error())
	} else if err := repo.CheckBase(ctx, src); err != nil {
		warnings = append(warnings, err.Error())
	}
	src.ForkPoint = repo.forkPoint(ctx, head, src.MergeBase)
	waivers, ignored := repo.waivers(ctx, head, src, to)
	src.Waivers = waivers
	return src, append(warnings, ignored...)
}

// localAuthor names the person at the keyboard.
func localAuthor(ctx context.Context, dir string) string {
	if name, _ := (git.Command{Dir: dir, Query: true}).Run(ctx, "config", "user.name"); name != "" {
		return name
	}
	if account, err := user.Current(); err == nil {
		return account.Username
	}
	return Env("USER", "LOGNAME")
}
