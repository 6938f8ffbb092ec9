package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/wiregauge/wiregauge/harness/internal/git"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// target is what a change is to be merged into.
type target struct {
	name   string   // as it was given
	branch string   // "" for a tag or a commit
	tips   []string // none if the clone lacks it, or has only an old copy
}

// findTarget gives the target that CI names, or else the one in baseRef.
func (r *Repo) findTarget(ctx context.Context, j ciEnv, baseRef, head string) target {
	branch, merged := branchName(j.target), r.mergedInto(ctx, j, head)
	var to target
	if baseRef == "" {
		to = target{branch, branch, nonEmpty(r.tip(ctx, branch), r.lookup(ctx, j.fork), merged)}
	} else {
		to = r.namedTarget(ctx, baseRef)
		if to.branch == "" || to.branch != cmp.Or(branch, to.branch) {
			return to
		}
		// The clone's copy of a branch may be older than what the server merged into.
		if tip := r.newest(ctx, to.tips); tip != "" && merged != "" && r.isAncestor(ctx, tip, merged) {
			to.tips = append(to.tips, merged)
		}
	}
	if j.reusesClone && j.pullRequest != "" && merged == "" && len(to.tips) > 0 && !r.isCurrent(ctx, j, to, head) {
		to.tips = nil
	}
	return to
}

// mergedInto gives the commit of the target that the pull request was merged into
// for this build, or "".
func (r *Repo) mergedInto(ctx context.Context, j ciEnv, head string) string {
	if j.merge != "" && r.lookup(ctx, j.merge+"^2") != "" && (!j.fetchesChangeOnly || r.lookup(ctx, j.merge) == head) {
		return r.lookup(ctx, j.merge+"^1")
	}
	if j.pullRequest == "" {
		return ""
	}
	// A merge of the pull request's own last commit is not the author's.
	merge, _ := r.Show(ctx, head)
	if own := slices.Index(merge.Parents, r.lookup(ctx, j.commit)); len(merge.Parents) == 2 && own >= 0 {
		return merge.Parents[1-own]
	}
	return ""
}

// lsRemoteTimeout bounds the wait for a remote to say where a branch is.
const lsRemoteTimeout = 20 * time.Second

// isCurrent reports whether the clone's copy of the target is new enough to tell the
// change's own commits from those that were merged long ago.
func (r *Repo) isCurrent(ctx context.Context, j ciEnv, to target, head string) bool {
	if own, err := r.Log(ctx, head, to.tips...); err == nil && len(own) <= 1 {
		return true
	}
	remotes := slices.DeleteFunc(r.remotes(ctx), func(remote string) bool { return r.lookup(ctx, "refs/remotes/"+remote+"/"+to.branch) == "" })
	if len(remotes) == 0 || r.justFetched(ctx, to) {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, lsRemoteTimeout)
	defer cancel()
	answer, _ := git.Command{Dir: r.Root, Remote: remotes[0]}.Run(ctx, "ls-remote", "--", remotes[0], "refs/heads/"+to.branch)
	id, _, _ := strings.Cut(answer, "\t")
	return slices.Contains(to.tips, id) || id == "" && !j.fetchesChangeOnly
}

// justFetched reports whether the clone's last fetch took the target too.
func (r *Repo) justFetched(ctx context.Context, to target) bool {
	gitDir, _ := r.git(ctx, "rev-parse", "--absolute-git-dir")
	fetched, err := os.ReadFile(filepath.Join(gitDir, "FETCH_HEAD"))
	if errors.Is(err, fs.ErrNotExist) {
		// Nothing was fetched since the cloning, which brought both the target and the
		// change. A linked worktree, known by its commondir, cannot tell that.
		return !exists(filepath.Join(gitDir, "commondir"))
	}
	for line := range strings.Lines(string(fetched)) {
		if id, _, _ := strings.Cut(line, "\t"); slices.Contains(to.tips, id) && strings.Contains(line, "\tbranch '"+to.branch+"' of ") {
			return true
		}
	}
	return false
}

// namedTarget reads --base-ref. A branch stands for the local and the remote
// one together, as either may be behind the other or missing.
func (r *Repo) namedTarget(ctx context.Context, ref string) target {
	id := r.lookup(ctx, ref)
	if id == "" {
		return target{ref, branchName(ref), nonEmpty(r.remoteTip(ctx, branchName(ref)))}
	}
	branch := r.branchOf(ctx, ref)
	if branch != strings.TrimPrefix(ref, "refs/heads/") {
		return target{ref, branch, nonEmpty(id)}
	}
	return target{ref, branch, nonEmpty(id, r.remoteTip(ctx, branch))}
}

func nonEmpty(ids ...string) []string {
	return slices.DeleteFunc(ids, func(id string) bool { return id == "" })
}

// newest gives the first of the commits that no other one follows, or "".
func (r *Repo) newest(ctx context.Context, commits []string) (newest string) {
	for _, id := range commits {
		if newest == "" || id != newest && r.isAncestor(ctx, newest, id) {
			newest = id
		}
	}
	return newest
}

// certainMergeBase is MergeBase, but gives "" where a shallow clone may hide a
// newer one. A short way through a merged branch can lead to an old common
// commit, while the long way to the right one is cut off.
func (r *Repo) certainMergeBase(ctx context.Context, head string, tips []string) string {
	base := r.MergeBase(ctx, head, tips...)
	if base == "" || !r.Shallow || base == head || slices.Contains(tips, base) {
		return base
	}
	made, _ := r.git(ctx, "rev-list", "--max-count=1", "--timestamp", base)
	made, _, _ = strings.Cut(made, " ")
	cutOff, err := r.git(ctx, slices.Concat([]string{"rev-list", "--max-parents=0", "--max-age=" + made, head, "^" + base}, tips)...)
	if err != nil || cutOff != "" {
		return ""
	}
	return base
}

// forkPoint gives where the author's branch left the target, if head merges
// that branch with base. Servers put the target first, and Jenkins last.
func (r *Repo) forkPoint(ctx context.Context, head, base string) string {
	merge, _ := r.Show(ctx, head)
	if len(merge.Parents) != 2 || !slices.Contains(merge.Parents, base) {
		return ""
	}
	if fork := r.MergeBase(ctx, merge.Parents[0], merge.Parents[1]); fork != base {
		return fork
	}
	return ""
}

// CheckBase says why the code under test has no base to be compared with.
func (r *Repo) CheckBase(ctx context.Context, src result.Source) error {
	switch head := r.head(ctx); {
	case head == "":
		return errors.New("this repository has no commit yet; make one first")
	case src.MergeBase == "":
		return NoMergeBase(src)
	case src.PullRequest != "" && src.MergeBase == head:
		return fmt.Errorf("the base of pull request %s is its own head, %s, so it would be compared with itself. "+
			"Check that the job checks out the pull request, that it is not merged already, and that its target is right; --base-ref names another",
			src.PullRequest, words.ShortID(src.MergeBase))
	}
	return nil
}

// NoMergeBase explains why a Source has no MergeBase, and what to do.
func NoMergeBase(src result.Source) error {
	if src.Target == "" {
		return errors.New("no target branch is known, as CI names none; give one with --base-ref, such as --base-ref origin/main")
	}
	from := "origin"
	if branch := branchName(src.Target); !notBranch().MatchString(branch) {
		from += " " + shellquote.Join(fmt.Sprintf("+refs/heads/%s:refs/remotes/origin/%[1]s", branch))
	}
	if src.Shallow {
		return fmt.Errorf("this shallow clone does not reach the merge base with %s; clone with full history, or run: git fetch --unshallow %s", src.Target, from)
	}
	return fmt.Errorf("no merge base with %s: this clone lacks it, has an old copy of it, or shares no history with it; check the name, or run: git fetch %s", src.Target, from)
}

// notBranch matches a revision that cannot be fetched by its name.
var notBranch = lazy.Compile(`[~^]|^[0-9a-f]{7,}$`)
