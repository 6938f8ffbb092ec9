package store

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// Update is what storing a run did, or would do.
type Update struct {
	Entry    *baselines.Entry // its Version is 0 unless one was added
	Known    bool             // the store had this very run already
	Cases    []Move           // one for each of the entry's series
	Left     []result.Case    // those that gave nothing to store
	Warnings []string
	// Versions holds those that a recorded run calls for.
	Versions  []*baselines.Entry
	BuildSize int // in bytes, if the build was kept

	against   map[record.Key]against
	displaced []string // the other experiments whose baselines have these cases' labels
}

// Refresh makes a run's cases the baselines, in one new version. The baselines
// of other cases stay in force. With a *Refusal, the Update says what the run
// held.
func (w Writer) Refresh(ctx context.Context, run *result.Run) (*Update, error) {
	if err := w.NeedReason(); err != nil {
		return nil, err
	}
	u, err := w.plan(ctx, baselines.Refresh, run)
	if err != nil {
		return u, err
	}
	return u, w.refresh(ctx, u, run)
}

// Adopt is Refresh for figures from another tool's baseline file. It adds
// nothing if they are in force already.
func (w Writer) Adopt(ctx context.Context, run *result.Run) (*Update, error) {
	u, err := w.plan(ctx, baselines.Refresh, run)
	if err != nil {
		return u, err
	}
	u.Known = !slices.ContainsFunc(u.Cases, func(m Move) bool { return m.From == nil || math.Abs(m.Change) > rounding })
	if u.Known {
		return u, nil
	}
	return u, w.refresh(ctx, u, run)
}

func (w Writer) refresh(ctx context.Context, u *Update, run *result.Run) error {
	var worse, doubtful, unsure []string
	for _, m := range u.Cases {
		switch {
		case m.Finding == judge.Worse:
			worse = append(worse, m.ID)
		case m.Doubtful:
			doubtful = append(doubtful, m.ID)
		case m.Finding == judge.Unclear && m.Change >= usualThreshold:
			unsure = append(unsure, m.ID)
		}
	}
	if len(unsure) > 0 {
		u.Warnings = append(u.Warnings, some(unsure)+": measured worse than the current baseline, though within the noise; to undo a refresh, run: "+Command(w.Path, "rollback"))
	}
	if len(worse) > 0 && !w.Force {
		return &Refusal{Found: true, Why: fmt.Sprintf(
			"nothing was stored: confirmed worse than the current baseline: %s; if that is intended, run again with --force", some(worse))}
	}
	if len(doubtful) > 0 && !w.Force {
		return &Refusal{Why: fmt.Sprintf("nothing was stored: far worse than the current baseline, though the machine may be the cause: %s; "+
			"measure again when it is idle or, if that is intended, run again with --force", some(doubtful))}
	}
	if len(u.displaced) > 0 && !w.Force {
		return &Refusal{Why: fmt.Sprintf("nothing was stored: %s would lose its baseline, since this run has other settings and the same id; "+
			"to keep both, refresh from one log that holds both or, to replace it, run again with --force", some(u.displaced))}
	}
	w.keepBuild(ctx, u, run, u.Entry)
	_, err := w.append(ctx, u.Entry)
	return err
}

// Earlier gives the chosen cases of a run that has been judged, without the
// warnings, which were about its verdicts.
func Earlier(run *result.Run, chosen func(result.Case) bool) *result.Run {
	part := *run
	part.Warnings, part.Cases = nil, nil
	for _, c := range run.Cases {
		if chosen(c) {
			c.Warnings = nil
			if c.WholeSamples != nil { // a baseline is compared with whole launches
				c.Samples, c.Value = c.WholeSamples, stats.Median(judge.Values(c.WholeSamples))
			}
			part.Cases = append(part.Cases, c)
		}
	}
	return &part
}

// Record adds a main build's run to the history, with the versions that its verdicts
// call for. The cases that were measured are kept whatever became of the others.
func (w Writer) Record(ctx context.Context, run *result.Run) (*Update, error) {
	if pr := run.Source.PullRequest; pr != "" && w.Source.PullRequest == "" {
		return nil, fmt.Errorf("the run is of pull request %s, and only main builds are recorded; to make its figures the baseline, see 'wiregauge baseline accept --help'", pr)
	}
	w.Partial = true
	u, err := w.plan(ctx, baselines.Record, run)
	if err != nil || u.Known {
		return u, err
	}
	// The entry depends on the run alone, so recording it again adds nothing.
	u.Entry.Time, u.Entry.Author = u.Entry.Measured, run.Source.Author
	w.keepBuild(ctx, u, run, append([]*baselines.Entry{u.Entry}, u.Versions...)...)
	u.warnOfLostBuilds(run, u.Versions...)
	added, err := w.append(ctx, u.Entry, u.Versions...)
	u.Known = !added
	return u, err
}

// plan makes the entry for a run, and compares it with the baselines in force.
func (w Writer) plan(ctx context.Context, kind baselines.Kind, run *result.Run) (*Update, error) {
	l, err := w.read(ctx)
	if err != nil {
		return nil, err
	}
	defer l.Close()
	if kind == baselines.Record && !l.Store.Exists() && !w.mayStartStore(run) {
		return nil, &Refusal{Why: "nothing was stored: there is no baseline store at " + w.Path + "; restore it, or see 'wiregauge baseline refresh --help'"}
	}
	u := &Update{Entry: w.entry(kind), against: make(map[record.Key]against)}
	e := u.Entry
	e.Measured, e.Host = cmp.Or(run.Started, time.Now()).UTC(), run.Machine.Host
	e.Branch, e.Commit = w.origin(run.Source)
	cases := u.poolInstances(run)
	if err := w.refuseIncomplete(run, u); err != nil {
		return u, err
	}
	if err := e.Validate(); err != nil {
		return nil, fmt.Errorf("nothing was stored: %w", err)
	}
	slices.SortFunc(e.Series, func(a, b baselines.Series) int {
		return cmp.Or(cmp.Compare(a.Class, b.Class), CompareIDs(a.ID, b.ID), a.Compare(b.Key))
	})
	current, err := baselinesIn(ctx, l, result.Source{Branch: e.Branch})
	if err != nil {
		return nil, err
	}
	log := make(Log)
	for _, c := range cases {
		log.Add(c.CaseName())
	}
	var moves comparer
	for _, series := range e.Series {
		c := cases[series.Key]
		stored, err := current.replacedBy(c, log, series.Key)
		if err != nil {
			return nil, err
		}
		moves.add(series, stored, c)
		u.against[series.Key] = against{u.against[series.Key].worst, stored.Baseline, stored.Label, stored.Lack}
		displaced, err := current.displacedBy(series)
		if err != nil {
			return nil, err
		}
		if displaced != "" && kind != baselines.Record && !slices.Contains(u.displaced, displaced) {
			u.displaced = append(u.displaced, displaced)
		}
	}
	u.Cases = moves.judged()
	u.takePairs()
	u.nameBuild(run)
	if kind == baselines.Record {
		u.Known, err = l.hasLog(ctx, e)
		if err == nil && !u.Known {
			err = u.follow(current, run)
		}
		if err != nil {
			return nil, err
		}
	} else if run.Fabric == nil { // a fabric check holds every pair to the whole baseline
		u.warnOfKinds()
	}
	u.Warnings = slices.Concat(u.Warnings, current.Warnings())
	return u, nil
}

// replacedBy gives the baseline that a check would compare a case with or, if there
// is none, the one that is stored under its label, unless that is another experiment's.
func (b *Baselines) replacedBy(c result.Case, log Log, key record.Key) (result.Stored, error) {
	if c.Experiment != "" {
		stored, err := b.Find(c.CaseName(), log, key, c.Kind())
		if err != nil || stored.Baseline != nil || stored.Lack.Is(cause.OtherExperiment) {
			return stored, err
		}
	}
	return b.Lookup(key, c.Kind())
}

// displacedBy names the experiment of another case that would lose its baseline to
// a series, since a label holds only one on each branch. It is "" if there is none.
func (b *Baselines) displacedBy(series baselines.Series) (string, error) {
	holder, err := b.chooseOnce(series.Key)
	if holder.Entry == nil || holder.fit != ownBranch || !result.Unlike(holder.Experiment, series.Experiment) {
		return "", err
	}
	return holder.Experiment, err
}

// mayStartStore reports whether recording a run may make a store. A store that was
// lost must stay missing, so that it is noticed and can be restored.
// So only a paired run starts a branch, and no run that had or needed a baseline
// starts a file.
func (w Writer) mayStartStore(run *result.Run) bool {
	has := func(test func(result.Case) bool) bool { return slices.ContainsFunc(run.Cases, test) }
	if OnBranch(w.Path) {
		return has(func(c result.Case) bool { return c.Compared == result.ByPairs })
	}
	return !has(func(c result.Case) bool { return c.NeedsBaseline || c.Compared == result.ByStored })
}

// origin gives the branch and commit that a run's figures stand for.
func (w Writer) origin(measured result.Source) (branch, commit string) {
	if measured.PullRequest == "" {
		return cmp.Or(w.Branch, measured.Branch), measured.Commit
	}
	// A pull request's own commit may never reach the target, as after a
	// squash. Its figures hold from where the maintainer stands on the target
	// or, failing that, from now on.
	branch = cmp.Or(w.Branch, measured.Target, w.Source.Branch)
	if branch == w.Source.Branch {
		commit = w.Source.Commit
	}
	return branch, commit
}

// poolInstances pools the instances of each case into one series, and gives each
// series its case: the instance with the widest threshold.
func (u *Update) poolInstances(run *result.Run) map[record.Key]result.Case {
	cases, index := make(map[record.Key]result.Case), make(map[record.Key]int)
	u.Warnings = slices.Clone(run.Warnings)
	warned := make(map[string][]string)
	var warnings []string
	for _, c := range run.Cases {
		if failed(c) || c.Verdict == result.Skipped {
			u.Left = append(u.Left, c)
			continue
		}
		if len(c.Samples) == 0 || c.Metric == record.Faults {
			continue // a correctness check has no figure to keep
		}
		key := c.Key
		key.Class = cmp.Or(key.Class, run.Machine.Class)
		if _, ok := index[key]; !ok {
			index[key] = len(u.Entry.Series)
			u.Entry.Series = append(u.Entry.Series, seriesOf(key, c))
		}
		series := &u.Entry.Series[index[key]]
		for _, sample := range c.Samples {
			sample.Instance = c.Instance
			series.Samples = append(series.Samples, sample)
		}
		if c.Threshold >= cases[key].Threshold {
			cases[key] = c
		}
		u.noteVerdict(key, c)
		for _, text := range caseWarnings(c) {
			if warned[text] == nil {
				warnings = append(warnings, text)
			}
			warned[text] = append(warned[text], c.ID)
		}
	}
	for _, text := range warnings {
		u.Warnings = append(u.Warnings, some(slices.Compact(warned[text]))+": "+text)
	}
	return cases
}

// seriesOf starts a case's series. A standard metric's direction is not stored.
func seriesOf(key record.Key, c result.Case) baselines.Series {
	s := baselines.Series{Key: key, Unit: c.Unit, Experiment: c.Experiment}
	if kind := c.Kind(); !kind.Standard() || kind != s.Kind() {
		s.Better = kind.Better
	}
	return s
}

func caseWarnings(c result.Case) []string {
	if limit, ok := c.Limits.Worst(c.Kind()); ok && Change(c.Kind(), limit, c.Value) > 0 {
		return append(slices.Clone(c.Warnings), "worse than the suite's limit of "+record.FormatValue(limit, c.Unit)+", which a baseline does not lift")
	}
	return c.Warnings
}

// failed reports whether a case's launches are not to be kept. Those that were
// only too few for a verdict, or had no baseline, are sound.
func failed(c result.Case) bool {
	return c.Verdict == result.Corrupt || c.SeriousDoubt && len(c.Samples) == 0 || c.Verdict == result.Error && (!c.TooFew && !c.NeedsBaseline || len(c.Samples) == 0)
}

// refuseIncomplete refuses a run that ended early or has failed cases, unless Partial
// is set, and any run that measured nothing.
func (w Writer) refuseIncomplete(run *result.Run, u *Update) error {
	var ids []string
	corrupt := false
	for _, c := range u.Left {
		if failed(c) {
			ids = append(ids, c.ID)
		}
		corrupt = corrupt || c.Verdict == result.Corrupt
	}
	switch {
	case run.Stopped != "" && !w.Partial:
		return &Refusal{Found: corrupt, Why: "nothing was stored: the run ended early: " + run.Stopped}
	case len(u.Entry.Series) == 0:
		return &Refusal{Found: corrupt, Why: "nothing was stored: no case was measured"}
	case len(ids) > 0 && !w.Partial:
		return &Refusal{Found: corrupt, Why: fmt.Sprintf("nothing was stored: %s failed; mend that, or store the other cases with --partial", some(slices.Compact(ids)))}
	case run.Stopped != "":
		u.Warnings = append(u.Warnings, "the run ended early: "+run.Stopped)
	}
	return nil
}

// some names the first few of a list.
func some(names []string) string { return words.List(names, 3) }
