package proc

import (
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Role says what a child is for, which decides how long its descendants may live.
type Role int

const (
	// Benchmark leaves whatever has left its process group to the next Sweep.
	Benchmark Role = iota
	// Build takes all its descendants with it, daemons too.
	Build
	// Git stays in the harness's process group, where ssh may ask the terminal
	// for a passphrase. If it ends by itself, what it started may stay, as a
	// credential daemon does. Otherwise only what has made a session of its own
	// may stay, as an ssh master does, which other jobs may be using.
	Git
	// Query is a program that starts no other and leaves no file. The kernel ends
	// it with the harness, so it needs no watchdog.
	Query
)

// hasBenchmarked spares a command that launched no benchmark the search of all processes.
var hasBenchmarked atomic.Bool

// family is a child with its descendants.
type family struct {
	role    Role
	mark    mark
	session int    // only the processes in this session belong to it
	forget  func() // tells the watchdog that the family is no longer its concern
}

// prepare sets a command up for its role.
func (r Role) prepare(cmd *exec.Cmd) family {
	f := family{role: r, mark: ownMark, session: anySession, forget: func() {}}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: r != Git, Pdeathsig: syscall.SIGKILL}
	cmd.WaitDelay = time.Second // a busy machine must not cut its output short
	if r == Git {
		f.session, _ = unix.Getsid(0)
	}
	switch r {
	case Benchmark:
		hasBenchmarked.Store(true)
		cmd.WaitDelay = 200 * time.Millisecond // for a pipe held by a process that left the group
	case Build, Git:
		// With a mark of its own, it ends apart from the others.
		f.mark = newMark()
		f.forget = entrust(duty{Mark: f.mark, Session: f.session})
		cmd.SysProcAttr.Pdeathsig = syscall.SIGTERM
	case Query:
		f.mark = newMark() // so that no Sweep ends it
	}
	cmd.Env = append(cmd.Env, f.mark.variable())
	return f
}

// terminate asks the child, and its group if it has one, to end.
func (f family) terminate(child int) {
	if f.role != Git {
		child = -child
	}
	_ = unix.Kill(child, unix.SIGTERM)
}

// finish ends what may not outlive the child, which has exited.
func (f family) finish(stopped bool) {
	if f.role == Build || f.role == Git && stopped {
		f.mark.endAll(f.session)
	}
	f.forget()
}
