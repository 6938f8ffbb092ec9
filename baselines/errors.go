package baselines

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/mattn/go-sqlite3"
)

// The reasons for refusing a file. It is left as it was.
var (
	ErrCorrupt = errors.New("the store is corrupt")
	ErrForeign = errors.New("not a wiregauge baseline store or export")
	ErrNewer   = errors.New("written by a newer wiregauge")
)

// ErrReadOnly is the error of writing where one may not.
var ErrReadOnly = errors.New("cannot write to the store")

func corrupt(detail string) error {
	return fmt.Errorf("%w (%s); restore it from a backup, or move it aside and import an export", ErrCorrupt, detail)
}

func foreign(detail string) error {
	return fmt.Errorf("%w: %s; check the path", ErrForeign, detail)
}

func newer(found, known int) error {
	return fmt.Errorf("%w: it has format %d, and this one reads up to %d; upgrade wiregauge", ErrNewer, found, known)
}

func unwritable(cause error) error {
	return fmt.Errorf("%w (%w); both the file and its directory must be writable", ErrReadOnly, cause)
}

// explain names the file, and puts SQLite's errors in the user's terms.
func explain(path string, err error) error {
	if err == nil || path == "" {
		return err
	}
	e, _ := errors.AsType[sqlite3.Error](err)
	switch {
	case e.Code == sqlite3.ErrCorrupt, e.Code == sqlite3.ErrNotADB, e.Code == sqlite3.ErrError:
		// Our statements are fixed, so a plain error means a damaged schema.
		err = corrupt(e.Error())
	case e.Code == sqlite3.ErrFull, e.SystemErrno == syscall.ENOSPC, e.SystemErrno == syscall.EDQUOT, e.SystemErrno == syscall.EFBIG:
		err = fmt.Errorf("%w; the store is as it was: free some space and try again", err)
	case e.Code == sqlite3.ErrReadonly:
		err = unwritable(err)
	case e.Code == sqlite3.ErrBusy:
		err = fmt.Errorf("%w: another process has held it for %v; try again when that one ends", err, lockWait)
	case e.ExtendedCode == sqlite3.ErrIoErrLock, e.ExtendedCode == sqlite3.ErrIoErrRDlock:
		err = noLocks(err)
	}
	return fmt.Errorf("%s: %w", path, err)
}

func hasCode(err error, code sqlite3.ErrNo) bool {
	e, ok := errors.AsType[sqlite3.Error](err)
	return ok && e.Code == code
}
