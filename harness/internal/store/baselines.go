package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

const (
	// NoiseRuns is how many other runs a case's run-to-run noise is taken from.
	NoiseRuns = 20
	// historyPoints is how many runs a report draws.
	historyPoints = 60
	// historyReach bounds the search for them among other branches' runs.
	historyReach = 500
	// expiryNotice is how long the end of a mute is mentioned.
	expiryNotice = 7 * 24 * time.Hour
)

// Baselines is what is in force for one build, as of the moment that the store was
// opened. It holds no lock on the store between calls.
type Baselines struct {
	// RefreshArgs are the flags that make 'wiregauge baseline refresh' measure
	// what this run does, such as --suite FILE and --db FILE. They go into the
	// command that a case with no baseline is told to run.
	RefreshArgs []string
	// Named says that the user chose the store, and so expects it to hold baselines.
	Named bool

	*chooser
	known  []record.Key // every key that may have a baseline today, in order
	chosen map[record.Key]choice
	// longer lists the labels of known by what they would be without their settings.
	longer   map[string][]string
	claimed  map[[2]string]bool // by label and metric: the baselines that some case has asked for
	warnings []string
}

// OpenBaselines reads the store that --db names, for the given source. A store that does
// not exist has no baselines. Only the opening can be cancelled, so that a
// signal does not cost the report of what ran.
func OpenBaselines(ctx context.Context, db string, src result.Source) (*Baselines, error) {
	l, err := Read(ctx, db)
	if err != nil {
		return nil, err
	}
	b, err := baselinesIn(context.WithoutCancel(ctx), l, src)
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return b, nil
}

// baselinesIn gives the baselines of a ledger that is open already.
func baselinesIn(ctx context.Context, l *Ledger, src result.Source) (*Baselines, error) {
	known, err := l.Keys(ctx, true)
	return &Baselines{
		chooser: newChooser(ctx, l, src), known: known, longer: byShortLabel(known),
		chosen: make(map[record.Key]choice), claimed: make(map[[2]string]bool),
	}, err
}

// Close releases the store.
func (b *Baselines) Close() error { return b.ledger.Close() }

// Warnings says where the lookups so far could not use the baseline that the
// user would assume.
func (b *Baselines) Warnings() []string {
	return slices.Clone(b.warnings)
}

func (b *Baselines) warn(text string) {
	if text != "" && !slices.Contains(b.warnings, text) {
		b.warnings = append(b.warnings, text)
	}
}

// Mute gives the mute in force for a case, or nil.
func (b *Baselines) Mute(name result.Name, aliases result.Aliases) *result.Excuse {
	m := b.ledger.Mute(name, aliases)
	if m == nil {
		return nil
	}
	if since := time.Since(m.Expires); since >= 0 {
		if since < expiryNotice {
			b.warn(fmt.Sprintf("the mute of %s (%s) has expired, and its cases are enforced again", m.Pattern, m.Reason))
		}
		return nil
	}
	return &result.Excuse{Kind: result.Muted, Author: m.Author, Reason: m.Reason, Expires: m.Expires}
}

// Retired reports whether a case was retired and has had no baseline since.
func (b *Baselines) Retired(id string) bool {
	if b.ledger.Retirement(id) == nil {
		return false
	}
	near, err := b.nearest(record.Key{ID: id})
	return err == nil && near.Entry == nil
}

// Lookup gives what the store knows about a key. A baseline in another unit or
// direction than kind's does not count. It is an error if the choice depends on a
// merge base that is not known.
func (b *Baselines) Lookup(key record.Key, kind record.Metric) (result.Stored, error) {
	chosen, err := b.chooseByAnyName(key)
	if err != nil {
		return result.Stored{}, err
	}
	return b.load(key, kind, chosen)
}

// load reads the launches and the history of the baseline that was chosen for a key.
func (b *Baselines) load(key record.Key, kind record.Metric, chosen choice) (stored result.Stored, err error) {
	switch {
	case chosen.Entry == nil:
		stored.Lack, err = b.whyNone(key)
		return stored, err
	case chosen.fit == targetBranch && b.fork().complete && followsMain(chosen.Summary):
		// The change may lack the very code that came with the case.
		stored.Lack.Kind = cause.NewerOnTarget
		return stored, nil
	case chosen.Kind() != kind:
		stored.Lack = b.lack(cause.UnitChanged, key, chosen.Summary)
		stored.Lack.Store.WantedMetric = kind
		return stored, nil
	}
	b.warn(b.caveat(chosen))
	reference, slowdown, err := b.reference(chosen)
	if err != nil {
		return stored, err
	}
	stored.Baseline, stored.Label = new(Origin(reference.Entry)), chosen.ID
	stored.Baseline.Build, stored.Baseline.Slow = reference.Build, slowdown
	stored.Samples, err = b.ledger.Store.Samples(b.ctx, reference.Summary)
	if err != nil {
		return stored, err
	}
	err = b.addHistory(&stored, reference.Summary)
	return stored, err
}

// chooseByAnyName also serves a branch that still has a renamed test under its
// old name.
func (b *Baselines) chooseByAnyName(key record.Key) (choice, error) {
	id := key.ID
	for _, key.ID = range b.ledger.LaterNames(id) {
		switch chosen, err := b.chooseForCPU(key); {
		case err == nil && chosen.guessed:
			return choice{}, b.refuseToGuess(id)
		case err != nil || chosen.Entry != nil:
			return chosen, err
		}
	}
	return choice{}, nil
}

// chooseOnce reads the store only the first time that it is asked for a key.
func (b *Baselines) chooseOnce(key record.Key) (chosen choice, err error) {
	chosen, asked := b.chosen[key]
	if !asked && slices.Contains(b.keysOf(key.ID), key) {
		chosen, err = b.choose(key)
		b.chosen[key] = chosen
	}
	return chosen, err
}

// keysOf gives the keys under which a label may have a baseline.
func (b *Baselines) keysOf(id string) []record.Key {
	first, _ := slices.BinarySearchFunc(b.known, id, func(k record.Key, id string) int { return cmp.Compare(k.ID, id) })
	end := first
	for end < len(b.known) && b.known[end].ID == id {
		end++
	}
	return b.known[first:end]
}

// addHistory fills in the other runs of the baseline's key, experiment and branch.
func (b *Baselines) addHistory(stored *result.Stored, baseline baselines.Summary) error {
	var runs []baselines.Summary
	for _, reach := range []int{historyPoints, historyReach} {
		all, err := b.ledger.Runs(b.ctx, baseline.Key, reach)
		if err != nil {
			return err
		}
		runs = slices.DeleteFunc(slices.Clone(all), func(run baselines.Summary) bool {
			return !sameBranch(run.Entry.Branch, baseline.Entry.Branch) || run.Kind() != baseline.Kind() ||
				result.Unlike(run.Experiment, baseline.Experiment)
		})
		if len(all) < reach || len(runs) >= historyPoints {
			break
		}
	}
	runs = runs[:min(len(runs), historyPoints)]
	for _, run := range runs {
		if Repeats(run, runs) {
			continue
		}
		e := run.Entry
		stored.History = append(stored.History, result.Point{Time: e.Time, Commit: e.Commit, Value: run.Median, Baseline: e.Kind != baselines.Record})
		if len(stored.Runs) == NoiseRuns || run.Median == baseline.Median && e.Measured.Equal(baseline.Entry.Measured) {
			continue
		}
		samples, err := b.ledger.Store.Thinned(b.ctx, run)
		if err != nil {
			return err
		}
		stored.Runs = append(stored.Runs, samples)
	}
	slices.Reverse(stored.History)
	slices.Reverse(stored.Runs)
	if baseline.FromLog() {
		stored.Runs = distinctRuns(*stored)
	}
	return nil
}

// sameBranch reports whether two branches are one. Where git could not name a
// branch, it may be any.
func sameBranch(a, b string) bool { return a == b || a == "" || b == "" }

// InUse reports whether the store was named, or holds some baseline.
func (b *Baselines) InUse() bool { return b.Named || len(b.known) > 0 }

// Expected reports whether a baseline that is lacking should have been there. Once a
// store is in use, only a case that is new to it may lack one, or a log from another CPU.
func (b *Baselines) Expected(lack cause.Cause) bool {
	return b.InUse() && !lack.Is(cause.NewCase, cause.NewMetric, cause.NewerOnTarget, cause.OtherCPU)
}

// InForce lists the baselines that the build should have a result for, on a machine
// class with or without an adapter.
func (b *Baselines) InForce(class string) ([]baselines.Summary, error) {
	best, closest := make(map[record.Key]choice), unfit
	for _, key := range b.known {
		if key.Class != class && !strings.HasPrefix(key.Class, class+"+") {
			continue
		}
		c, err := b.chooseOnce(key)
		if err != nil {
			return nil, err
		}
		if place := (record.Key{ID: key.ID, Metric: key.Metric, Class: key.Class, Placement: key.Placement, Params: key.Params}); c.better(best[place]) {
			best[place], closest = c, min(closest, c.fit)
		}
	}
	var inForce []baselines.Summary
	for _, c := range best {
		// What only another branch has, or what the target gained after the
		// merge base, is not missing from this build.
		elsewhere := c.fit == otherBranch || c.fit == targetBranch && b.src.MergeBase != ""
		if !elsewhere || c.fit == closest {
			inForce = append(inForce, c.Summary)
		}
	}
	slices.SortFunc(inForce, func(a, b baselines.Summary) int { return a.Compare(b.Key) })
	return inForce, nil
}
