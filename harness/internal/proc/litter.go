package proc

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// dyingTime is how long a killed harness may still hold a lock, on a busy machine.
const dyingTime = 2 * time.Second

// Litter is a file or a folder that must not outlast the harness.
type Litter struct {
	Path string
	// Numbered includes the files whose names add a dot and a process id to Path.
	Numbered bool
	// Lock, if set, is the file that a run locks to use Path. Both are removed,
	// unless another run is using them.
	Lock string
}

// RemoveIfKilled has the watchdog remove litter if the harness ends before it
// calls cancel.
func RemoveIfKilled(l Litter) (cancel func()) {
	// The watchdog has another current folder.
	for _, path := range []*string{&l.Path, &l.Lock} {
		if absolute, err := filepath.Abs(*path); err == nil && *path != "" {
			*path = absolute
		}
	}
	return entrust(duty{Litter: l})
}

// RemoveLater gives the function that removes litter. The watchdog does so if the
// harness ends before that is called.
func RemoveLater(l Litter) (remove func()) {
	cancel := RemoveIfKilled(l)
	return func() {
		l.remove()
		cancel()
	}
}

// TempDir makes a private temporary folder, which goes when remove is called
// or the harness is killed.
func TempDir(prefix string) (dir string, remove func(), err error) {
	// The name comes first, so that the folder never exists unknown to the watchdog.
	dir, err = filepath.Abs(filepath.Join(os.TempDir(), prefix+strings.ToLower(rand.Text()[:12])))
	if err != nil {
		return "", nil, err
	}
	cancel := RemoveIfKilled(Litter{Path: dir})
	if err := os.Mkdir(dir, 0o700); err != nil {
		cancel()
		return "", nil, err
	}
	return dir, func() {
		_ = RemoveTree(dir)
		cancel()
	}, nil
}

func (l Litter) remove() {
	if l.Lock != "" {
		lock, err := lockOnceFreed(l.Lock)
		if err != nil {
			return
		}
		defer lock.Close()
	}
	if l.Numbered {
		numbered, _ := filepath.Glob(l.Path + ".[0-9]*")
		for _, path := range numbered {
			os.Remove(path)
		}
	}
	if RemoveTree(l.Path) == nil && l.Lock != "" {
		os.Remove(l.Lock)
	}
}

// lockOnceFreed waits a little for a lock. The kernel may close the watchdog's pipe
// before it frees the locks of the harness that has died.
func lockOnceFreed(path string) (*os.File, error) {
	for deadline := time.Now().Add(dyingTime); ; time.Sleep(10 * time.Millisecond) {
		// It is opened anew, since another run may have replaced the file.
		lock, err := os.OpenFile(path, os.O_RDWR, 0)
		if err != nil {
			return nil, err
		}
		err = unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil {
			return lock, nil
		}
		lock.Close()
		if time.Now().After(deadline) {
			return nil, err
		}
	}
}

// RemoveTree is os.RemoveAll, also for folders that even their owner may not
// write to, which some builds leave.
func RemoveTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			err = os.Chmod(path, 0o755)
		}
		return err
	})
	return os.RemoveAll(dir)
}
