package kept

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// drainEvery keeps the kernel's queue of events from filling, and hardly disturbs a launch.
const drainEvery = 50 * time.Millisecond

// Opened is what was opened in a tree, by its paths within it, in order.
type Opened struct{ Files, Folders []string }

// Watch gives what any process on this machine opens in the tree while work runs. It
// asks the kernel, so it sees libraries, plug-ins, settings and data alike, however
// the program was started.
func (t *Tree) Watch(work func()) (Opened, error) {
	w, err := t.newWatcher()
	if err != nil {
		work()
		return Opened{}, fmt.Errorf("%s cannot be watched (%w); raise fs.inotify.max_user_watches and max_user_instances with sysctl", t.prefix, err)
	}
	defer unix.Close(w.fd)
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	for working := true; working; w.drain() {
		select {
		case <-done:
			working = false
		case <-time.After(drainEvery):
		}
	}
	if w.lost {
		return Opened{}, fmt.Errorf("files under %s were opened too fast to follow; raise fs.inotify.max_queued_events with sysctl", t.prefix)
	}
	return Opened{slices.Sorted(maps.Keys(w.files)), slices.Sorted(maps.Keys(w.folders))}, nil
}

// watcher is an instance of inotify.
type watcher struct {
	fd             int
	paths          map[int][]string // by watch; links may give one folder several
	files, folders map[string]bool
	lost           bool
	buffer         [16 << 10]byte
}

func (t *Tree) newWatcher() (*watcher, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, err
	}
	w := &watcher{fd: fd, paths: make(map[int][]string), files: make(map[string]bool), folders: make(map[string]bool)}
	for _, e := range t.entries {
		if !e.Mode.IsDir() && !slices.ContainsFunc(t.roots, func(root entry) bool { return root.Path == e.Path }) {
			continue
		}
		switch watch, err := unix.InotifyAddWatch(fd, e.source, unix.IN_OPEN); {
		case err == nil:
			w.paths[watch] = append(w.paths[watch], e.Path)
		case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission):
			unix.Close(fd)
			return nil, err
		}
	}
	return w, nil
}

func (w *watcher) drain() {
	for {
		n, err := unix.Read(w.fd, w.buffer[:])
		if err != nil {
			return
		}
		for events := w.buffer[:n]; len(events) > 0; {
			var event unix.InotifyEvent
			header, _ := binary.Decode(events, binary.NativeEndian, &event)
			end := header + int(event.Len)
			w.note(event, unix.ByteSliceToString(events[header:end]))
			events = events[end:]
		}
	}
}

func (w *watcher) note(event unix.InotifyEvent, name string) {
	w.lost = w.lost || event.Mask&unix.IN_Q_OVERFLOW != 0
	if event.Mask&unix.IN_OPEN == 0 || neverKept(name) {
		return
	}
	opened := w.files
	if event.Mask&unix.IN_ISDIR != 0 {
		opened = w.folders
	}
	for _, path := range w.paths[int(event.Wd)] {
		opened[filepath.Join(path, name)] = true
	}
}
