package bisect

import (
	"context"
	"fmt"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/source"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// lineBetween gives the commits from good to bad, both included, each the
// parent of the next. At a merge it follows the first parent that leads to
// good, so a merged branch counts as one step.
func lineBetween(ctx context.Context, repo *source.Repo, good, bad string) ([]source.Commit, error) {
	first, err := repo.Show(ctx, good)
	if err != nil {
		return nil, err
	}
	commits, err := repo.Log(ctx, bad, good)
	if err != nil {
		return nil, err
	}
	afterGood := map[string]source.Commit{good: first}
	leadsToGood := func(id string) bool { _, ok := afterGood[id]; return ok }
	for _, c := range slices.Backward(commits) {
		if slices.ContainsFunc(c.Parents, leadsToGood) {
			afterGood[c.ID] = c
		}
	}
	if good == bad || !leadsToGood(bad) {
		return nil, notAncestor(ctx, repo, good, bad)
	}
	line := []source.Commit{afterGood[bad]}
	for c := line[0]; c.ID != good; line = append(line, c) {
		c = afterGood[c.Parents[slices.IndexFunc(c.Parents, leadsToGood)]]
	}
	slices.Reverse(line)
	return line, nil
}

func notAncestor(ctx context.Context, repo *source.Repo, good, bad string) error {
	switch common := repo.MergeBase(ctx, good, bad); {
	case good == bad:
		return fmt.Errorf("--good and --bad are the same commit, %s", words.ShortID(good))
	case common == bad:
		return fmt.Errorf("--good %s is newer than --bad %s; swap them", words.ShortID(good), words.ShortID(bad))
	case common != "":
		return fmt.Errorf("--good %s is not in the history of --bad %s; try --good %s, where they parted",
			words.ShortID(good), words.ShortID(bad), words.ShortID(common))
	case repo.Shallow:
		return fmt.Errorf("this shallow clone lacks the commits between %s and %s; run 'git fetch --unshallow'", words.ShortID(good), words.ShortID(bad))
	}
	return fmt.Errorf("%s and %s share no history", words.ShortID(good), words.ShortID(bad))
}
