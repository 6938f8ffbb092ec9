package source

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// target is what a change is to be merged into.
type target struct {
	name   string   // as it was given
	branch string   // "" for a tag or a commit
	tips   []string // none if the clone lacks it
}

func (r *Repo) jobTarget(ctx context.Context, j job) target {
	branch := branchName(j.target)
	tips := []string{r.tip(ctx, branch), r.lookup(ctx, j.fork)}
	if j.merge != "" && r.lookup(ctx, j.merge+"^2") != "" {
		tips = append(tips, r.lookup(ctx, j.merge+"^1"))
	}
	return target{branch, branch, known(tips...)}
}

// namedTarget reads --base-ref. A branch stands for the local and the remote
// one together, as either may be behind the other or missing.
func (r *Repo) namedTarget(ctx context.Context, ref string) target {
	id := r.lookup(ctx, ref)
	if id == "" {
		return target{ref, branchName(ref), known(r.remoteTip(ctx, branchName(ref)))}
	}
	branch := r.branchOf(ctx, ref)
	if branch != strings.TrimPrefix(ref, "refs/heads/") {
		return target{ref, branch, known(id)}
	}
	return target{ref, branch, known(id, r.remoteTip(ctx, branch))}
}

func known(ids ...string) []string {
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
	switch head := r.lookup(ctx, "HEAD"); {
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
