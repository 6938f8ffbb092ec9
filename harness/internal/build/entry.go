package build

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/wiregauge/wiregauge/baselines/mounts"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

// entry is the folder of one build. Its lock is held exclusively to build or
// remove it, and shared to use it; the kernel frees that of a run that dies.
type entry string

const (
	shared    = syscall.LOCK_SH
	exclusive = syscall.LOCK_EX
)

var errBusy = errors.New("another run is using this build")

func (e entry) prefix() string   { return filepath.Join(string(e), "prefix") }
func (e entry) mark() string     { return filepath.Join(string(e), "finished") }
func (e entry) wrappers() string { return filepath.Join(string(e), "wrappers") }
func (e entry) lockFile() string { return string(e) + ".lock" }

// source stays beside the prefix, which may hold links or rpaths into it.
func (e entry) source() string { return filepath.Join(string(e), "source") }

func (e entry) lastUsed() time.Time {
	info, err := os.Stat(e.lockFile())
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// tryLock takes the lock, or gives errBusy.
func (e entry) tryLock(ctx context.Context, how int) (*os.File, error) {
	f, err := os.OpenFile(e.lockFile(), os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	fd := int(f.Fd())
	err = mounts.AwaitAnswer(ctx, func() error { return syscall.Flock(fd, how|syscall.LOCK_NB) })
	if errors.Is(err, syscall.EWOULDBLOCK) || err == nil && !stillExists(f) {
		err = errBusy
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// stillExists is false for a lock file that another run has just discarded.
func stillExists(f *os.File) bool {
	opened, err := f.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(f.Name())
	return err == nil && os.SameFile(opened, named)
}

// lockToUseOrBuild locks the entry once it is either intact, or free to be built.
// It polls, because a wait for the exclusive lock would last until the run that
// is building has also done its measuring. A modified entry that another run is
// using gives errBusy.
func (e entry) lockToUseOrBuild(ctx context.Context, sayWaiting func()) (held *os.File, found state, err error) {
	for tries := 0; ; tries++ {
		if held, err = e.tryLock(ctx, shared); err == nil {
			if found = e.state(ctx); found == intact {
				return held, found, nil
			}
			held.Close()
			if ctx.Err() != nil { // the check was cut short
				return nil, absent, ctx.Err()
			}
			// Another run may have built it between the two locks.
			if held, err = e.tryLock(ctx, exclusive); err == nil && found == absent {
				found = e.state(ctx)
			}
		}
		if !errors.Is(err, errBusy) || found == modified {
			return held, found, err
		}
		if tries == 1 {
			sayWaiting()
		}
		select {
		case <-ctx.Done():
			return nil, absent, ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// keep ends a build. One that succeeded is shared with other runs and safe
// from eviction until ctx ends; one that failed is removed.
func (e entry) keep(ctx context.Context, held *os.File, failure error) (prefix string, err error) {
	if failure != nil {
		e.discard(held)
		return "", failure
	}
	now := time.Now()
	_ = os.Chtimes(e.lockFile(), now, now) // only the order of eviction rests on it
	if err := syscall.Flock(int(held.Fd()), shared); err != nil {
		held.Close()
		return "", err
	}
	go func() {
		<-ctx.Done()
		held.Close()
	}()
	return e.prefix(), nil
}

// discard removes an entry that is locked exclusively, and frees the lock.
func (e entry) discard(held *os.File) {
	if e.clear() == nil {
		os.Remove(e.lockFile())
	}
	held.Close()
}

// clear empties the entry. The mark goes first, so that half of a build is
// never taken for a whole one.
func (e entry) clear() error {
	if err := os.RemoveAll(e.mark()); err != nil {
		return err
	}
	return proc.RemoveTree(string(e))
}
