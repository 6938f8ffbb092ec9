package proc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wiregauge/wiregauge/baselines/mounts"
)

// LockDirVariable names the folder of the CPUs' lock files.
const LockDirVariable = "WIREGAUGE_LOCK_DIR"

// Claim is a run's request for some CPUs of a host.
type Claim struct {
	CPUs []int `json:"cpus"`
	// Run tells one run from another. A run never waits for itself, although it
	// may reach one machine under two names, or two that share their lock files.
	Run int32 `json:"run"`
	// Dir is used where this host sets no folder itself, and has this one.
	Dir string `json:"dir,omitempty"`
}

var thisRun = rand.Int32()

// NewClaim gives this run's claim on some CPUs.
func NewClaim(cpus []int) Claim {
	return Claim{CPUs: cpus, Run: thisRun, Dir: os.Getenv(LockDirVariable)}
}

// Lock takes the host-wide lock of each CPU, so that two runs never measure on
// top of each other. It calls waiting once if it has to wait. The kernel drops
// the locks if the process dies.
func (c Claim) Lock(ctx context.Context, waiting func(cpu int)) (unlock func(), err error) {
	if _, err := os.Stat(c.Dir); err != nil {
		c.Dir = "/tmp" // not $TMPDIR, which Jenkins may set for each workspace
	}
	var held []*os.File
	unlock = func() {
		for _, f := range held {
			f.Close()
		}
	}
	// Everyone takes them in the same order, so that no two runs deadlock.
	for _, cpu := range slices.Compact(slices.Sorted(slices.Values(c.CPUs))) {
		f, err := openLock(lockPath(cmp.Or(os.Getenv(LockDirVariable), c.Dir), cpu))
		if err == nil {
			held = append(held, f)
			err = c.acquire(ctx, f, func() {
				if waiting != nil {
					waiting(cpu)
					waiting = nil
				}
			})
		}
		if err != nil {
			unlock()
			return nil, cmp.Or(context.Cause(ctx),
				fmt.Errorf("cannot lock CPU %d: %w; set %s to a local folder that every build on this host can write", cpu, err, LockDirVariable))
		}
	}
	return unlock, nil
}

// try locks a file, or gives EWOULDBLOCK. The holder also locks one byte of it, at an
// offset that names its run, which is how a run knows its own lock.
func (c Claim) try(fd uintptr) error {
	err := unix.Flock(int(fd), unix.LOCK_EX|unix.LOCK_NB)
	signature := unix.Flock_t{Type: unix.F_RDLCK, Start: int64(c.Run), Len: 1}
	if err == nil {
		_ = unix.FcntlFlock(fd, unix.F_OFD_SETLK, &signature)
	}
	if !errors.Is(err, unix.EWOULDBLOCK) {
		return err
	}
	signature.Type = unix.F_WRLCK
	if unix.FcntlFlock(fd, unix.F_OFD_GETLK, &signature) == nil && signature.Type == unix.F_RDLCK {
		return nil
	}
	return err
}

// acquire waits for the lock on f.
func (c Claim) acquire(ctx context.Context, f *os.File, waiting func()) error {
	for {
		fd := f.Fd() // a request that is given up outlives f
		err := mounts.AwaitAnswer(ctx, func() error { return c.try(fd) })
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

// lockPath names a CPU's lock file. A folder on NFS is shared with other hosts,
// whose CPUs are their own.
func lockPath(dir string, cpu int) string {
	name := fmt.Sprintf("wiregauge-cpu%d.lock", cpu)
	if mount := new(unix.Statfs_t); unix.Statfs(dir, mount) == nil && mount.Type == unix.NFS_SUPER_MAGIC {
		host, _ := os.Hostname()
		name = fmt.Sprintf("wiregauge-%s-cpu%d.lock", host, cpu)
	}
	return filepath.Join(dir, name)
}

// openLock opens a file that builds of any user can lock. NFS locks only a file
// that is open for writing; elsewhere reading is enough.
func openLock(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil {
		_ = f.Chmod(0o666) // whatever the umask
	}
	if !errors.Is(err, fs.ErrExist) {
		return f, err
	}
	// In a sticky folder, O_CREAT is refused on another user's file.
	if f, err = os.OpenFile(path, os.O_RDWR|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0); err == nil {
		return f, nil
	}
	return os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
}
