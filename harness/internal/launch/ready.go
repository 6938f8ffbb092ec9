package launch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// unseenWait is how long a server that was given no port has to open a socket
// before it is taken to wait in some way that cannot be seen, such as RDMA CM.
const unseenWait = time.Second

// ErrExited is what WaitReady gives for a server that failed before it was ready.
var ErrExited = errors.New("ended before it was ready")

// FreePort gives a TCP port that nothing listens on.
func FreePort() (int, error) {
	l, err := net.ListenTCP("tcp", nil)
	if err != nil {
		return 0, fmt.Errorf("finding a free port: %w", err)
	}
	defer l.Close()
	return int(l.Addr().(*net.TCPAddr).AddrPort().Port()), nil
}

// WaitReady returns once a server listens on port or, if port is 0, on
// anything. It reads the kernel's tables and never connects, because most
// benchmark servers serve one connection and exit.
func (p *Process) WaitReady(ctx context.Context, port int) error {
	began := time.Now()
	exited := p.done
	for pause := time.Millisecond; ; pause = min(2*pause, 20*time.Millisecond) {
		if p.listens(port) || port == 0 && time.Since(began) > unseenWait {
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-exited:
			if p.outcome.Err != nil {
				return ErrExited
			}
			exited = nil // it may have made itself a daemon
		case <-time.After(pause):
		}
	}
}

func (p *Process) listens(port int) bool {
	var own map[string]bool
	if port == 0 {
		own = p.sockets()
	}
	for _, table := range []string{"tcp", "tcp6", "udp", "udp6"} {
		text, _ := os.ReadFile("/proc/net/" + table)
		for line := range strings.Lines(string(text)) {
			// The columns are: slot, local address, remote address, state, ..., inode.
			f := strings.Fields(line)
			if len(f) < 10 || f[3] != waitingState[table[:3]] {
				continue
			}
			_, hex, _ := strings.Cut(f[1], ":")
			if bound, err := strconv.ParseInt(hex, 16, 32); err == nil && int(bound) == port || own[f[9]] {
				return true
			}
		}
	}
	return false
}

// waitingState is TCP's LISTEN, and the state of a bound UDP socket.
var waitingState = map[string]string{"tcp": "0A", "udp": "07"}

// sockets gives the inodes of the sockets that the child's group holds.
func (p *Process) sockets() map[string]bool {
	inodes := make(map[string]bool)
	for _, pid := range p.members() {
		files, _ := filepath.Glob(procPath(pid, "fd/*"))
		for _, file := range files {
			target, _ := os.Readlink(file)
			if inode, ok := strings.CutPrefix(target, "socket:["); ok {
				inodes[strings.TrimSuffix(inode, "]")] = true
			}
		}
	}
	return inodes
}
