package reference

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/source"
)

// fit is how well a version suits the code under test. The newest version of
// the best fit is the baseline.
type fit int

const (
	ownBranch   fit = iota // the branch that is checked out
	atMergeBase            // the target branch, at or before the merge base
	target                 // the target branch, where that is not known to hold
	inherited              // another branch, from before the target forked from it
	mainBranch
	otherBranch
	unfit
)

var mainBranches = []string{"main", "master", "trunk"}

// choice is a baseline with its fit. Entry is nil where there is none.
type choice struct {
	baselines.Summary
	fit fit
}

func (c choice) better(than choice) bool {
	if c.Entry == nil || than.Entry == nil {
		return c.Entry != nil
	}
	return c.fit < than.fit || c.fit == than.fit && c.Entry.Compare(than.Entry) > 0
}

// chooser picks baselines for one source.
type chooser struct {
	ctx context.Context // the run's, which a chooser does not outlive
	src result.Source
	// precedes reports whether a commit is in the merge base's history.
	precedes func(commit string) bool
}

func newChooser(ctx context.Context, src result.Source) chooser {
	history := sync.OnceValue(func() map[string]bool {
		ids := map[string]bool{src.MergeBase: true}
		// Without git the fit is poorer, and the caveat says so.
		if repo, err := source.Open(ctx, ""); err == nil {
			ancestors, _ := repo.Ancestors(ctx, src.MergeBase)
			for _, id := range ancestors {
				ids[id] = true
			}
		}
		return ids
	})
	return chooser{ctx, src, func(commit string) bool { return commit != "" && history()[commit] }}
}

// merging reports whether the source is to be compared as a change to
// something else: a pull request, or a run with --base-ref.
func (c chooser) merging() bool {
	return c.src.PullRequest != "" || c.src.Target != "" || c.src.MergeBase != ""
}

func (c chooser) knowsMergeBase() bool { return c.src.MergeBase != "" && !c.src.Shallow }

func (c chooser) fitOf(v *baselines.Entry) fit {
	isMain := slices.Contains(mainBranches, v.Branch)
	// A version that names no branch serves all; a source that names none is
	// taken for the main one.
	onWanted := v.Branch == c.wanted() || v.Branch == "" || c.wanted() == "" && isMain
	switch {
	case onWanted && !c.merging():
		return ownBranch
	case onWanted && c.knowsMergeBase() && (v.Commit == "" || c.precedes(v.Commit)):
		return atMergeBase
	case onWanted:
		return target
	case c.knowsMergeBase() && c.precedes(v.Commit):
		return inherited
	case c.src.PullRequest != "" && c.src.Target != "":
		// Otherwise a refresh on the pull request's own branch would set its gate.
		return unfit
	case isMain:
		return mainBranch
	}
	return otherBranch
}

// bestPossible is the fit at which the search can stop.
func (c chooser) bestPossible() fit {
	switch {
	case !c.merging():
		return ownBranch
	case c.knowsMergeBase():
		return atMergeBase
	}
	return target
}

func (c chooser) choose(l *Ledger, key baselines.Key) (best choice, err error) {
	_, err = l.newest(c.ctx, key, true, func(s baselines.Summary, _ int) (take, more bool) {
		next := choice{s, c.fitOf(s.Entry)}
		if next.fit != unfit && next.better(best) {
			best = next
		}
		return false, next.fit != c.bestPossible()
	})
	return best, err
}

// caveat says why a baseline is not the one that the user would assume.
func (c chooser) caveat(chosen choice) string {
	branch := chosen.Entry.Branch
	newest := "the newest baselines"
	if branch != "" {
		newest += " of " + branch
	}
	switch {
	case chosen.fit == ownBranch, chosen.fit == atMergeBase:
		return ""
	case chosen.fit == target && c.src.Shallow:
		return "this is a shallow clone, so " + newest + " were used, not those in force at the merge base; clone with full history to use those"
	case chosen.fit == target && c.src.MergeBase == "":
		return "the merge base is not known, so " + newest + " were used"
	case chosen.fit == target:
		return fmt.Sprintf("no baseline was in force at the merge base %s, so %s were used; rebase if they hold changes that this branch lacks",
			source.Short(c.src.MergeBase), newest)
	case chosen.fit == inherited && c.src.Target == "":
		return fmt.Sprintf("the baselines of %s at %s were used", branch, source.Short(c.src.MergeBase))
	case chosen.fit == inherited:
		return fmt.Sprintf("where %s has no baseline of its own, those of %s at the merge base were used", c.src.Target, branch)
	case c.wanted() == "":
		return "no branch is checked out, so " + newest + " were used"
	}
	return fmt.Sprintf("where %s has no baseline of its own, %s were used", c.wanted(), newest)
}

// wanted names the branch whose baselines the source should have.
func (c chooser) wanted() string {
	if c.merging() {
		return c.src.Target
	}
	return c.src.Branch
}
