package group

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// socket is a stream outside Go's poller. The measuring thread waits on it
// itself, in Go or in C, so no other thread wakes up when the peer speaks.
type socket struct {
	fd       int
	deadline time.Time // zero waits for ever
}

// adopt takes over a connection's socket, and closes the connection.
func adopt(conn net.Conn) (*socket, error) {
	defer conn.Close()
	sc, ok := conn.(syscall.Conn)
	if !ok {
		return nil, errors.New("the connection is not a socket")
	}
	raw, err := sc.SyscallConn()
	if err != nil {
		return nil, err
	}
	s := new(socket)
	var dupErr error
	if err := raw.Control(func(fd uintptr) { s.fd, dupErr = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) }); err != nil {
		return nil, err
	}
	return s, os.NewSyscallError("dup", dupErr)
}

// keepAlive makes the kernel notice within seconds that the peer's host is
// gone. It fails harmlessly on a socket that is not TCP.
func (s *socket) keepAlive(timeout time.Duration) {
	_ = unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_KEEPALIVE, 1)
	for option, value := range map[int]int{
		unix.TCP_NODELAY:      1,
		unix.TCP_KEEPIDLE:     2,
		unix.TCP_KEEPINTVL:    1,
		unix.TCP_USER_TIMEOUT: int(timeout.Milliseconds()),
	} {
		_ = unix.SetsockoptInt(s.fd, unix.IPPROTO_TCP, option, value)
	}
}

func (s *socket) within(d time.Duration) {
	s.deadline = time.Time{}
	if d > 0 {
		s.deadline = time.Now().Add(d)
	}
}

func (s *socket) wait(events int16) error {
	var limit *unix.Timespec
	if !s.deadline.IsZero() {
		left := unix.NsecToTimespec(max(int64(time.Until(s.deadline)), 0))
		limit = &left
	}
	n, err := unix.Ppoll([]unix.PollFd{{Fd: int32(s.fd), Events: events}}, limit, nil)
	switch {
	case errors.Is(err, unix.EINTR):
		return nil
	case err == nil && n == 0:
		return os.ErrDeadlineExceeded
	}
	return err
}

func (s *socket) Read(p []byte) (int, error) {
	for {
		n, err := unix.Read(s.fd, p)
		switch {
		case err == nil && n == 0 && len(p) > 0:
			return 0, io.EOF
		case err == nil:
			return n, nil
		case errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR):
			err = s.wait(unix.POLLIN)
		}
		if err != nil {
			return 0, err
		}
	}
}

func (s *socket) write(p []byte) error {
	for len(p) > 0 {
		n, err := unix.SendmsgN(s.fd, p, nil, nil, unix.MSG_NOSIGNAL)
		if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) {
			n, err = 0, s.wait(unix.POLLOUT)
		}
		if err != nil {
			return err
		}
		p = p[n:]
	}
	return nil
}
