package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// Amendment is a version that holds no measurement, with its effect.
type Amendment struct {
	Entry    *baselines.Entry // its Version is 0 in a dry run
	Undone   []*baselines.Entry
	Diff     []Difference
	Warnings []string
}

// amend adds the version that decide fills in, and works out its effect.
func (w Writer) amend(ctx context.Context, kind baselines.Kind, decide func(*Ledger, *Amendment) error) (*Amendment, error) {
	before, err := w.read(ctx)
	if err != nil {
		return nil, err
	}
	defer before.Close()
	a := &Amendment{Entry: w.entry(kind)}
	if err := decide(before, a); err != nil {
		return nil, err
	}
	if a.Diff, err = Diff(ctx, before, before.with(*a.Entry)); err != nil {
		return nil, err
	}
	_, err = w.append(ctx, a.Entry)
	return a, err
}

// UndoNewest voids the newest version that still holds and is not itself a
// rollback, so that repeating it walks back through the log.
func (w Writer) UndoNewest(ctx context.Context) (*Amendment, error) {
	return w.amend(ctx, baselines.Rollback, func(l *Ledger, a *Amendment) error {
		for _, v := range slices.Backward(l.Versions) {
			if v.Kind != baselines.Rollback && !l.Undone(v) {
				a.undo(v)
				return nil
			}
		}
		return fmt.Errorf("%s has no version to undo", l.Path)
	})
}

// Undo voids one version.
func (w Writer) Undo(ctx context.Context, version int64) (*Amendment, error) {
	return w.amend(ctx, baselines.Rollback, func(l *Ledger, a *Amendment) error {
		v, err := l.Version(version)
		if err != nil {
			return err
		}
		if l.Undone(v) {
			return fmt.Errorf("version %d is undone already; to bring it back, undo its rollback; to find that, run: %s", version, Command(l.Path, "log"))
		}
		a.undo(v)
		return nil
	})
}

// RollBackTo restores the state just after a version, by voiding all later
// ones.
func (w Writer) RollBackTo(ctx context.Context, version int64) (*Amendment, error) {
	return w.amend(ctx, baselines.Rollback, func(l *Ledger, a *Amendment) error {
		then, err := l.AsOf(version)
		if err != nil {
			return err
		}
		if len(then.Versions) == len(l.Versions) {
			return fmt.Errorf("version %d is the newest: there is nothing after it to undo", version)
		}
		for _, v := range l.Versions[len(then.Versions):] {
			a.undo(v)
		}
		return nil
	})
}

func (a *Amendment) undo(v *baselines.Entry) {
	a.Undone, a.Entry.Undoes = append(a.Undone, v), append(a.Entry.Undoes, v.ID)
}

// Rename gives the baselines and history of a test, or of any leading part of
// an id, a new name. Joining them to another case's needs Force.
func (w Writer) Rename(ctx context.Context, from, to string) (*Amendment, error) {
	from, to = cleanPattern(from), cleanPattern(to)
	if from == "" || to == "" || from == to {
		return nil, errors.New("give the old name and a different new one")
	}
	return w.amend(ctx, baselines.Rename, func(l *Ledger, a *Amendment) error {
		ids, err := caseIDs(ctx, l)
		if err != nil {
			return err
		}
		moved := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return renamed(id, from, to) == id })
		if len(moved) == 0 {
			return noSuchCase(l, from)
		}
		for _, id := range moved {
			if next := renamed(id, from, to); !w.Force && slices.Contains(ids, next) && !slices.Contains(moved, next) {
				return fmt.Errorf("%s has runs of its own; to join the two histories, under the newer baseline, run again with --force", next)
			}
		}
		a.Entry.Pattern, a.Entry.NewName = from, to
		return nil
	})
}

// Retire says that cases are gone for good, and takes their baselines out of
// force. A case with no baseline is likely mistyped, and needs Force unless the
// store has no baselines at all, as where builds are only compared in pairs.
func (w Writer) Retire(ctx context.Context, pattern string) (*Amendment, error) {
	if err := w.NeedReason(); err != nil {
		return nil, err
	}
	return w.amend(ctx, baselines.Retire, func(l *Ledger, a *Amendment) error {
		a.Entry.Pattern = cleanPattern(pattern)
		standing, err := l.Standing(ctx)
		switch {
		case err != nil, slices.ContainsFunc(standing, func(s baselines.Summary) bool { return result.Matches(a.Entry.Pattern, s.ID) }):
			return err
		case len(standing) > 0 && !w.Force:
			return fmt.Errorf("it takes --force to retire a case that never had a baseline, and %w", noSuchCase(l, pattern))
		}
		a.Warnings = append(a.Warnings, fmt.Sprintf("no baseline matches %q, so this only lets a run go without that case", pattern))
		return nil
	})
}

// Mute stops cases from failing a build until a given time. They are still
// measured and reported.
func (w Writer) Mute(ctx context.Context, pattern string, until time.Time) (*Amendment, error) {
	if err := w.NeedReason(); err != nil {
		return nil, err
	}
	if !until.After(time.Now()) {
		return nil, fmt.Errorf("the expiry date %s has passed", until.Format(time.DateOnly))
	}
	return w.amend(ctx, baselines.Mute, func(l *Ledger, a *Amendment) error {
		a.Entry.Pattern, a.Entry.Expires = cleanPattern(pattern), until.UTC()
		ids, err := caseIDs(ctx, l)
		// Not an error: a case that is judged by limits or in pairs is not stored.
		if !slices.ContainsFunc(ids, func(id string) bool { return result.Matches(a.Entry.Pattern, id) }) {
			a.Warnings = append(a.Warnings, fmt.Sprintf("no stored id begins with %q; a mute takes a case's id or its leading parts, where * stands for any text", pattern))
		}
		return err
	})
}

// Unmute ends a mute early.
func (w Writer) Unmute(ctx context.Context, pattern string) (*Amendment, error) {
	return w.amend(ctx, baselines.Unmute, func(l *Ledger, a *Amendment) error {
		a.Entry.Pattern = cleanPattern(pattern)
		var patterns []string
		for _, m := range l.Mutes() {
			patterns = append(patterns, m.Pattern)
		}
		switch {
		case slices.Contains(patterns, a.Entry.Pattern):
			return nil
		case len(patterns) == 0:
			return errors.New("nothing is muted")
		}
		return fmt.Errorf("there is no mute of %q; give the pattern as it was muted: %s", pattern, some(patterns))
	})
}

func cleanPattern(pattern string) string { return strings.TrimRight(strings.TrimSpace(pattern), "/") }

// caseIDs gives today's name of every case that the store has runs of.
func caseIDs(ctx context.Context, l *Ledger) (ids []string, err error) {
	keys, err := l.Keys(ctx, false)
	for _, key := range keys {
		runs, err := l.Runs(ctx, key, 1)
		if err != nil {
			return nil, err
		}
		if len(runs) > 0 {
			ids = append(ids, key.ID)
		}
	}
	return ids, err
}

func noSuchCase(l *Ledger, pattern string) error {
	return fmt.Errorf("%s has no case %q; to list the ids, run: %s", l.Path, pattern, Command(l.Path, "list"))
}
