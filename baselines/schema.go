package baselines

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"strings"
)

// applicationID marks an SQLite file as ours: "WGBL".
const applicationID = 0x5747424c

//go:embed migrations/*.sql
var migrationFiles embed.FS

//go:embed older_view.sql
var olderView string

// migrations[n] takes a store from format n to n+1. Format 0 is an empty file.
var migrations = func() []string {
	names, _ := fs.Glob(migrationFiles, "migrations/*.sql")
	scripts := make([]string, len(names))
	for i, name := range names {
		script, _ := migrationFiles.ReadFile(name)
		scripts[i] = string(script)
	}
	return scripts
}()

// formatOf gives the store's format, and refuses what is not ours to read.
func formatOf(ctx context.Context, tx *sql.Tx) (int, error) {
	var application, format, objects int
	err := tx.QueryRowContext(ctx, `SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`).Scan(&application, &format, &objects)
	switch {
	case err != nil:
		return 0, err
	case application == 0 && format == 0 && objects == 0:
		return 0, nil
	case application != applicationID:
		return 0, foreign("it is another program's SQLite database")
	case format > len(migrations):
		return 0, newer(format, len(migrations))
	case format < 1:
		return 0, corrupt("it has no format number")
	}
	return format, nil
}

// migrate brings a database to the newest format, in one transaction, and keeps every
// entry with its id. One that is killed leaves the older format, and the next writer
// starts again. Neither a reader nor a dry run migrates a store's file.
func migrate(ctx context.Context, db *sql.DB) error {
	err := transact(ctx, db, func(tx *sql.Tx) error {
		// With foreign keys on, dropping a table to make it again would delete the
		// rows that refer to it. They can only be turned off between transactions.
		_, err := tx.ExecContext(ctx, `ROLLBACK; PRAGMA foreign_keys = OFF; BEGIN IMMEDIATE`)
		if err != nil {
			return err
		}
		// The format is read under the lock, since another writer may have come first.
		format, err := formatOf(ctx, tx)
		if err != nil || format == len(migrations) {
			return err
		}
		mark := fmt.Sprintf("\n;PRAGMA application_id = %d; PRAGMA user_version = %d;", applicationID, len(migrations))
		_, err = tx.ExecContext(ctx, strings.Join(migrations[format:], "\n;")+mark)
		return err
	})
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, `PRAGMA foreign_keys = ON`)
	return err
}

// verify reads every page of the store.
func verify(ctx context.Context, tx *sql.Tx) error {
	var finding string
	if err := tx.QueryRowContext(ctx, `PRAGMA quick_check(1)`).Scan(&finding); err != nil {
		return err
	}
	if finding != "ok" {
		return corrupt(finding[strings.LastIndexByte(finding, '\n')+1:])
	}
	format, err := formatOf(ctx, tx)
	if format > 0 {
		// This fails if a table has been dropped.
		_, err = tx.ExecContext(ctx, `SELECT 1 FROM entries, series, samples WHERE false`)
	}
	return err
}
