// Package reference says what the baseline store's log means, and makes the
// changes to it.
//
// A Ledger replays the log: which versions a rollback has undone, what each
// case is called now, which mutes hold. A Set adds the code under test, and so
// knows the one baseline that each case is compared with. A Writer turns a run
// or a maintainer's decision into one more entry.
package reference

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

// Ledger is a store as of one version. Versions that are added while it is
// open are not seen, so one run is judged against one state.
type Ledger struct {
	Path     string
	Store    *baselines.Store
	Versions []*baselines.Entry // oldest first

	live  map[string]bool    // ids of the versions that are not undone
	moves []*baselines.Entry // the live renames and retirements
	mutes []*baselines.Entry // the newest live mute of each pattern that is not unmuted
}

// Read opens a store or an export, and changes neither. A missing file is an
// empty ledger.
func Read(ctx context.Context, path string) (*Ledger, error) {
	store, err := baselines.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	versions, err := store.Versions(ctx)
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return replay(path, store, versions), nil
}

func replay(path string, store *baselines.Store, versions []*baselines.Entry) *Ledger {
	l := &Ledger{Path: path, Store: store, Versions: versions, live: make(map[string]bool)}
	undone := baselines.Undone(versions)
	for _, v := range versions {
		if undone[v.ID] {
			continue
		}
		l.live[v.ID] = true
		switch v.Kind {
		case baselines.Rename, baselines.Retire:
			l.moves = append(l.moves, v)
		case baselines.Mute:
			l.mutes = append(withoutPattern(l.mutes, v.Pattern), v)
		case baselines.Unmute:
			l.mutes = withoutPattern(l.mutes, v.Pattern)
		}
	}
	return l
}

func withoutPattern(mutes []*baselines.Entry, pattern string) []*baselines.Entry {
	return slices.DeleteFunc(mutes, func(m *baselines.Entry) bool { return m.Pattern == pattern })
}

// Close releases the store.
func (l *Ledger) Close() error { return l.Store.Close() }

// Version finds a version by its number.
func (l *Ledger) Version(number int64) (*baselines.Entry, error) {
	i := slices.IndexFunc(l.Versions, func(v *baselines.Entry) bool { return v.Version == number })
	if i < 0 {
		return nil, fmt.Errorf("%s has no version %d; 'wiregauge baseline log' lists its %d", l.Path, number, len(l.Versions))
	}
	return l.Versions[i], nil
}

// AsOf gives the ledger as it stood just after a version; 0 is before the
// first. It shares the store.
func (l *Ledger) AsOf(number int64) (*Ledger, error) {
	if number == 0 {
		return replay(l.Path, l.Store, nil), nil
	}
	v, err := l.Version(number)
	if err != nil {
		return nil, err
	}
	return replay(l.Path, l.Store, l.Versions[:slices.Index(l.Versions, v)+1]), nil
}

// Previous gives the ledger as it stood before its newest version.
func (l *Ledger) Previous() *Ledger {
	return replay(l.Path, l.Store, l.Versions[:max(0, len(l.Versions)-1)])
}

// Undone reports whether a rollback has voided a version.
func (l *Ledger) Undone(e *baselines.Entry) bool { return e.Kind != baselines.Record && !l.live[e.ID] }

// Numbers gives the numbers of the versions with the given ids.
func (l *Ledger) Numbers(ids []string) (numbers []int64) {
	for _, v := range l.Versions {
		if slices.Contains(ids, v.ID) {
			numbers = append(numbers, v.Version)
		}
	}
	return numbers
}

// Origin describes a version as a report names it.
func Origin(e *baselines.Entry) result.Baseline {
	return result.Baseline{Version: e.Version, Branch: e.Branch, Commit: e.Commit, Author: e.Author, Reason: e.Reason, Time: e.Time}
}

// Mutes gives the mutes that nobody has ended, expired ones too.
func (l *Ledger) Mutes() []*baselines.Entry { return l.mutes }

// Mute gives the mute that covers a case for longest, or nil. It may have
// expired.
func (l *Ledger) Mute(id string) *baselines.Entry {
	var longest *baselines.Entry
	for _, m := range l.mutes {
		covers := slices.ContainsFunc(l.formerNames(id), func(name string) bool {
			now, _ := l.follow(name, m.Time)
			return (name == id || now == id) && result.Matches(m.Pattern, name)
		})
		if covers && (longest == nil || m.Expires.After(longest.Expires)) {
			longest = m
		}
	}
	return longest
}

// follow gives today's name of what was called id at some time, and whether
// its baseline has been retired since.
func (l *Ledger) follow(id string, since time.Time) (name string, retired bool) {
	for _, move := range l.moves {
		switch {
		case !move.Time.After(since):
		case move.Kind == baselines.Rename:
			id = renamed(id, move.Pattern, move.NewName)
		case result.Matches(move.Pattern, id):
			retired = true
		}
	}
	return id, retired
}

// formerNames gives id and every name that may have become it.
func (l *Ledger) formerNames(id string) []string {
	names := []string{id}
	for _, move := range slices.Backward(l.moves) {
		if move.Kind == baselines.Rename {
			names = withRenamed(names, move.NewName, move.Pattern)
		}
	}
	return names
}

// laterNames gives id and every name that it may have become.
func (l *Ledger) laterNames(id string) []string {
	names := []string{id}
	for _, move := range l.moves {
		if move.Kind == baselines.Rename {
			names = withRenamed(names, move.Pattern, move.NewName)
		}
	}
	return names
}

func withRenamed(names []string, from, to string) []string {
	for _, name := range names {
		if other := renamed(name, from, to); !slices.Contains(names, other) {
			names = append(names, other)
		}
	}
	return names
}

// renamed replaces whole leading parts of an id.
func renamed(id, from, to string) string {
	if rest, ok := strings.CutPrefix(id, from); ok && (rest == "" || rest[0] == '/') {
		return to + rest
	}
	return id
}

// resolve gives a stored series today's name, and reports whether it counts:
// as history, and as a baseline.
func (l *Ledger) resolve(s *baselines.Summary) (history, baseline bool) {
	var retired bool
	s.ID, retired = l.follow(s.ID, s.Entry.Time)
	if s.Entry.Kind == baselines.Record {
		return true, false
	}
	return l.live[s.Entry.ID], l.live[s.Entry.ID] && !retired
}

// newest gives the series of a key under all its names, newest first. visit
// says whether each is wanted, and whether older ones under that name may be.
func (l *Ledger) newest(ctx context.Context, key baselines.Key, baselinesOnly bool,
	visit func(s baselines.Summary, taken int) (take, more bool),
) ([]baselines.Summary, error) {
	var found []baselines.Summary
	for _, name := range l.formerNames(key.ID) {
		stored, start := key, len(found)
		stored.ID = name
		err := l.Store.Scan(ctx, baselines.Query{Key: &stored, Baselines: baselinesOnly}, func(s baselines.Summary) bool {
			if history, baseline := l.resolve(&s); s.ID != key.ID || !history || baselinesOnly && !baseline {
				return true
			}
			take, more := visit(s, len(found)-start)
			if take {
				found = append(found, s)
			}
			return more
		})
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(found, func(a, b baselines.Summary) int { return b.Entry.Compare(a.Entry) })
	return found, nil
}
