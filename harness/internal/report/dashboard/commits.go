package dashboard

import (
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/history"
	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/secret"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// shownCommits is how many commits of one change are listed.
const shownCommits = 8

// link is text with the address that it leads to, which is empty on an unknown forge.
type link struct{ Text, URL string }

// commit is a commit, or the pull request that it merged.
type commit struct {
	ID, Pull      link
	Title, Author string
	tip           string // all that in a line
}

// commitOf words a commit once, since every case's chart has it.
func (s *site) commitOf(id string) *commit {
	if known, ok := s.worded.Load(id); ok {
		return known.(*commit)
	}
	logged, _ := s.commits.Commit(id)
	pull := s.commits.Forge.PullRequest(logged)
	c := &commit{ID: link{words.ShortID(id), s.commits.Forge.Commit(id)}, Pull: link{pull.Name, pull.URL}, Title: prose(pull.Title), Author: person(logged.Author)}
	c.tip = strings.Join(strings.Fields(words.Printable(c.ID.Text)+" "+pull.Name+" "+shortened(c.Title)), " ")
	s.worded.Store(id, c)
	return c
}

func shortened(title string) string {
	const most = 80
	if letters := []rune(title); len(letters) > most {
		return string(letters[:most]) + "…"
	}
	return title
}

// cause holds the commits that may have made a change.
type cause struct {
	Title  string
	Only   *commit   // if there is just one
	Range  link      // otherwise, unless the runs name none
	Listed []*commit // the newest few
	More   int
	lacked bool // by the clone
}

func (s *site) causeOf(shape history.Shape, from, to string) cause {
	c := cause{Title: report.HistoryCause(shape, from, to, s.commits)}
	if from == "" || to == "" || from == to {
		return c
	}
	between := s.commits.Between(from, to)
	if len(between) == 1 {
		c.Only = s.commitOf(to)
		return c
	}
	c.Range, c.lacked = link{words.ShortID(from) + ".." + words.ShortID(to), s.commits.Forge.Compare(from, to)}, between == nil
	if shape == history.Drift {
		return c // no one commit is to blame for it
	}
	c.More = max(0, len(between)-shownCommits)
	for _, one := range between[:len(between)-c.More] {
		c.Listed = append(c.Listed, s.commitOf(one.ID))
	}
	return c
}

// sequels is what has become of a slowdown.
type sequels struct {
	Accepted []acceptance
	Mended   []mending
}

type acceptance struct {
	*result.Baseline
	Share string
}

type mending struct {
	Cause cause
	Share string
}

func (s *site) sequelsOf(g *history.Group) (q sequels) {
	for _, a := range g.Acceptances() {
		q.Accepted = append(q.Accepted, acceptance{a.By, report.HistoryShare(a.Cases, g)})
	}
	for _, m := range g.Mendings() {
		q.Mended = append(q.Mended, mending{s.causeOf(m.By.Shape, m.By.FromCommit, m.By.ToCommit), report.HistoryShare(m.Cases, g)})
	}
	return q
}

// prose makes what somebody wrote fit for a page that may be public.
func prose(text string) string { return words.Printable(secret.Mask(text)) }

// person leaves out an address, since the pages may be public.
func person(author string) string {
	name, _, _ := strings.Cut(author, "@")
	name, _, _ = strings.Cut(name, " <")
	return name
}
