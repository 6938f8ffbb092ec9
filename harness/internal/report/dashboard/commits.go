package dashboard

import (
	"context"
	"strings"
	"sync"

	"github.com/wiregauge/wiregauge/harness/internal/source"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// shownCommits is how many commits of one change are listed.
const shownCommits = 8

type commit struct{ ID, Subject, Author string }

// commitRange holds the commits that may have caused a change.
type commitRange struct {
	Range  string   // as git takes it; empty where the runs name no commit
	Same   bool     // both runs were of one commit
	Listed []commit // newest first; none if this clone lacks them
	Count  int      // of all in the range
}

// Newest gives at most n of the commits.
func (s commitRange) Newest(n int) commitRange {
	s.Listed = s.Listed[:min(n, len(s.Listed))]
	return s
}

// commits asks the checkout in the current folder about each range once.
type commits struct {
	ctx  context.Context
	repo *source.Repo // nil outside a checkout

	mu      sync.Mutex
	known   map[[2]string]commitRange
	unknown int
}

func openCommits(ctx context.Context) *commits {
	repo, _ := source.Open(ctx, "") // the warnings say what is lacking without it
	return &commits{ctx: ctx, repo: repo, known: make(map[[2]string]commitRange)}
}

func (c *commits) between(from, to string) commitRange {
	switch {
	case from == "" || to == "":
		return commitRange{}
	case from == to:
		return commitRange{Range: words.ShortID(to), Same: true}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	s, ok := c.known[[2]string{from, to}]
	if ok {
		return s
	}
	s.Range = words.ShortID(from) + ".." + words.ShortID(to)
	var log []source.Commit
	if c.repo != nil {
		log, _ = c.repo.Log(c.ctx, to, from)
	}
	for _, one := range log[:min(len(log), shownCommits)] {
		// The pages may be public, so the author's address is left out.
		name, _, _ := strings.Cut(one.Author, " <")
		s.Listed = append(s.Listed, commit{words.ShortID(one.ID), one.Subject, name})
	}
	if s.Count = len(log); len(log) == 0 {
		c.unknown++
	}
	c.known[[2]string{from, to}] = s
	return s
}

func (c *commits) warnings() []string {
	if c.unknown == 0 {
		return nil
	}
	return []string{"git could not give the subjects and authors for " + words.Count(c.unknown, "range") +
		" of commits; make the dashboard in a clone of the project that has its full history"}
}
