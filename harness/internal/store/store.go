// Package store reaches the baselines that --db names, in a file or on a branch of
// a git remote.
//
// A Ledger replays the store's log. Baselines says what is in force for one build,
// and finds each case's baseline. A Writer makes every change.
package store

import (
	"context"
	"errors"

	"github.com/wiregauge/wiregauge/baselines"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

func init() { baselines.TempDir = proc.TempDir }

// link reaches a store. A nil link fetches a branch anew for each use. Any other
// keeps its first fetch for the uses that follow, which must name the same branch.
type link struct{ held *branch }

// open opens a store for reading, with a fetch of its own.
func open(ctx context.Context, db string) (*baselines.Store, error) {
	return (*link)(nil).open(ctx, db)
}

// branch gives the fetched branch, and a function to call when done with it.
func (l *link) branch(ctx context.Context, db string) (b *branch, done func(), err error) {
	if l == nil {
		if b, err = fetchBranch(ctx, db); err != nil {
			return nil, nil, err
		}
		return b, b.close, nil
	}
	if l.held == nil {
		l.held, err = fetchBranch(ctx, db)
	}
	return l.held, func() {}, err
}

// Hold makes the writer and its copies share one fetch of a branch, until Release.
// What they read is then as old as that fetch, or as their own last change. A change
// still starts again from the newest state if another writer came first.
func (w *Writer) Hold() { w.link = new(link) }

// Release drops the fetch that the writer holds, after its ledgers are closed. Its
// next use fetches again, and needs another Release.
func (w *Writer) Release() {
	if w.link != nil && w.link.held != nil {
		w.link.held.close()
		w.link.held = nil
	}
}

// open opens a store for reading. One that does not exist reads as empty.
func (l *link) open(ctx context.Context, db string) (*baselines.Store, error) {
	if !OnBranch(db) {
		return baselines.Open(ctx, db)
	}
	b, done, err := l.branch(ctx, db)
	if err != nil {
		return nil, err
	}
	s, _, err := b.load(ctx)
	if err != nil {
		done()
		return nil, err
	}
	s.AfterClose(done)
	return s, nil
}

// check reports why change would fail, and changes nothing. For a dry run, only
// reading has to work.
func (l *link) check(ctx context.Context, db string, dryRun bool) error {
	if !OnBranch(db) {
		return checkFile(ctx, db, dryRun)
	}
	b, done, err := l.branch(ctx, db)
	if err != nil {
		return err
	}
	defer done()
	s, _, err := b.load(ctx)
	if err != nil {
		return err
	}
	if err := s.Close(); err != nil || dryRun {
		return err
	}
	return b.checkWritable(ctx)
}

func checkFile(ctx context.Context, path string, dryRun bool) error {
	if !dryRun {
		if err := baselines.CheckWritable(ctx, path); err != nil {
			return err
		}
	}
	s, err := baselines.Open(ctx, path)
	if err != nil {
		return err
	}
	return s.Close()
}

// change passes change a writable store, and keeps what it does. If another
// writer gets to a branch first, change runs again on what that one left.
func (l *link) change(ctx context.Context, db string, change func(*baselines.Store) error) error {
	if !OnBranch(db) {
		s, err := baselines.OpenForWriting(ctx, db)
		if err != nil {
			return err
		}
		return errors.Join(change(s), s.Close())
	}
	b, done, err := l.branch(ctx, db)
	if err != nil {
		return err
	}
	defer done()
	return b.change(ctx, change)
}
