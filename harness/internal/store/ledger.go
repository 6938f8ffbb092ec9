package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
	return (*link)(nil).read(ctx, path)
}

func (l *link) read(ctx context.Context, path string) (*Ledger, error) {
	s, err := l.open(ctx, path)
	if err != nil {
		return nil, err
	}
	versions, err := s.Versions(ctx)
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return replay(path, s, versions), nil
}

func replay(path string, s *baselines.Store, versions []*baselines.Entry) *Ledger {
	l := &Ledger{Path: path, Store: s, Versions: versions, live: make(map[string]bool)}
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
		return nil, fmt.Errorf("%s has no version %d; to list its %d, run: %s", l.Path, number, len(l.Versions), Command(l.Path, "log"))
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

// with gives the ledger as it would stand after one more version.
func (l *Ledger) with(version baselines.Entry) *Ledger {
	version.Time = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC) // after all the others
	return replay(l.Path, l.Store, append(slices.Clone(l.Versions), &version))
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
// expired. A mute follows a rename, and still holds when the other runs in a saved
// log make the case's id longer or shorter.
func (l *Ledger) Mute(name result.Name, aliases result.Aliases) *baselines.Entry {
	var longest *baselines.Entry
	for _, m := range l.mutes {
		covers := name.Matches(m.Pattern, aliases) || slices.ContainsFunc(l.formerNames(name.Label), func(former string) bool {
			now, _ := l.follow(former, m.Time)
			return now == name.Label && result.Matches(m.Pattern, former)
		})
		if covers && (longest == nil || m.Expires.After(longest.Expires)) {
			longest = m
		}
	}
	return longest
}
