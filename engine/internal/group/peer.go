// Package group finds the other end of a measurement and carries what the two
// ends say to each other. It moves none of the measured data.
//
// However they met (a child process, a server and its client, two ranks of a
// job), the ends hold a [Peer] each. One is the leader, which decides what is
// run and reports it; the other follows.
package group

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Config is one end's part in a meeting.
type Config struct {
	// Token, if the follower has one, must be the leader's too.
	Token string
	// Timeout is how long a silent peer is waited for.
	Timeout time.Duration
}

// Peer is the connection to the other end.
type Peer struct {
	Leader bool // this end leads
	// SameKernel says that the ends draw on the same CPUs; SameHost, that they
	// also have one name, one network and one set of processes.
	SameKernel, SameHost bool
	// The numeric addresses by which the ends reach each other.
	LocalHost, PeerHost string
	// Key is a secret that the ends share.
	Key [16]byte
	// Timeout bounds each Send and Recv.
	Timeout time.Duration

	identity hello
	socket   *socket
	child    *child // of a loopback's leader

	mu     sync.Mutex // Interrupt may race with Close
	closed bool
}

// hello follows the banner, first from the leader and then in reply.
type hello struct {
	Token        string `json:",omitempty"`
	Kernel, Host string
	Key          []byte `json:",omitempty"` // the follower chooses it
}

// Little is read from a stranger before it has shown the token.
const maxHello = 8 << 10

// identity tells kernels apart by their boot id, and containers on one kernel by
// their name and namespaces.
var identity = sync.OnceValue(func() hello {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	name, _ := os.Hostname()
	network, _ := os.Readlink("/proc/self/ns/net")
	processes, _ := os.Readlink("/proc/self/ns/pid")
	return hello{Kernel: strings.TrimSpace(string(boot)), Host: name + " " + network + " " + processes}
})

// Meet makes a Peer of an established connection, which it takes over.
func Meet(conn net.Conn, leader bool, c Config) (*Peer, error) {
	p, err := newPeer(conn, leader, c)
	if err != nil {
		return nil, err
	}
	if leader {
		err = p.introduce(c.Token)
	} else if err = p.screen(c.Token); err == nil {
		err = p.welcome()
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func newPeer(conn net.Conn, leader bool, c Config) (*Peer, error) {
	p := &Peer{Leader: leader, Timeout: c.Timeout, identity: identity()}
	p.LocalHost, p.PeerHost = hostOf(conn.LocalAddr()), hostOf(conn.RemoteAddr())
	var err error
	if p.socket, err = adopt(conn); err != nil {
		return nil, err
	}
	p.socket.keepAlive(c.Timeout)
	return p, nil
}

func hostOf(a net.Addr) string {
	if tcp, ok := a.(*net.TCPAddr); ok {
		return tcp.AddrPort().Addr().Unmap().String()
	}
	return "127.0.0.1"
}

func (p *Peer) recognise(theirs hello) {
	own := p.identity
	p.SameKernel = own.Kernel == theirs.Kernel && (own.Kernel != "" || own.Host == theirs.Host)
	p.SameHost = p.SameKernel && own.Host == theirs.Host
}

// introduce is the leader's side of the greeting.
func (p *Peer) introduce(token string) error {
	own := p.identity
	own.Token = token
	opening, err := appendValue(banner(), own)
	if err != nil {
		return err
	}
	p.socket.within(p.Timeout)
	if err := p.socket.write(opening); err != nil {
		return p.explain(err)
	}
	var theirs hello
	if err := p.readOpening(&theirs); err != nil {
		return err
	}
	p.recognise(theirs)
	copy(p.Key[:], theirs.Key)
	return nil
}

func (p *Peer) readOpening(theirs *hello) error {
	err := readBanner(p.socket)
	if err == nil {
		err = readValue(p.socket, theirs, maxHello)
	}
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("it did not introduce itself as a wiregauge-engine within %v", p.Timeout)
	case gone(err):
		return errors.New("it closed the connection without introducing itself")
	}
	return err
}

// screen is the follower's side of the greeting, up to the point of agreeing.
func (p *Peer) screen(token string) error {
	p.socket.within(p.Timeout)
	if err := p.socket.write(banner()); err != nil {
		return p.explain(err)
	}
	var theirs hello
	err := p.readOpening(&theirs)
	if errors.Is(err, errStranger) {
		_ = p.socket.write([]byte("This port serves only a wiregauge-engine client.\n"))
	}
	if err != nil {
		return err
	}
	if token != "" && subtle.ConstantTimeCompare([]byte(token), []byte(theirs.Token)) != 1 {
		err := errors.New("the job token is wrong; give both ends the same --token or $WIREGAUGE_JOB_TOKEN")
		p.Fail(err)
		return err
	}
	p.recognise(theirs)
	return nil
}

func (p *Peer) welcome() error {
	_, _ = rand.Read(p.Key[:]) // it never fails
	own := p.identity
	own.Key = p.Key[:]
	return p.Send(own)
}

// FD gives the connection's descriptor, for the timed loops to watch.
func (p *Peer) FD() int { return p.socket.fd }

// Send sends a value that encoding/json can write.
func (p *Peer) Send(v any) error {
	frame, err := appendValue(nil, v)
	if err != nil {
		return err
	}
	p.socket.within(p.Timeout)
	if err := p.socket.write(frame); gone(err) {
		return p.Lost()
	} else if err != nil {
		return p.explain(err)
	}
	return nil
}

// Recv reads the next value into v. Nothing in it is to be trusted.
func (p *Peer) Recv(v any) error {
	p.socket.within(p.Timeout)
	return p.explain(readValue(p.socket, v, maxFrame))
}

// Await is Recv with no time-out, for a follower whose leader may be idle.
func (p *Peer) Await(v any) error {
	p.socket.within(0)
	return p.explain(readValue(p.socket, v, maxFrame))
}

// Exchange sends mine, and reads the peer's value into theirs.
func (p *Peer) Exchange(mine, theirs any) error {
	if p.Leader {
		if err := p.Send(mine); err != nil {
			return err
		}
		return p.Recv(theirs)
	}
	// In turn, or two values larger than the socket's buffers would both block.
	if err := p.Recv(theirs); err != nil {
		return err
	}
	return p.Send(mine)
}

// Barrier returns once the peer has reached its own.
func (p *Peer) Barrier() error {
	if err := p.Send(true); err != nil {
		return err
	}
	return p.Recv(new(bool))
}

// Fail tells the peer why this end gives up, if it still listens.
func (p *Peer) Fail(cause error) {
	p.socket.within(time.Second)
	_ = p.socket.write(appendFrame(nil, failureFrame, []byte(Printable(cause.Error()))))
}

// Lost explains a peer that was seen to go away, in its last words if it left any.
func (p *Peer) Lost() error {
	p.socket.within(time.Second)
	for {
		err := readValue(p.socket, new(any), maxFrame)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return errors.New("the peer closed the data connection")
		}
		if err != nil {
			return p.explain(err)
		}
	}
}

func gone(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, unix.ECONNRESET) || errors.Is(err, unix.EPIPE)
}

func (p *Peer) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.As(err, new(Failure)):
		return fmt.Errorf("the peer gave up: %w", err)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("the peer said nothing for %v; if it is only slow, raise --timeout", p.Timeout)
	case gone(err) && p.child != nil:
		return fmt.Errorf("the peer went away (%s)", p.child.reap())
	case gone(err):
		return errors.New("the peer went away")
	}
	return fmt.Errorf("the connection to the peer failed: %w", err)
}

// Interrupt ends every wait on the peer, at both ends. Any goroutine may call it.
func (p *Peer) Interrupt() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		_ = unix.Shutdown(p.socket.fd, unix.SHUT_RDWR)
	}
}

// Close ends the connection, and a loopback's second process with it.
func (p *Peer) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return
	}
	p.closed = true
	// Unread bytes would turn the close into a reset, which loses our last words.
	_, _ = unix.Read(p.socket.fd, make([]byte, maxHello))
	_ = unix.Close(p.socket.fd)
	if p.child != nil {
		p.child.reap()
	}
}
