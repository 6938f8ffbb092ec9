package reference

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wiregauge/wiregauge/baselines"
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

// Set is the baselines that one build is compared with. It is safe for
// concurrent use, and holds no lock on the store between calls.
type Set struct {
	// RefreshArgs are the flags that make 'wiregauge baseline refresh' measure
	// what this run does, such as --suite FILE and --db FILE. They go into the
	// command that a case with no baseline is told to run.
	RefreshArgs []string

	ledger *Ledger
	chooser

	mu       sync.Mutex
	known    []baselines.Key // every key that ever had a baseline, once needed
	warnings []string
}

// Open reads a store or an export for the given source. A missing file is an
// empty Set.
func Open(ctx context.Context, path string, src result.Source) (*Set, error) {
	ledger, err := Read(ctx, path)
	if err != nil {
		return nil, err
	}
	return newSet(ctx, ledger, src), nil
}

func newSet(ctx context.Context, ledger *Ledger, src result.Source) *Set {
	return &Set{ledger: ledger, chooser: newChooser(ctx, src)}
}

// Close releases the store.
func (s *Set) Close() error { return s.ledger.Close() }

// Warnings says where the lookups so far could not use the baseline that the
// user would assume.
func (s *Set) Warnings() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.warnings)
}

func (s *Set) warn(text string) {
	if text != "" && !slices.Contains(s.warnings, text) {
		s.warnings = append(s.warnings, text)
	}
}

// Mute gives the mute in force for a case, or nil.
func (s *Set) Mute(id string) *result.Excuse {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.ledger.Mute(id)
	if m == nil {
		return nil
	}
	if since := time.Since(m.Expires); since >= 0 {
		if since < expiryNotice {
			s.warn(fmt.Sprintf("the mute of %s (%s) has expired, and its cases are enforced again", m.Pattern, m.Reason))
		}
		return nil
	}
	return &result.Excuse{Kind: "muted", Author: m.Author, Reason: m.Reason, Expires: m.Expires}
}

// Lookup gives what the store knows about a key. Its cost does not grow with
// the store.
func (s *Set) Lookup(key result.Key) (stored result.Stored, err error) {
	stored.Mute = s.Mute(key.ID)
	s.mu.Lock()
	defer s.mu.Unlock()
	chosen, err := s.chooseByAnyName(baselines.Key(key))
	if err != nil {
		return stored, err
	}
	if chosen.Entry == nil {
		stored.Missing, err = s.whyMissing(baselines.Key(key))
		return stored, err
	}
	s.warn(s.caveat(chosen))
	stored.Baseline = new(Origin(chosen.Entry))
	if stored.Samples, err = s.ledger.Store.Samples(s.ctx, chosen.Summary); err != nil {
		return stored, err
	}
	return stored, s.addHistory(&stored, chosen.Summary)
}

// chooseByAnyName also serves a branch that still has a renamed test under its
// old name.
func (s *Set) chooseByAnyName(key baselines.Key) (chosen choice, err error) {
	for _, key.ID = range s.ledger.laterNames(key.ID) {
		if chosen, err = s.choose(s.ledger, key); err != nil || chosen.Entry != nil {
			break
		}
	}
	return chosen, err
}

// addHistory fills in the other runs of the baseline's key and branch.
func (s *Set) addHistory(stored *result.Stored, baseline baselines.Summary) error {
	seen := 0
	runs, err := s.ledger.newest(s.ctx, baseline.Key, false, func(run baselines.Summary, taken int) (take, more bool) {
		seen++
		return sameLine(run.Entry.Branch, baseline.Entry.Branch), taken+1 < historyPoints && seen < historyReach
	})
	if err != nil {
		return err
	}
	runs = Distinct(runs)
	for _, run := range runs[:min(len(runs), historyPoints)] {
		e := run.Entry
		stored.History = append(stored.History, result.Point{Time: e.Time, Commit: e.Commit, Value: run.Median, Baseline: e.Kind != baselines.Record})
		if len(stored.Runs) == NoiseRuns || sameRun(run, baseline) {
			continue
		}
		samples, err := s.ledger.Store.Thinned(s.ctx, run)
		if err != nil {
			return err
		}
		stored.Runs = append(stored.Runs, samples)
	}
	slices.Reverse(stored.History)
	slices.Reverse(stored.Runs)
	return nil
}

// sameLine reports whether two branches are one. Where git could not name a
// branch, it may be any.
func sameLine(a, b string) bool { return a == b || a == "" || b == "" }

// run identifies a measurement, which may be both recorded and accepted.
type run struct {
	measured int64
	median   float64
}

func runOf(s baselines.Summary) run { return run{s.Entry.Measured.UnixNano(), s.Median} }

func sameRun(a, b baselines.Summary) bool { return runOf(a) == runOf(b) }

// Distinct drops a recorded run of a case that also became a baseline. Counted
// twice, it would make runs seem to differ less than they do.
func Distinct(runs []baselines.Summary) []baselines.Summary {
	promoted := make(map[run]bool)
	for _, s := range runs {
		promoted[runOf(s)] = promoted[runOf(s)] || s.Entry.Kind != baselines.Record
	}
	return slices.DeleteFunc(runs, func(s baselines.Summary) bool {
		return s.Entry.Kind == baselines.Record && promoted[runOf(s)]
	})
}

// Keys lists the cases that have a baseline in force on a machine class, with
// or without an adapter.
func (s *Set) Keys(class string) ([]result.Key, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known, err := s.knownKeys()
	if err != nil {
		return nil, err
	}
	best, closest := make(map[slot]choice), unfit
	for _, key := range known {
		if key.Class != class && !strings.HasPrefix(key.Class, class+"+") {
			continue
		}
		c, err := s.choose(s.ledger, key)
		if err != nil {
			return nil, err
		}
		if place := (slot{id: key.ID, metric: key.Metric, class: key.Class, placement: key.Placement}); c.better(best[place]) {
			best[place], closest = c, min(closest, c.fit)
		}
	}
	var keys []result.Key
	for _, c := range best {
		// What only some other branch has is not missing from this one.
		if c.fit != otherBranch || closest == otherBranch {
			keys = append(keys, result.Key(c.Key))
		}
	}
	slices.SortFunc(keys, func(a, b result.Key) int { return baselines.Key(a).Compare(baselines.Key(b)) })
	return keys, nil
}

// knownKeys gives every key that may have a baseline today.
func (s *Set) knownKeys() ([]baselines.Key, error) {
	if s.known != nil {
		return s.known, nil
	}
	stored, err := s.ledger.Store.BaselineKeys(s.ctx)
	if err != nil {
		return nil, err
	}
	known := []baselines.Key{}
	for _, key := range stored {
		for _, key.ID = range s.ledger.laterNames(key.ID) {
			known = append(known, key)
		}
	}
	slices.SortFunc(known, baselines.Key.Compare)
	s.known = slices.Compact(known)
	return s.known, nil
}
