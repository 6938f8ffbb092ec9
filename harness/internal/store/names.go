package store

import (
	"slices"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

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

// Retirement gives the newest version that retired a case, or nil.
func (l *Ledger) Retirement(id string) *baselines.Entry {
	for _, move := range slices.Backward(l.moves) {
		if move.Kind == baselines.Retire && slices.ContainsFunc(l.LaterNames(id), func(name string) bool { return result.Matches(move.Pattern, name) }) {
			return move
		}
	}
	return nil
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

// LaterNames gives id and every name that it may have become.
func (l *Ledger) LaterNames(id string) []string {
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
	id, retired := l.follow(s.ID, s.Entry.Time)
	if id != s.ID {
		// The experiment may hold the old name, and the rename outranks it.
		s.ID, s.Experiment = id, ""
	}
	if s.Entry.Kind == baselines.Record {
		return true, false
	}
	inForce := l.live[s.Entry.ID] && s.Entry.Kind.SetsBaselines()
	return inForce, inForce && !retired
}
