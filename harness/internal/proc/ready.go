package proc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// unseenWait is how long a server that was given no port has to open a socket
// before it is taken to wait in some way that cannot be seen, such as RDMA CM.
const unseenWait = time.Second

// ErrExited is what WaitReady gives for a server that failed before it was ready.
var ErrExited = errors.New("ended before it was ready")

// ports holds those given to servers that may not have opened them yet.
var ports sync.Map

// TakePort gives a TCP port that nothing listens on, and that it has given to
// nobody else: the first such from first upwards, or with 0 any.
func TakePort(first int) (port int, release func(), err error) {
	for try := 0; try < 1000 && first+try <= math.MaxUint16; try++ {
		address := new(net.TCPAddr)
		if first > 0 {
			address.Port = first + try
		}
		var l *net.TCPListener
		if l, err = net.ListenTCP("tcp", address); err != nil {
			continue
		}
		port = int(l.Addr().(*net.TCPAddr).AddrPort().Port())
		l.Close()
		if _, taken := ports.LoadOrStore(port, true); !taken {
			return port, func() { ports.Delete(port) }, nil
		}
	}
	return 0, nil, fmt.Errorf("no free port from %d: %w", first, cmp.Or(err, error(syscall.EADDRINUSE)))
}

// WaitReady returns once a server listens on port or, if port is 0, on
// anything. It reads the kernel's tables and never connects, because most
// benchmark servers serve one connection and exit.
func (p *Process) WaitReady(ctx context.Context, port int) error {
	began := time.Now()
	exited := p.done
	for {
		// A quick server is seen at once, and a slow one costs little CPU.
		pause := min(time.Since(began)/32, 50*time.Millisecond)
		if p.listens(port) || port == 0 && time.Since(began) > unseenWait {
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-exited:
			if p.exit.Failure != nil {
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
	// The tables are slow to read, because the kernel visits every bucket of its hash.
	if port == 0 && len(own) == 0 {
		return false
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
