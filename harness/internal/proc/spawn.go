package proc

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// spawner runs functions on one thread that never ends. A child inherits its
// affinity from the thread that forks it, and gets its parent-death signal
// when that thread, not the process, ends.
var spawner = sync.OnceValue(func() chan<- func() {
	work := make(chan func())
	go func() {
		runtime.LockOSThread()
		for f := range work {
			f()
		}
	}()
	return work
})

// onSpawner runs f on that thread, and waits for it.
func onSpawner(f func()) {
	done := make(chan struct{})
	spawner() <- func() {
		defer close(done)
		f()
	}
	<-done
}

// spawn starts cmd with its family's mark, and gives the moment just before it did.
func spawn(cmd *exec.Cmd, cpus []int, f family) (began time.Time, err error) {
	onSpawner(func() {
		if f.role != Query {
			startWatchdog()
		}
		defer f.mark.lend()()
		began = time.Now()
		if err = startOn(cmd, cpus); err == nil {
			awaited.Store(cmd.Process.Pid, nil)
		}
	})
	return began, err
}

func startOn(cmd *exec.Cmd, cpus []int) error {
	if len(cpus) == 0 {
		return cmd.Start()
	}
	var own, mask unix.CPUSet
	for _, cpu := range cpus {
		mask.Set(cpu)
	}
	if err := errors.Join(unix.SchedGetaffinity(0, &own), unix.SchedSetaffinity(0, &mask)); err != nil {
		return fmt.Errorf("pinning to CPUs %v: %s", cpus, err.Error())
	}
	defer func() { _ = unix.SchedSetaffinity(0, &own) }()
	return cmd.Start()
}

func processes() []int {
	entries, _ := os.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// members lists the processes in the child's group.
func (p *Process) members() []int { return slices.DeleteFunc(processes(), p.isOutside) }

func (p *Process) isOutside(pid int) bool {
	group, err := unix.Getpgid(pid)
	return err != nil || group != p.pid
}

// Tree lists the child, the adopted orphans in its group, and their descendants.
// It does not search all processes, so it is quick enough to use while measuring.
func (p *Process) Tree() []int {
	pids := slices.DeleteFunc(children(os.Getpid()), p.isOutside)
	for i := 0; i < len(pids); i++ {
		pids = append(pids, children(pids[i])...)
	}
	return pids
}

func children(parent int) (pids []int) {
	lists, _ := filepath.Glob(procPath(parent, "task/*/children"))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(text)) {
			pid, _ := strconv.Atoi(child)
			pids = append(pids, pid)
		}
	}
	return pids
}

func procPath(pid int, name string) string {
	return filepath.Join("/proc", strconv.Itoa(pid), name)
}
