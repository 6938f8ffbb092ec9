package group

import (
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/wiregauge/wiregauge/engine/internal/native"
)

// childVariable marks a second process that was started anew, whose connection
// to the first is childFD.
const (
	childVariable = "WIREGAUGE_LOOPBACK_PEER"
	childFD       = 3
)

func loopbackPeer(fd int, c Config) *Peer {
	return &Peer{
		Timeout: c.Timeout, LocalHost: "127.0.0.1", PeerHost: "127.0.0.1", socket: &socket{fd: fd},
		identity: hello{Kernel: "this one"},
	}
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
		return fd, &child{pid: pid, reaped: make(chan struct{})}, nil
	}
	program, err := os.Executable()
	if err != nil {
		return 0, nil, err
	}
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return 0, nil, os.NewSyscallError("socketpair", err)
	}
	defer unix.Close(fds[1])
	c, err := startChild(program, &syscall.ProcAttr{
		Env: append(os.Environ(), childVariable+"=1"),
		// Whatever a library prints there must not mix with the results.
		Files: []uintptr{0, 2, 2, childFD: uintptr(fds[1])},
		Sys:   &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL},
	})
	if err != nil {
		_ = unix.Close(fds[0])
	}
	return fds[0], c, err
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
