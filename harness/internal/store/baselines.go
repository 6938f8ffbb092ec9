package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/engine/record"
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

// Baselines is the baselines that one build is compared with. It is safe for
// concurrent use, and holds no lock on the store between calls.
type Baselines struct {
	// RefreshArgs are the flags that make 'wiregauge baseline refresh' measure
	// what this run does, such as --suite FILE and --db FILE. They go into the
	// command that a case with no baseline is told to run.
	RefreshArgs []string
	// Named says that the user chose the store, and so expects it to hold baselines.
	Named bool

	*chooser
	known func() ([]record.Key, error) // every key that may have a baseline today

	mu       sync.Mutex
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
	return baselinesIn(context.WithoutCancel(ctx), l, src), nil
}

// baselinesIn gives the baselines of a ledger that is open already.
func baselinesIn(ctx context.Context, l *Ledger, src result.Source) *Baselines {
	return &Baselines{chooser: newChooser(ctx, l, src), known: sync.OnceValues(func() ([]record.Key, error) { return l.Keys(ctx, true) })}
}

// Close releases the store.
func (b *Baselines) Close() error { return b.ledger.Close() }

// Warnings says where the lookups so far could not use the baseline that the
// user would assume.
func (b *Baselines) Warnings() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.warnings)
}

func (b *Baselines) warn(text string) {
	if text != "" && !slices.Contains(b.warnings, text) {
		b.warnings = append(b.warnings, text)
	}
}

// Mute gives the mute in force for a case, or nil.
func (b *Baselines) Mute(id string) *result.Excuse {
	b.mu.Lock()
	defer b.mu.Unlock()
	m := b.ledger.Mute(id)
	if m == nil {
		return nil
	}
	if since := time.Since(m.Expires); since >= 0 {
		if since < expiryNotice {
			b.warn(fmt.Sprintf("the mute of %s (%s) has expired, and its cases are enforced again", m.Pattern, m.Reason))
		}
		return nil
	}
	return &result.Excuse{Kind: "muted", Author: m.Author, Reason: m.Reason, Expires: m.Expires}
}

// Retired reports whether a case was retired and has had no baseline since.
func (b *Baselines) Retired(id string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ledger.Retirement(id) == nil {
		return false
	}
	near, err := b.nearest(record.Key{ID: id})
	return err == nil && near.Entry == nil
}

// Lookup gives what the store knows about a key. A baseline in another unit or
// direction than kind's does not count; a zero kind accepts any. It is an error
// if the choice depends on a merge base that is not known.
func (b *Baselines) Lookup(key record.Key, kind record.Metric) (stored result.Stored, err error) {
	stored.Mute = b.Mute(key.ID)
	b.mu.Lock()
	defer b.mu.Unlock()
	chosen, err := b.chooseByAnyName(key.ID, func(id string) ([]record.Key, error) {
		named := key
		named.ID = id
		return []record.Key{named}, nil
	})
	switch has := chosen.Kind(); {
	case err != nil:
		return stored, err
	case chosen.Entry == nil:
		stored.Missing, stored.NewCase, err = b.whyMissing(key)
		return stored, err
	case kind != record.Metric{} && has != kind:
		stored.Missing = b.advise(fmt.Sprintf("the baseline is in %q with %s better, and this run is in %q with %s better",
			has.Unit, has.Better, kind.Unit, kind.Better), "new unit")
		return stored, nil
	}
	b.warn(b.caveat(chosen))
	stored.Baseline, stored.Experiment = new(Origin(chosen.Entry)), chosen.Experiment
	if stored.Samples, err = b.ledger.Store.Samples(b.ctx, chosen.Summary); err != nil {
		return stored, err
	}
	return stored, b.addHistory(&stored, chosen.Summary)
}

// chooseByAnyName also serves a branch that still has a renamed test under its
// old name.
func (b *Baselines) chooseByAnyName(id string, keysOf func(id string) ([]record.Key, error)) (choice, error) {
	for _, name := range b.ledger.LaterNames(id) {
		keys, err := keysOf(name)
		if err != nil {
			return choice{}, err
		}
		switch chosen, err := b.choose(keys...); {
		case err == nil && chosen.guessed:
			return choice{}, b.refuseToGuess(id)
		case err != nil || chosen.Entry != nil:
			return chosen, err
		}
	}
	return choice{}, nil
}

// keysOf gives the keys under which a case may have a baseline.
func (b *Baselines) keysOf(id string) ([]record.Key, error) {
	known, err := b.known()
	first, _ := slices.BinarySearchFunc(known, id, func(k record.Key, id string) int { return cmp.Compare(k.ID, id) })
	end := first
	for end < len(known) && known[end].ID == id {
		end++
	}
	return known[first:end], err
}

// addHistory fills in the other runs of the baseline's key and branch.
func (b *Baselines) addHistory(stored *result.Stored, baseline baselines.Summary) error {
	var runs []baselines.Summary
	for _, reach := range []int{historyPoints, historyReach} {
		all, err := b.ledger.Runs(b.ctx, baseline.Key, reach)
		if err != nil {
			return err
		}
		runs = slices.DeleteFunc(slices.Clone(all), func(run baselines.Summary) bool {
			return !sameBranch(run.Entry.Branch, baseline.Entry.Branch) || run.Kind() != baseline.Kind()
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
	return nil
}

// sameBranch reports whether two branches are one. Where git could not name a
// branch, it may be any.
func sameBranch(a, b string) bool { return a == b || a == "" || b == "" }

// InUse reports whether the store was named, or holds some baseline.
func (b *Baselines) InUse() bool {
	known, _ := b.known() // a lookup reports any error
	return b.Named || len(known) > 0
}

// Expected reports whether a baseline that a lookup did not find should have been
// there. Once a store is in use, only a case that is new to it may lack one.
func (b *Baselines) Expected(missing result.Stored) bool { return b.InUse() && !missing.NewCase }

// VersionOf gives the version that holds the baseline of one of the Keys.
func (b *Baselines) VersionOf(key record.Key) int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	if c, _ := b.choose(key); c.Entry != nil {
		return c.Entry.Version
	}
	return 0
}

// Keys lists the cases that the build should have, going by the baselines of a
// machine class, with or without an adapter.
func (b *Baselines) Keys(class string) ([]record.Key, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	known, err := b.known()
	if err != nil {
		return nil, err
	}
	best, closest := make(map[record.Key]choice), unfit
	for _, key := range known {
		if key.Class != class && !strings.HasPrefix(key.Class, class+"+") {
			continue
		}
		c, err := b.choose(key)
		if err != nil {
			return nil, err
		}
		if place := (record.Key{ID: key.ID, Metric: key.Metric, Class: key.Class, Placement: key.Placement, Params: key.Params}); c.better(best[place]) {
			best[place], closest = c, min(closest, c.fit)
		}
	}
	var keys []record.Key
	for _, c := range best {
		// What only another branch has, or what the target gained after the
		// merge base, is not missing from this build.
		elsewhere := c.fit == otherBranch || c.fit == targetBranch && b.src.MergeBase != ""
		if !elsewhere || c.fit == closest {
			keys = append(keys, c.Key)
		}
	}
	slices.SortFunc(keys, record.Key.Compare)
	return keys, nil
}
