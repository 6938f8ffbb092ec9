package baselines

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/mattn/go-sqlite3"
	"golang.org/x/sys/unix"
)

const (
	// lockWait is how long a reader or a writer waits for its turn.
	lockWait = 2 * time.Minute
	// verifiedSize is the largest file that a reader verifies whole. In a
	// larger one it relies on the checksums of what it reads, so that opening
	// takes no longer as the store grows.
	verifiedSize = 16 << 20
	// smallestDatabase is SQLite's smallest page.
	smallestDatabase = 512
)

// isURL matches what would otherwise pass for a path, and become a local folder.
var isURL = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://`)

// content is what a path turns out to hold.
type content int

const (
	nothing content = iota
	database
	text
)

// Store is an open baseline store. It is for one goroutine at a time; any
// number of processes may have the same file open.
type Store struct {
	path     string
	holds    content
	writable bool
	db       *sql.DB
	headers  map[string]*Entry // the entries that scans have met, which never change

	archive    *Archive               // nil once it is loaded
	recent     map[Key][]recentSeries // from its excerpts, newest first
	afterClose func()
}

// Open opens a store, or a text export of one, for reading. It never changes
// or creates anything at path. A missing or empty file reads as an empty store.
func Open(ctx context.Context, path string) (*Store, error) {
	holds, size, err := identify(ctx, path)
	if err != nil {
		return nil, explain(path, err)
	}
	s := &Store{path: path, holds: holds, headers: make(map[string]*Entry)}
	if holds == database {
		err = s.openDatabase(ctx, size <= verifiedSize)
	} else {
		err = s.openScratch(ctx)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// OpenForWriting opens a store, creating it and its directory if need be, and
// brings it to the newest format. It refuses a damaged one.
func OpenForWriting(ctx context.Context, path string) (*Store, error) {
	if err := CheckWritable(ctx, path); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, explain(path, err)
	}
	// SQLite would create the file as 0644 whatever the umask, and so shut out
	// the rest of a group. Mknod needs no descriptor, whose closing would drop
	// this process's locks. If it fails, the file exists or SQLite says why not.
	_ = unix.Mknod(path, unix.S_IFREG|0o666, 0)
	s := &Store{path: path, holds: database, writable: true, headers: make(map[string]*Entry), db: connect(path, "mode=rwc&_sync=EXTRA")}
	err := s.read(ctx, func(tx *sql.Tx) error { return verify(ctx, tx) })
	if err == nil {
		// In case someone has switched it to WAL, which NFS cannot do.
		_, err = s.db.ExecContext(ctx, `PRAGMA journal_mode = DELETE`)
		err = explain(path, err)
	}
	if err == nil {
		err = explain(path, migrate(ctx, s.db))
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// OpenPrivate gives an empty, writable store that no other process sees and
// that is gone once it is closed. Errors call it by name.
func OpenPrivate(ctx context.Context, name string) (*Store, error) {
	s := &Store{path: name, writable: true, headers: make(map[string]*Entry)}
	if err := s.openScratch(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// CheckWritable reports, without touching anything, why OpenForWriting would
// refuse the path. It is for finding out before a long measurement.
func CheckWritable(ctx context.Context, path string) error {
	holds, _, err := identify(ctx, path)
	if err != nil {
		return explain(path, err)
	}
	if holds == text {
		export, err := Open(ctx, path)
		if err != nil {
			return err
		}
		export.Close()
		return fmt.Errorf("%s: %w: it is a text export; import it into a store, make the change there, and export again", path, ErrReadOnly)
	}
	if err := unix.Access(path, unix.W_OK); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return explain(path, unwritable(err))
	}
	// The journal goes beside the file; a missing directory, in its parent.
	for dir := filepath.Dir(resolve(path)); ; dir = filepath.Dir(dir) {
		switch err := unix.Access(dir, unix.W_OK); {
		case err == nil:
			return explain(path, refuseLocalLocks(dir))
		case !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir):
			return explain(path, unwritable(fmt.Errorf("%s: %w", dir, err)))
		}
	}
}

// Exists reports whether the path held a store or an export.
func (s *Store) Exists() bool { return s.holds != nothing }

// Close releases the store.
func (s *Store) Close() error {
	if s.afterClose != nil {
		defer s.afterClose()
	}
	return s.db.Close()
}

// AfterClose has Close also release what the store was read from.
func (s *Store) AfterClose(release func()) { s.afterClose = release }

// identify looks at a file without locking it or following its journal, since
// even a read-only connection leaves side files beside a foreign database in
// WAL mode. It asks SQLite, because closing a descriptor of our own would drop
// the locks of every other connection in this process.
func identify(ctx context.Context, path string) (holds content, size int64, err error) {
	if path == "" {
		return nothing, 0, errors.New("the store's path is empty")
	}
	if isURL.MatchString(path) {
		return nothing, 0, errors.New("a store cannot be at a URL; give a file, or git:BRANCH for a branch of the project's git remote")
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nothing, 0, nil
	case err != nil:
		return nothing, 0, errors.Unwrap(err)
	case !info.Mode().IsRegular():
		return nothing, 0, foreign("it is not a regular file")
	case info.Size() == 0:
		return nothing, 0, nil
	case info.Size() < smallestDatabase:
		return text, info.Size(), nil
	}
	if err := probeLocks(ctx, path); err != nil {
		return nothing, 0, err
	}
	db := connect(path, "mode=ro&immutable=1")
	defer db.Close()
	err = transact(ctx, db, func(tx *sql.Tx) error {
		_, err := formatOf(ctx, tx)
		return err
	})
	switch {
	case hasCode(err, sqlite3.ErrNotADB):
		return text, info.Size(), nil
	case errors.Is(err, ErrForeign), errors.Is(err, ErrNewer):
		return nothing, 0, err
	}
	// Any other error may be a writer caught half way. The look that is taken
	// under a lock will tell.
	return database, info.Size(), nil
}

func (s *Store) openDatabase(ctx context.Context, whole bool) error {
	s.db = connect(s.path, "mode=ro")
	var format int
	err := s.read(ctx, func(tx *sql.Tx) (err error) {
		if format, err = formatOf(ctx, tx); err != nil || !whole {
			return err
		}
		return verify(ctx, tx)
	})
	if err != nil {
		return err
	}
	switch {
	case format == 0:
		// Its first writer has stored nothing yet, not even the tables.
		s.db.Close()
		return s.openScratch(ctx)
	case format < len(migrations):
		_, err = s.db.ExecContext(ctx, olderView)
	}
	return explain(s.path, err)
}

// openScratch makes a private database, and fills it from the export if there
// is one.
func (s *Store) openScratch(ctx context.Context) error {
	s.db = connect("", "")
	err := migrate(ctx, s.db)
	if err != nil || s.holds != text {
		return explain(s.path, err)
	}
	return transact(ctx, s.db, func(tx *sql.Tx) error {
		export, err := os.Open(s.path)
		if err != nil {
			return err
		}
		defer export.Close()
		return loadExport(ctx, tx, s.path, export)
	})
}

// connect gives a database of one connection, which opens at first use. An
// empty path is a temporary database that SQLite removes.
func connect(path, options string) *sql.DB {
	if path != "" {
		path = (&url.URL{Path: resolve(path)}).EscapedPath()
	}
	// The only error is for a driver that is not registered.
	db, _ := sql.Open("sqlite3", fmt.Sprintf("file:%s?_foreign_keys=on&_stmt_cache_size=32&_cache_size=-32768&_busy_timeout=%d&%s",
		path, lockWait.Milliseconds(), options))
	db.SetMaxOpenConns(1)
	return db
}

// resolve gives the absolute path that SQLite puts the journal beside.
func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return path
}
