package proc

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// mark is a number that every descendant of one harness's children carries, so
// that they can be found after they have left their group or lost their parent.
// They carry it twice: in their environment, and as their limit on file locks,
// which Linux has long ignored and which survives "env -i".
type mark uint64

var ownMark = newMark()

func newMark() mark { return mark(1<<40 + rand.Uint64N(1<<60)) }

func (m mark) variable() string { return fmt.Sprintf("WIREGAUGE_RUN_%d=1", m) }

// lend marks the children that are started before restore is called.
func (m mark) lend() (restore func()) {
	var own unix.Rlimit
	if unix.Prlimit(0, unix.RLIMIT_LOCKS, nil, &own) != nil {
		return func() {}
	}
	// Under a lower hard limit this fails, and the environment has to do.
	_ = unix.Prlimit(0, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: uint64(m), Max: own.Max}, nil)
	return func() { _ = unix.Prlimit(0, unix.RLIMIT_LOCKS, &own, nil) }
}

// limits reports whether a process has the mark as its limit on file locks.
func (m mark) limits(pid int) bool {
	var limit unix.Rlimit
	return unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) == nil && mark(limit.Cur) == m
}

func (m mark) isOn(pid int) bool {
	if m.limits(pid) {
		return true
	}
	env, _ := os.ReadFile(procPath(pid, "environ"))
	return bytes.Contains(env, []byte(m.variable()))
}

// anySession is no session's id. Zero would not do: in a container, that is the
// id of a session whose leader is outside.
const anySession = -1

// bearers lists the live processes of a session that carry the mark.
func (m mark) bearers(session int) []int {
	return slices.DeleteFunc(processes(), func(pid int) bool {
		own, _ := unix.Getsid(pid)
		if pid == os.Getpid() || session != anySession && own != session {
			return true
		}
		return !m.isOn(pid) || isZombie(pid)
	})
}

// isZombie is true for a process that has ended, and only waits to be reaped.
func isZombie(pid int) bool {
	status, _ := os.ReadFile(procPath(pid, "status"))
	return bytes.Contains(status, []byte("\nState:\tZ")) && bytes.Contains(status, []byte("\nThreads:\t1\n"))
}

// killAll looks again after each kill, since a process may have forked just then.
func (m mark) killAll(session int) {
	killed := make(map[int]bool)
	for found, deadline := true, time.Now().Add(grace); found && time.Now().Before(deadline); {
		found = false
		for _, pid := range m.bearers(session) {
			if !killed[pid] {
				_ = unix.Kill(pid, unix.SIGKILL)
				killed[pid], found = true, true
			}
		}
	}
}

// tidyTime is how long a process has to remove its own lock files and
// temporary files. A lock that git left would block every later push.
const tidyTime = 300 * time.Millisecond

// endAll is killAll after SIGTERM.
func (m mark) endAll(session int) {
	pids := m.bearers(session)
	if len(pids) == 0 {
		return
	}
	for _, pid := range pids {
		_ = unix.Kill(pid, unix.SIGTERM)
	}
	for deadline := time.Now().Add(tidyTime); len(m.bearers(session)) > 0 && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	m.killAll(session)
}
