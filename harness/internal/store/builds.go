package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/kept"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// shelf holds a store's kept builds: in its file, or in refs beside its branch.
type shelf interface {
	KeepBuild(context.Context, baselines.Build) error
	Build(ctx context.Context, id string) (baselines.Build, error)
	Builds(context.Context) ([]string, error)
	DropBuilds(ctx context.Context, ids []string) error
}

func (l *Ledger) shelf() shelf {
	if OnBranch(l.Path) {
		return buildRefs(l.Path)
	}
	return l.Store
}

// shelve passes change the builds of a writable store.
func (w Writer) shelve(ctx context.Context, change func(shelf) error) error {
	if !OnBranch(w.Path) {
		return w.write(ctx, func(s *baselines.Store) error { return change(s) })
	}
	if err := w.mayWrite(); err != nil || w.DryRun {
		return err
	}
	return change(buildRefs(w.Path))
}

// Build gives the files of a kept build.
func (b *Baselines) Build(ctx context.Context, id string) (baselines.Build, error) {
	build, err := b.ledger.shelf().Build(ctx, id)
	if err == nil && len(build.Contents) == 0 {
		err = errors.New("this store lacks its files, as an export does, or an import without --with-builds, or one that was pruned")
	}
	return build, err
}

// BuildFor gives the id of the build that a key's case will be paired with, or "".
func (b *Baselines) BuildFor(key record.Key) (string, error) {
	chosen, err := b.chooseOnce(key)
	if err == nil {
		chosen, _, err = b.reference(chosen)
	}
	return chosen.Build, err
}

// nameBuild has the series of an update name the run's build, where they are to keep it.
// Only a refresh changes whether a case has one, since some are figures by choice.
func (u *Update) nameBuild(run *result.Run) {
	all := slices.Collect(maps.Values(u.against))
	usual := slices.ContainsFunc(all, against.hasBuild) || !slices.ContainsFunc(all, func(a against) bool { return a.baseline != nil })
	for i := range u.Cases {
		m := &u.Cases[i]
		a := u.against[m.Key]
		wanted := u.Entry.Kind == baselines.Refresh || a.hasBuild() || a.baseline == nil && usual
		if wanted && run.Build.Serves(a.worst.Test) && !run.Source.Merging() {
			m.Build = run.Build.ID
		}
		if u.Entry.Kind.SetsBaselines() {
			u.Entry.Series[i].Build = m.Build
		}
	}
}

// keepBuild stores the run's build, if some entries name it. One that cannot be stored
// leaves their baselines with figures alone.
func (w Writer) keepBuild(ctx context.Context, u *Update, run *result.Run, entries ...*baselines.Entry) {
	if run.Build == nil {
		return
	}
	names := func(s baselines.Series) bool { return s.Build == run.Build.ID }
	if !slices.ContainsFunc(entries, func(e *baselines.Entry) bool { return slices.ContainsFunc(e.Series, names) }) {
		return
	}
	build, err := kept.Pack(run.Build.Needs)
	if err == nil && build.ID != run.Build.ID {
		err = errors.New("its files have changed since it was measured; give it a prefix of its own, and store the run before anything else is written there")
	}
	if err == nil {
		err = w.shelve(ctx, func(s shelf) error { return s.KeepBuild(ctx, build) })
	}
	if err == nil {
		for _, content := range build.Contents {
			u.BuildSize += len(content)
		}
		return
	}
	u.Warnings = append(u.Warnings, fmt.Sprintf("the build was not kept: %v", err))
	for _, e := range entries {
		for i := range e.Series {
			// A recorded run depends on the run alone, so that recording it again adds nothing.
			if e.Kind != baselines.Record && names(e.Series[i]) {
				e.Series[i].Build = ""
			}
		}
	}
}

// warnOfLostBuilds names the cases whose new baselines have figures only, though their
// old ones had a build.
func (u *Update) warnOfLostBuilds(run *result.Run, versions ...*baselines.Entry) {
	var ids []string
	for _, v := range versions {
		for _, s := range v.Series {
			if v.Kind.SetsBaselines() && s.Build == "" && u.against[s.Key].hasBuild() {
				ids = append(ids, s.ID)
			}
		}
	}
	if ids == nil {
		return
	}
	var why string
	if run.Source.Merging() {
		why = ", since a pull request's build is never kept"
	}
	u.Warnings = append(u.Warnings, some(ids)+": the new baseline has figures only"+why+", and sees less; to keep a build again, see 'wiregauge baseline refresh --help'")
}

// idleBuilds gives the builds that no check of a branch's newest commit would use, and
// that cannot become a baseline either.
func (l *Ledger) idleBuilds(ctx context.Context) ([]string, error) {
	held, err := l.shelf().Builds(ctx)
	if len(held) == 0 {
		return nil, err
	}
	standing, err := l.Standing(ctx)
	if err != nil {
		return nil, err
	}
	ids := make(map[string]bool)
	for _, baseline := range standing {
		slow, err := l.slowdowns(ctx, baseline, func(v *baselines.Entry) bool { return sameBranch(v.Branch, baseline.Entry.Branch) })
		if err != nil {
			return nil, err
		}
		gains, err := l.gains(ctx, baseline.Key, Origin(baseline.Entry))
		if err != nil {
			return nil, err
		}
		for _, s := range slices.Concat([]baselines.Summary{baseline}, slow[:min(len(slow), 1)], gains[:min(len(gains), gainCommits)]) {
			ids[s.Build] = true
		}
	}
	return slices.DeleteFunc(held, func(id string) bool { return ids[id] }), nil
}

// ImportBuilds takes over the builds of another store, and gives how many were new.
func (w Writer) ImportBuilds(ctx context.Context, path string) (copied int, err error) {
	source, err := Read(ctx, path)
	if err != nil {
		return 0, err
	}
	defer source.Close()
	from := source.shelf()
	l, err := w.read(ctx)
	if err != nil {
		return 0, err
	}
	held, err := l.shelf().Builds(ctx)
	if err := errors.Join(err, l.Close()); err != nil {
		return 0, err
	}
	ids, err := from.Builds(ctx)
	if err != nil {
		return 0, err
	}
	for _, id := range slices.DeleteFunc(ids, func(id string) bool { return slices.Contains(held, id) }) {
		build, err := from.Build(ctx, id)
		if err == nil {
			err = w.shelve(ctx, func(s shelf) error { return s.KeepBuild(ctx, build) })
		}
		if err != nil {
			return copied, err
		}
		copied++
	}
	return copied, nil
}
