package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/source"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// fit is how well a version suits the code under test. The newest version of
// the best fit is the baseline.
type fit int

const (
	ownBranch    fit = iota // the branch that is checked out
	atMergeBase             // the target branch, at or before the merge base
	targetBranch            // the target branch, where that is not known to hold
	inherited               // another branch, from before the target forked from it
	mainBranch
	otherBranch
	unfit
)

var mainBranches = []string{"main", "master", "trunk"}

// choice is a baseline with its fit. Entry is nil where there is none.
type choice struct {
	baselines.Summary
	fit fit
	// guessed is set where another merge base would give another baseline.
	guessed bool
}

func (c choice) better(than choice) bool {
	if c.Entry == nil || than.Entry == nil {
		return c.Entry != nil
	}
	return c.fit < than.fit || c.fit == than.fit && c.Entry.Compare(than.Entry) > 0
}

// chooser picks baselines for one source.
type chooser struct {
	ctx      context.Context // the run's, which a chooser does not outlive
	ledger   *Ledger
	src      result.Source
	fork     func() forkPoint
	rewrites func() *rewrites
}

func newChooser(ctx context.Context, l *Ledger, src result.Source) *chooser {
	return &chooser{
		ctx: ctx, ledger: l, src: src,
		fork:     sync.OnceValue(func() forkPoint { return findForkPoint(ctx, src) }),
		rewrites: sync.OnceValue(func() *rewrites { return findRewrites(ctx, src) }),
	}
}

func (c *chooser) fitOf(v *baselines.Entry) fit {
	isMain := slices.Contains(mainBranches, v.Branch)
	// A version that names no branch serves all; a source that names none is
	// taken for the main one.
	onWanted := v.Branch == c.wanted() || v.Branch == "" || c.wanted() == "" && isMain
	switch {
	case onWanted && !c.src.Merging():
		return ownBranch
	case onWanted && (v.Commit == "" || c.fork().follows(v.Commit) || c.rewritten(v)):
		return atMergeBase
	case onWanted:
		return targetBranch
	case c.src.MergeBase != "" && c.fork().history[v.Commit]:
		return inherited
	case c.src.PullRequest != "" && c.src.Target != "":
		// Otherwise a refresh on the pull request's own branch would set its gate.
		return unfit
	case isMain:
		return mainBranch
	}
	return otherBranch
}

// rewritten reports whether a version came before the fork, at a commit that the
// target branch no longer has.
func (c *chooser) rewritten(v *baselines.Entry) bool {
	if v.Commit == "" || v.Branch == "" || v.Branch != c.src.Target {
		return false
	}
	return c.fork().complete && !c.fork().follows(v.Commit) && c.rewrites().precedesFork(c.ctx, v)
}

// choose gives the baseline of a key that fits best.
func (c *chooser) choose(key record.Key) (best choice, err error) {
	found, err := c.ledger.Baselines(c.ctx, key, func(s baselines.Summary) bool { return c.fitOf(s.Entry) <= atMergeBase })
	if err != nil {
		return best, err
	}
	for _, s := range found {
		if next := (choice{Summary: s, fit: c.fitOf(s.Entry)}); next.fit != unfit && next.better(best) {
			best = next
		}
	}
	// A baseline that git cannot place may be the one in force at the merge
	// base. That matters unless it would lose anyway, or is of the same commit.
	best.guessed = slices.ContainsFunc(found, func(other baselines.Summary) bool {
		return c.fitOf(other.Entry) == targetBranch && !c.fork().complete && other.Entry.Commit != best.Entry.Commit &&
			(best.fit == targetBranch || other.Entry.Compare(best.Entry) > 0)
	})
	return best, nil
}

func (c *chooser) refuseToGuess(id string) error {
	return fmt.Errorf("cannot tell which baseline of %s applies: %s has several, and the right one depends on where this change forked from it; %w",
		id, cmp.Or(c.src.Target, "the target branch"), source.NoMergeBase(c.src))
}

// caveat says why a baseline is not the one that the user would assume.
func (c *chooser) caveat(chosen choice) string {
	branch := chosen.Entry.Branch
	newest := "the newest baselines"
	if branch != "" {
		newest += " of " + branch
	}
	switch {
	case chosen.fit == atMergeBase && c.rewritten(chosen.Entry):
		return fmt.Sprintf("baseline version %d was used, though %s no longer has its commit %s; if the code changed when %[2]s was rewritten, refresh it",
			chosen.Entry.Version, branch, words.ShortID(chosen.Entry.Commit))
	case chosen.fit == ownBranch, chosen.fit == atMergeBase:
		return ""
	case chosen.fit == targetBranch && !c.fork().complete:
		return "the merge base is not known, so " + newest + " were used; they are the only ones that these cases have"
	case chosen.fit == targetBranch:
		return fmt.Sprintf("no baseline was in force at the merge base %s, so %s were used; rebase if they hold changes that this branch lacks",
			words.ShortID(c.src.MergeBase), newest)
	case chosen.fit == inherited && c.src.Target == "":
		return fmt.Sprintf("the baselines of %s at %s were used", branch, words.ShortID(c.src.MergeBase))
	case chosen.fit == inherited:
		return fmt.Sprintf("where %s has no baseline of its own, those of %s at the merge base were used", c.src.Target, branch)
	case c.wanted() == "":
		return "no branch is checked out, so " + newest + " were used"
	}
	return fmt.Sprintf("where %s has no baseline of its own, %s were used", c.wanted(), newest)
}

// wanted names the branch whose baselines the source should have.
func (c *chooser) wanted() string {
	if c.src.Merging() {
		return c.src.Target
	}
	return c.src.Branch
}
