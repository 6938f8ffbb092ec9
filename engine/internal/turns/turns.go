// Package turns lets two launches on one host measure in alternation. A
// machine's speed drifts from one millisecond to the next, so two builds are
// compared far more sharply in short alternate slices than one after the other.
//
// Both launches pass through the same numbered steps, and each tells the other
// which step it has reached. One that skips steps, ends or crashes only lets the
// other go ahead, so nothing that goes wrong here can fail a launch.
package turns

import (
	"encoding/binary"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Partner is the other launch. A nil Partner is never waited for.
type Partner struct {
	fd       int // negative once it has gone
	first    bool
	patience time.Duration
	reached  uint64 // the step that it last said it was ready for
}

// Meet finds the launch that was given the same name, and gives nil if none
// comes in time. Of the two, one must be first and the other not. A
// partner that is later silent for longer than patience is left behind.
func Meet(name string, first bool, within, patience time.Duration) *Partner {
	address := &unix.SockaddrUnix{Name: "@wiregauge-turns-" + name}
	for deadline := time.Now().Add(within); time.Now().Before(deadline); time.Sleep(100 * time.Microsecond) {
		fd, err := connect(address, time.Until(deadline))
		if err == nil {
			return &Partner{fd: fd, first: first, patience: patience}
		}
		// The other has the name, and has not begun to listen.
		if !errors.Is(err, unix.ECONNREFUSED) {
			break
		}
	}
	return nil
}

// connect listens if this launch is the earlier of the two, and otherwise dials.
// The socket stays outside Go's poller, which would wake another thread.
func connect(address unix.Sockaddr, patience time.Duration) (int, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	if err = unix.Bind(fd, address); err == nil {
		listener := fd
		defer unix.Close(listener)
		if unix.Listen(listener, 1) != nil || !readable(listener, patience) {
			return 0, os.ErrDeadlineExceeded
		}
		if fd, _, err = unix.Accept4(listener, unix.SOCK_CLOEXEC); err != nil {
			return 0, err
		}
	} else {
		err = unix.Connect(fd, address)
	}
	if err == nil && !ownUser(fd) {
		err = os.ErrPermission
	}
	if err != nil {
		_ = unix.Close(fd)
	}
	return fd, err
}

// ownUser is needed because any user may connect to a socket with no file.
func ownUser(fd int) bool {
	peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	return err == nil && int(peer.Uid) == os.Geteuid()
}

func readable(fd int, patience time.Duration) bool {
	for deadline := time.Now().Add(patience); ; {
		left := unix.NsecToTimespec(max(int64(time.Until(deadline)), 0))
		n, err := unix.Ppoll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, &left, nil)
		if !errors.Is(err, unix.EINTR) {
			return n > 0
		}
	}
}

// Take returns when this launch may do a step with the CPUs to itself, which it
// keeps until its next call. Steps count upwards from 1.
func (p *Partner) Take(step uint64) {
	if p != nil && !p.first {
		p.await(step, step+1)
	} else {
		p.Share(step)
	}
}

// Share returns when both launches may do a step that is not timed, together.
func (p *Partner) Share(step uint64) {
	if p != nil {
		p.await(step, step)
	}
}

// await says that this launch is ready for own, and waits until the partner is
// ready for theirs.
func (p *Partner) await(own, theirs uint64) {
	if p.fd < 0 {
		return
	}
	word := binary.BigEndian.AppendUint64(nil, own)
	alive := unix.Send(p.fd, word, unix.MSG_NOSIGNAL|unix.MSG_DONTWAIT) == nil
	for alive && p.reached < theirs {
		if alive = readable(p.fd, p.patience); alive {
			n, _ := unix.Read(p.fd, word)
			alive, p.reached = n == len(word), binary.BigEndian.Uint64(word)
		}
	}
	if !alive {
		p.Close()
	}
}

// Close lets the partner go on alone.
func (p *Partner) Close() {
	if p != nil && p.fd >= 0 {
		_ = unix.Close(p.fd)
		p.fd = -1
	}
}
