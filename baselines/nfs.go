package baselines

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/wiregauge/wiregauge/baselines/mounts"
)

// ErrNoLocks is the error of a file system on which processes cannot take turns.
var ErrNoLocks = errors.New("file locks do not work here")

func noLocks(cause error) error {
	return fmt.Errorf("%w (%w); mount the file system with working locks, or keep the store on a local disk or at git:BRANCH", ErrNoLocks, cause)
}

// probed holds a descriptor for each file whose locks have been tried. It stays
// open, because closing it would drop the locks that this process holds there.
var probed sync.Map

// probeLocks asks an NFS server about a lock on the file. SQLite takes a lock
// service that is down for a busy store, and would wait for minutes. For one
// that is silent it would wait for ever.
// The probe cannot help where the silence begins inside a transaction.
func probeLocks(ctx context.Context, path string) error {
	var fs unix.Statfs_t
	if unix.Statfs(path, &fs) != nil || fs.Type != unix.NFS_SUPER_MAGIC {
		return nil
	}
	open, _ := probed.LoadOrStore(resolve(path), sync.OnceValues(func() (*os.File, error) { return os.Open(path) }))
	file, err := open.(func() (*os.File, error))()
	if err != nil {
		return nil // SQLite says why it cannot be opened
	}
	err = mounts.AwaitAnswer(ctx, func() error {
		// SQLite locks no byte near the start of the file.
		lock := unix.Flock_t{Type: unix.F_RDLCK, Len: 1}
		err := unix.FcntlFlock(file.Fd(), unix.F_SETLK, &lock)
		if err == nil {
			lock.Type = unix.F_UNLCK
			_ = unix.FcntlFlock(file.Fd(), unix.F_SETLK, &lock) // the lock is in nobody's way
		}
		return err
	})
	const advice = "check that rpc.statd and lockd run on both hosts, and that no firewall blocks them"
	switch {
	case errors.Is(err, unix.ENOLCK):
		return noLocks(errors.New("the NFS server grants none; " + advice))
	case errors.Is(err, mounts.ErrSilent):
		return noLocks(fmt.Errorf("%w; %s", err, advice))
	}
	return context.Cause(ctx)
}

// refuseLocalLocks refuses a folder in which every lock would succeed, and two
// writers would overwrite each other.
func refuseLocalLocks(dir string) error {
	if err := mounts.CheckLocks(dir, mounts.Posix); err != nil {
		return noLocks(err)
	}
	return nil
}
