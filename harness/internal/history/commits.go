package history

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/harness/internal/git"
	"github.com/wiregauge/wiregauge/harness/internal/source"
	"github.com/wiregauge/wiregauge/harness/internal/store"
)

// Commits is what the checkout in the current folder knows of the commits that a
// store names. Outside a checkout that is nothing.
type Commits struct {
	Forge git.Forge
	order commitOrder
	log   map[string]git.Commit
}

// commitOrder numbers commits from 1, parents before their children.
type commitOrder map[string]int

func commitsOf(ctx context.Context, entries []*baselines.Entry) *Commits {
	c := &Commits{order: make(commitOrder)}
	repo, err := source.Open(ctx, "")
	if err != nil {
		return c
	}
	var ids []string
	for _, e := range slices.Backward(entries) {
		ids = append(ids, e.Commit)
	}
	// Where git fails, the runs keep their order in time and the commits go by their ids.
	ordered, _ := repo.Order(ctx, ids)
	for i, id := range ordered {
		c.order[id] = len(ordered) - i
	}
	if ids = slices.DeleteFunc(ids, func(id string) bool { return c.order[id] == 0 }); len(ids) > 0 {
		oldest := slices.MinFunc(ids, func(a, b string) int { return c.order[a] - c.order[b] })
		c.log, _ = git.FirstParents(ctx, repo.Root, ids, oldest)
	}
	c.Forge = git.ForgeOf(repo.RemoteAddress(ctx), maps.Values(c.log))
	return c
}

// Commit gives one commit, if the clone has it.
func (c *Commits) Commit(id string) (git.Commit, bool) {
	commit, known := c.log[id]
	return commit, known
}

// Between gives the commits after from and up to to, newest first. A merged branch is
// one commit. It gives none unless the clone shows that the one leads to the other.
func (c *Commits) Between(from, to string) (between []git.Commit) {
	for id := to; id != from; id = c.log[id].Parent {
		commit, known := c.log[id]
		if !known {
			return nil
		}
		between = append(between, commit)
	}
	return between
}

// sort moves runs that are in order of time to their commits' places, since old
// commits may be measured late. A run of an unknown commit stays after all that
// were measured before it.
func (o commitOrder) sort(runs []store.TimedRun) {
	places, newest, sorted := make([]int, len(runs)), 0, true
	for i := range runs {
		own := o[runs[i].Entry.Commit]
		newest = max(newest, own)
		places[i] = cmp.Or(own, newest)
		sorted = sorted && places[i] == newest
	}
	if sorted {
		return
	}
	placeOf := make(map[*baselines.Entry]int, len(runs))
	for i := range runs {
		placeOf[runs[i].Entry] = places[i]
	}
	slices.SortStableFunc(runs, func(a, b store.TimedRun) int { return placeOf[a.Entry] - placeOf[b.Entry] })
}
