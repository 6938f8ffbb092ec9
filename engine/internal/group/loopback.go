package group

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wiregauge/wiregauge/engine/internal/native"
)

// childVariable marks a second process that was started anew, whose connection
// to the first is childFD.
const (
	childVariable = "WIREGAUGE_LOOPBACK_PEER"
	childFD       = 3
)

// child is the second process of a loopback.
type child struct {
	process *os.Process
	ended   chan struct{}
	state   *os.ProcessState // once it has ended
}

func loopbackPeer(fd int, c Config) *Peer {
	return &Peer{Timeout: c.Timeout, LocalHost: "127.0.0.1", PeerHost: "127.0.0.1", socket: &socket{fd: fd}}
}

// Loopback gives a second process of this program, to follow. The program must
// call [Inherited] before it does anything else.
func Loopback(c Config) (*Peer, error) {
	fd, second, err := secondProcess()
	if err != nil {
		return nil, fmt.Errorf("starting the second process: %w", err)
	}
	p := loopbackPeer(fd, c)
	p.Leader, p.child = true, second
	if err := p.introduce(""); err != nil {
		p.Close()
		return nil, fmt.Errorf("the second process: %w", err)
	}
	return p, nil
}

func secondProcess() (int, *child, error) {
	if fd, pid, ok := native.TakeTwin(false); ok {
		c, err := watch(func() (*os.Process, error) { return os.FindProcess(pid) })
		return fd, c, err
	}
	program, err := os.Executable()
	if err != nil {
		return 0, nil, err
	}
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return 0, nil, os.NewSyscallError("socketpair", err)
	}
	theirs := os.NewFile(uintptr(fds[1]), "peer")
	defer theirs.Close()
	c, err := watch(func() (*os.Process, error) {
		return os.StartProcess(program, []string{program}, &os.ProcAttr{
			Env: append(os.Environ(), childVariable+"=1"),
			// Whatever a library prints there must not mix with the results.
			Files: []*os.File{os.Stdin, os.Stderr, os.Stderr, childFD: theirs},
			Sys:   &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL},
		})
	})
	if err != nil {
		_ = unix.Close(fds[0])
	}
	return fds[0], c, err
}

// watch starts a process and waits for it, on one thread: Pdeathsig is sent when
// the thread that started a process ends.
func watch(start func() (*os.Process, error)) (*child, error) {
	c := &child{ended: make(chan struct{})}
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(c.ended)
		var err error
		c.process, err = start()
		if started <- err; err == nil {
			c.state, _ = c.process.Wait() // fate does without
		}
	}()
	return c, <-started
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
	if !c.endsWithin(time.Second) || c.state == nil {
		return "it closed the connection"
	}
	return c.state.String()
}

func (c *child) reap() {
	if !c.endsWithin(2 * time.Second) {
		_ = c.process.Kill()
		<-c.ended
	}
}

// Inherited gives the connection to the leader if this process is the second of
// a loopback, and otherwise nil. It waits for as long as the leader lives.
func Inherited() (*Peer, error) {
	fd, _, forked := native.TakeTwin(true)
	if !forked {
		if _, started := os.LookupEnv(childVariable); !started {
			return nil, nil
		}
		fd = childFD
		_ = os.Unsetenv(childVariable)
		unix.CloseOnExec(fd)
		if err := unix.SetNonblock(fd, true); err != nil {
			return nil, err
		}
	}
	p := loopbackPeer(fd, Config{})
	if err := p.screen(""); err != nil {
		return nil, err
	}
	return p, p.welcome()
}
