package group

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// child is the second process of a loopback. Nothing waits for it while it
// runs, since a waiting thread would keep Go's monitor thread awake.
type child struct {
	pid    int
	reaped chan struct{}

	mu   sync.Mutex // a count that was given up may reap while its session closes
	fate string     // once it is reaped
}

func startChild(program string, attr *syscall.ProcAttr) (*child, error) {
	c := &child{reaped: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Pdeathsig is sent when the thread that started a process ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		var err error
		c.pid, err = syscall.ForkExec(program, []string{program}, attr)
		if started <- err; err == nil {
			<-c.reaped
		}
	}()
	return c, <-started
}

// reap waits for the process, which has been told to end, and says how it did.
// One that lingers is killed.
func (c *child) reap() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fate != "" {
		return c.fate
	}
	defer close(c.reaped)
	killed := make(chan struct{})
	killer := time.AfterFunc(2*time.Second, func() {
		_ = unix.Kill(c.pid, unix.SIGKILL)
		close(killed)
	})
	// The process id stays ours until the killer can no longer use it.
	for errors.Is(unix.Waitid(unix.P_PID, c.pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
	}
	lingered := !killer.Stop()
	if lingered {
		<-killed
	}
	var status unix.WaitStatus
	switch _, err := unix.Wait4(c.pid, &status, 0, nil); {
	case err != nil || lingered:
		c.fate = "it closed the connection"
	case status.Signaled():
		c.fate = fmt.Sprintf("signal: %v", status.Signal())
	default:
		c.fate = fmt.Sprintf("exit status %d", status.ExitStatus())
	}
	return c.fate
}
