package group

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// childVariable marks the second process of a loopback, whose connection to the
// first is childFD.
const (
	childVariable = "WIREGAUGE_LOOPBACK_PEER"
	childFD       = 3
)

// child is the second process of a loopback.
type child struct {
	cmd   *exec.Cmd
	ended chan struct{}
}

// Loopback starts this program again, to follow. The program must call
// [Inherited] before it does anything else.
func Loopback(ipv6 bool, c Config) (*Peer, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	host := "127.0.0.1"
	if ipv6 {
		host = "::1"
	}
	p := &Peer{Leader: true, Timeout: c.Timeout, LocalHost: host, PeerHost: host, socket: &socket{fd: fds[0]}}
	if p.child, err = startChild(fds[1], host); err == nil {
		err = p.introduce("")
	}
	if err != nil {
		p.Close()
		return nil, fmt.Errorf("starting the second process: %w", err)
	}
	return p, nil
}

func startChild(fd int, host string) (*child, error) {
	connection := os.NewFile(uintptr(fd), "peer")
	defer connection.Close()
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	c := &child{ended: make(chan struct{}), cmd: &exec.Cmd{
		Path: program,
		Args: []string{program},
		Env:  append(os.Environ(), childVariable+"="+host, "GOMAXPROCS=1"),
		// Whatever a library prints there must not mix with the results.
		Stdout:      os.Stderr,
		Stderr:      os.Stderr,
		ExtraFiles:  []*os.File{connection},
		SysProcAttr: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL},
	}}
	started := make(chan error)
	go func() {
		// Pdeathsig is sent when the thread that started the child ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := c.cmd.Start()
		started <- err
		if err == nil {
			_ = c.cmd.Wait() // fate reports it
			close(c.ended)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return c, nil
}

func (c *child) endsWithin(d time.Duration) bool {
	select {
	case <-c.ended:
		return true
	case <-time.After(d):
		return false
	}
}

func (c *child) fate() string {
	if !c.endsWithin(time.Second) {
		return "it closed the connection"
	}
	return c.cmd.ProcessState.String()
}

func (c *child) reap() {
	if !c.endsWithin(2 * time.Second) {
		_ = c.cmd.Process.Kill()
		<-c.ended
	}
}

// Inherited gives the connection to the leader if this process is the second of
// a loopback, and otherwise nil.
func Inherited(c Config) (*Peer, error) {
	host, ok := os.LookupEnv(childVariable)
	if !ok {
		return nil, nil
	}
	_ = os.Unsetenv(childVariable)
	unix.CloseOnExec(childFD)
	if err := unix.SetNonblock(childFD, true); err != nil {
		return nil, fmt.Errorf("$%s is set, but there is no connection to inherit: %w", childVariable, err)
	}
	p := &Peer{Timeout: c.Timeout, LocalHost: host, PeerHost: host, socket: &socket{fd: childFD}}
	if err := p.screen(""); err != nil {
		return nil, err
	}
	return p, p.welcome()
}
