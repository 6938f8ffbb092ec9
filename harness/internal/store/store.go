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

// open opens a store for reading. One that does not exist reads as empty.
func open(ctx context.Context, db string) (*baselines.Store, error) {
	if !OnBranch(db) {
		return baselines.Open(ctx, db)
	}
	b, err := fetchBranch(ctx, db)
	if err != nil {
		return nil, err
	}
	defer b.close()
	return b.load(ctx)
}

// checkWritable reports why Change would fail, and changes nothing.
func checkWritable(ctx context.Context, db string) error {
	if !OnBranch(db) {
		return baselines.CheckWritable(ctx, db)
	}
	b, err := fetchBranch(ctx, db)
	if err != nil {
		return err
	}
	defer b.close()
	return b.checkWritable(ctx)
}

// changeStore passes change a writable store, and keeps what it does. If another
// writer gets to a branch first, change runs again on what that one left.
func changeStore(ctx context.Context, db string, change func(*baselines.Store) error) error {
	if !OnBranch(db) {
		s, err := baselines.OpenForWriting(ctx, db)
		if err != nil {
			return err
		}
		return errors.Join(change(s), s.Close())
	}
	b, err := fetchBranch(ctx, db)
	if err != nil {
		return err
	}
	defer b.close()
	return b.change(ctx, change)
}
