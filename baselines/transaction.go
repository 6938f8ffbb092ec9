package baselines

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mattn/go-sqlite3"
)

func transact(ctx context.Context, db *sql.DB, work func(*sql.Tx) error) error {
	// A cancelled transaction would cost the connection, and a temporary
	// database with it. Its statements still heed ctx.
	tx, err := db.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		_ = tx.Rollback() // SQLite may have rolled back already
		return err
	}
	return tx.Commit()
}

// transact first makes sure of the file's locks, since a store stays open for
// as long as a run measures.
func (s *Store) transact(ctx context.Context, work func(*sql.Tx) error) error {
	if s.holds == database {
		if err := probeLocks(ctx, s.path); err != nil {
			return err
		}
	}
	return transact(ctx, s.db, work)
}

// write runs work in a transaction that holds the write lock from its start.
// One that began by reading could not wait for that lock: SQLite would fail it
// at once, to avoid a deadlock.
func (s *Store) write(ctx context.Context, work func(*sql.Tx) error) error {
	return explain(s.path, s.transact(ctx, func(tx *sql.Tx) error {
		if err := s.lock(ctx, tx); err != nil {
			return err
		}
		return work(tx)
	}))
}

// lock begins a transaction again, with the write lock. The driver has one way
// of beginning for all transactions, and reading ones must not take that lock.
func (s *Store) lock(ctx context.Context, tx *sql.Tx) error {
	if !s.writable {
		return fmt.Errorf("%w: it was opened for reading", ErrReadOnly)
	}
	_, err := tx.ExecContext(ctx, `ROLLBACK; BEGIN IMMEDIATE`)
	return err
}

// read runs work on a consistent view of the store. A writer that was killed
// leaves a hot journal, which a reader may not play back into the file; it
// carries on with a recovered copy.
func (s *Store) read(ctx context.Context, work func(*sql.Tx) error) error {
	for {
		err := s.transact(ctx, work)
		if e, _ := errors.AsType[sqlite3.Error](err); e.ExtendedCode != sqlite3.ErrReadonlyRollback || s.writable {
			return explain(s.path, err)
		}
		if err := s.recoverCopy(ctx); err != nil {
			return explain(s.path, fmt.Errorf("recovering from an interrupted write in a temporary copy: %w", err))
		}
	}
}

// recoverCopy switches to a copy of the store with the hot journal played
// back. If a writer recovers the file itself meanwhile, it does nothing.
func (s *Store) recoverCopy(ctx context.Context) error {
	journalPath := resolve(s.path) + "-journal"
	journal, err := os.ReadFile(journalPath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	dir, remove, err := TempDir("wiregauge-store-")
	if err != nil {
		return err
	}
	// The copy is unlinked once it is open, so that a kill leaves nothing behind.
	defer remove()
	path := filepath.Join(dir, "copy.db")
	if err := copyFile(path, s.path); err != nil {
		return err
	}
	// Every journal has a random nonce. If this one outlived the copying,
	// no later transaction began, and it undoes all that the copy holds.
	after, err := os.ReadFile(journalPath)
	if err != nil || !bytes.Equal(after, journal) {
		return nil
	}
	// It may be a live writer's, though, with more to come.
	recovered, err := s.readable(ctx)
	if recovered || err != nil {
		return err
	}
	if err := os.WriteFile(path+"-journal", journal, 0o600); err != nil {
		return err
	}
	db := connect(path, "mode=rw")
	if err := migrate(ctx, db); err != nil {
		return errors.Join(err, db.Close())
	}
	s.db, db = db, s.db
	return db.Close()
}

// readable reports whether the store can be read in place again.
func (s *Store) readable(ctx context.Context) (bool, error) {
	_, err := s.db.ExecContext(ctx, `SELECT count(*) FROM sqlite_schema`)
	if hasCode(err, sqlite3.ErrReadonly) {
		return false, nil
	}
	return err == nil, err
}

// TempDir makes the folder in which a private copy of a store is prepared. A
// program that can clean up after being killed may set it before opening a store.
var TempDir = func(prefix string) (dir string, remove func(), err error) {
	dir, err = os.MkdirTemp("", prefix)
	return dir, func() { os.RemoveAll(dir) }, err
}

func copyFile(to, from string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
