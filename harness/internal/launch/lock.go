package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// LockCPUs takes the host-wide lock of each CPU, so that two runs never measure
// on top of each other. It calls waiting once if it has to wait. The kernel
// drops the locks if the harness dies.
func LockCPUs(ctx context.Context, cpus []int, waiting func(cpu int)) (unlock func(), err error) {
	var held []*os.File
	unlock = func() {
		for _, f := range held {
			f.Close()
		}
	}
	// Everyone takes them in the same order, so that no two runs deadlock.
	for _, cpu := range slices.Compact(slices.Sorted(slices.Values(cpus))) {
		f, err := openLock(cpu)
		if err != nil {
			unlock()
			return nil, fmt.Errorf("cannot lock CPU %d: %w; set WIREGAUGE_LOCK_DIR to a folder that every build on this host can write", cpu, err)
		}
		held = append(held, f)
		err = acquire(ctx, f, func() {
			if waiting != nil {
				waiting(cpu)
				waiting = nil
			}
		})
		if err != nil {
			unlock()
			return nil, err
		}
	}
	return unlock, nil
}

func acquire(ctx context.Context, f *os.File, waiting func()) error {
	for {
		err := unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if !errors.Is(err, unix.EWOULDBLOCK) {
			return err
		}
		waiting()
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(250 * time.Millisecond):
		}
	}
}

// openLock opens a file that builds of any user can lock. It ignores $TMPDIR,
// which Jenkins may set for each workspace.
func openLock(cpu int) (*os.File, error) {
	path := filepath.Join(cmp.Or(os.Getenv("WIREGAUGE_LOCK_DIR"), "/tmp"), fmt.Sprintf("wiregauge-cpu%d.lock", cpu))
	f, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE|os.O_EXCL, 0o444)
	if errors.Is(err, fs.ErrExist) {
		// In a sticky folder, O_CREAT is refused on another user's file.
		return os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	}
	if err == nil {
		_ = f.Chmod(0o444) // whatever the umask
	}
	return f, err
}
