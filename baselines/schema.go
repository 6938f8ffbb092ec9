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

// migrate brings the store to the newest format. It reads the format inside
// the transaction, because another writer may have got there first.
func migrate(ctx context.Context, tx *sql.Tx) error {
	format, err := formatOf(ctx, tx)
	if err == nil && format < len(migrations) {
		_, err = tx.ExecContext(ctx, strings.Join(migrations[format:], "\n;")+
			fmt.Sprintf("\n;PRAGMA application_id = %d; PRAGMA user_version = %d;", applicationID, len(migrations)))
	}
	if err != nil {
		return err
	}
	has, err := hasOptionalColumns(ctx, tx)
	if err == nil && !has {
		_, err = tx.ExecContext(ctx, `ALTER TABLE series ADD COLUMN better TEXT NOT NULL DEFAULT '';
			ALTER TABLE series ADD COLUMN experiment TEXT NOT NULL DEFAULT ''`)
	}
	return err
}

// hasOptionalColumns reports whether series has the columns better and
// experiment. They are not a new format, because a version that knows nothing
// of them can go on using the file, as in a pool that is upgraded host by host.
func hasOptionalColumns(ctx context.Context, tx *sql.Tx) (has bool, err error) {
	err = tx.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM pragma_table_info('series') WHERE name = 'better')`).Scan(&has)
	return has, err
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
	if format == len(migrations) {
		// This fails if a table has been dropped.
		_, err = tx.ExecContext(ctx, `SELECT 1 FROM entries, series, samples WHERE false`)
	}
	return err
}
