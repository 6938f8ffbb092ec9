package store

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/source"
)

// gainCommits is on how many commits a gain must be confirmed before the baseline follows.
const gainCommits = 3

// follower works out the versions that a main build's run calls for, so that each author
// answers for their own change alone.
type follower struct {
	*Baselines
	*Update
	run *result.Run
	// These are read once, if at all: the builds that the store has, and the baselines of the run's machine.
	held    func() ([]string, error)
	inForce func() ([]baselines.Summary, error)
}

// follow fills in how each case of a recorded run compared, and the versions to add.
func (u *Update) follow(current *Baselines, run *result.Run) error {
	paired := slices.ContainsFunc(run.Cases, func(c result.Case) bool { return c.Compared == result.ByPairs })
	if run.Sampled || run.Fabric != nil || paired || run.Source.Merging() {
		return nil
	}
	f := follower{
		Baselines: current, Update: u, run: run,
		held:    sync.OnceValues(func() ([]string, error) { return current.ledger.shelf().Builds(current.ctx) }),
		inForce: sync.OnceValues(func() ([]baselines.Summary, error) { return current.InForce(run.Machine.Class) }),
	}
	for i := range u.Cases {
		if err := f.followCase(&u.Cases[i], &u.Entry.Series[i]); err != nil {
			return err
		}
	}
	if err := f.retireRemoved(); err != nil || u.Versions == nil {
		return err
	}
	overtaken, err := f.overtaken()
	if overtaken {
		u.Versions = nil
		u.Warnings = append(u.Warnings, "a later commit has been recorded already, so this run moves nothing")
	}
	return err
}

// followCase takes a case's move, and its series in the recorded run.
func (f follower) followCase(m *Move, recorded *baselines.Series) error {
	a := f.against[m.Key]
	c := a.worst
	recorded.Outcome = f.outcomeOf(c)
	if m.From == nil {
		return f.firstBaseline(m, a)
	}
	if !a.judged() || !sameBranch(m.From.Branch, f.Entry.Branch) {
		return nil
	}
	m.Series.Change = recorded.Change
	if c.Excuse != nil && c.Excuse.Kind == result.Waived && recorded.Change >= c.Threshold/2 {
		f.add(baselines.Accept, c.Excuse.Author, c.Excuse.Reason, f.Entry, m.Series)
		return nil
	}
	if recorded.Finding == baselines.Better {
		if err := f.takeGain(m, *recorded); err != nil {
			return err
		}
	}
	return f.followSlowdown(m.Series, a)
}

// outcomeOf depends on the run alone, so that recording that again adds nothing. The
// build of a gain is kept, since it may become the baseline.
func (f follower) outcomeOf(c result.Case) (o baselines.Outcome) {
	if c.Compared != result.ByStored {
		return o
	}
	o.Change = c.Loss(c.Kind())
	switch c.Verdict {
	case result.Pass:
		o.Finding = baselines.Same
	case result.Improved:
		o.Finding = baselines.Better
		if c.Paired() && f.run.Build.Serves(c.Test) {
			o.Build = f.run.Build.ID
		}
	}
	return o
}

// firstBaseline leaves alone a store or a class of machine that has none, since that takes
// a decision, and any branch that does not keep baselines.
func (f follower) firstBaseline(m *Move, a against) error {
	if !a.lack.Is(cause.NewCase, cause.NewMetric) || a.worst.Verdict.Failed() || a.worst.TooFew {
		return nil
	}
	inForce, err := f.inForce()
	if slices.ContainsFunc(inForce, func(s baselines.Summary) bool { return sameBranch(s.Entry.Branch, f.Entry.Branch) }) {
		m.Series.Finding = baselines.New
		f.add(baselines.Accept, "", "first baseline of a new case", f.Entry, m.Series)
	}
	return err
}

// followSlowdown keeps the run that pull requests are compared with while their target is slow.
func (f follower) followSlowdown(series baselines.Series, a against) error {
	c := a.worst
	series.ID = a.label
	baseline, err := f.chooseByAnyName(series.Key)
	if err != nil || baseline.Entry == nil || f.Entry.Commit == "" {
		return err
	}
	series.Key = baseline.Key
	slow, err := f.ledger.slowdowns(f.ctx, baseline.Summary, func(v *baselines.Entry) bool { return sameBranch(v.Branch, f.Entry.Branch) })
	switch {
	case c.Verdict != result.Regression && slow == nil:
	case c.Verdict != result.Regression && series.Change < c.Threshold:
		series.Build = ""
		f.add(baselines.Recovered, "", "no longer slower than its baseline", f.Entry, series)
	case slow == nil, series.Build != slow[0].Build, series.Build == "" && math.Abs(series.Change-slow[0].Change) >= c.Threshold/2:
		f.add(baselines.Slow, "", "slower than its baseline, with no waiver", f.Entry, series)
	}
	return err
}

// takeGain moves a baseline to the slowest of the last runs that were confirmed faster, so
// that one lucky run does not set a bar that the next fails. Saved logs confirm nothing.
func (f follower) takeGain(m *Move, recorded baselines.Series) error {
	earlier, err := f.ledger.gains(f.ctx, m.Key, *m.From)
	if err != nil || m.FromLog() || len(earlier) < gainCommits-1 {
		return err
	}
	runs := append([]baselines.Summary{{Entry: f.Entry, Outcome: recorded.Outcome}}, earlier...)
	if m.From.Build != "" {
		held, err := f.held()
		if err != nil {
			return err
		}
		runs = slices.DeleteFunc(runs, func(run baselines.Summary) bool {
			return run.Build == "" || run.Entry != f.Entry && !slices.Contains(held, run.Build)
		})
	}
	var commits []string
	var slowest *baselines.Summary
	for i, run := range runs {
		if !slices.Contains(commits, run.Entry.Commit) && run.Entry.Commit != "" {
			commits = append(commits, run.Entry.Commit)
		}
		if len(commits) <= gainCommits && (slowest == nil || run.Change > slowest.Change) {
			slowest = &runs[i]
		}
	}
	if len(commits) < gainCommits {
		return nil
	}
	series := m.Series
	if slowest.Entry != f.Entry {
		series.Outcome = baselines.Outcome{Build: slowest.Build, Change: slowest.Change}
		series.Samples, err = f.ledger.Store.Samples(f.ctx, *slowest)
	}
	f.add(baselines.Accept, "", fmt.Sprintf("faster on %d commits", gainCommits), slowest.Entry, series)
	return err
}

// retireRemoved retires the cases that a waiver has let go. A retirement holds for every
// branch and for longer ids, so it is not made where either still has the case.
func (f follower) retireRemoved() error {
	all := sync.OnceValues(func() ([]baselines.Summary, error) { return f.ledger.Standing(f.ctx) })
	for _, c := range f.Left {
		if !c.Missing || c.Excuse == nil || c.Excuse.Kind != result.Waived {
			continue
		}
		standing, err := all()
		if err != nil {
			return err
		}
		standing = slices.DeleteFunc(slices.Clone(standing), func(s baselines.Summary) bool { return !result.Matches(c.ID, s.ID) })
		elsewhere := func(s baselines.Summary) bool { return !sameBranch(s.Entry.Branch, f.Entry.Branch) }
		measured := func(m Move) bool { return result.Matches(c.ID, m.ID) }
		retired := func(v *baselines.Entry) bool { return v.Pattern == c.ID }
		if len(standing) > 0 && !slices.ContainsFunc(standing, elsewhere) && !slices.ContainsFunc(f.Cases, measured) && !slices.ContainsFunc(f.Versions, retired) {
			f.Versions = append(f.Versions, &baselines.Entry{Kind: baselines.Retire, Author: c.Excuse.Author, Reason: c.Excuse.Reason, Pattern: c.ID})
		}
	}
	return nil
}

// add puts a series from a run into the version that has its kind and reason.
func (f follower) add(kind baselines.Kind, author, reason string, from *baselines.Entry, series baselines.Series) {
	author = cmp.Or(author, f.run.Source.Author)
	i := slices.IndexFunc(f.Versions, func(v *baselines.Entry) bool {
		return v.Kind == kind && v.Author == author && v.Reason == reason && v.Measured.Equal(from.Measured)
	})
	if i < 0 {
		i = len(f.Versions)
		f.Versions = append(f.Versions, &baselines.Entry{
			Kind: kind, Author: author, Reason: reason, Measured: from.Measured, Branch: from.Branch, Commit: from.Commit, Host: from.Host,
		})
	}
	f.Versions[i].Series = append(f.Versions[i].Series, series)
}

// overtaken reports whether the branch has recorded a later commit, as when two builds
// finish out of order or an old one is repeated.
func (f follower) overtaken() (bool, error) {
	runs, err := f.ledger.Runs(f.ctx, f.Cases[0].Key, NoiseRuns)
	ours := f.Entry
	repo, noRepo := source.Open(f.ctx, "")
	precedes := func(a, b *baselines.Entry) bool { return noRepo == nil && repo.Precedes(f.ctx, a.Commit, b.Commit) }
	return slices.ContainsFunc(runs, func(run baselines.Summary) bool {
		switch theirs := run.Entry; {
		case theirs.Kind != baselines.Record || !sameBranch(theirs.Branch, ours.Branch) || theirs.Commit == ours.Commit:
			return false
		case theirs.Measured.After(ours.Measured): // this clone may be too old to have it
			return !precedes(theirs, ours)
		default:
			return precedes(ours, theirs)
		}
	}), err
}
