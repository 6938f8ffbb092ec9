// Package perf measures communication between two processes: a test's
// parameters go in, and records come out.
//
// A [Session] is the leading end. [Loopback] makes one with a second process on
// this host, and [Dial] with a process that called [Serve]. The timed loops are
// C, on a locked thread that is pinned where CPUs are given.
//
// The method differs from ucx_perftest's on purpose, and so may the figures:
//
//   - Puts, adds and the built-in queues rotate over up to 128 pages, and not one
//     buffer, because one address's place in the cache would bias a whole launch.
//   - Percentiles are of all iterations, and not of the last 2,048. The median is
//     of spans of about 4 us, since one operation lasts only a few ticks.
//   - A stream reads the clock once a batch, since a read costs more than a small
//     put. Its tail is therefore that of the batches.
//   - The shm and cma drivers wait by polling a cache line, and the built-in drivers
//     copy each active message to the receiver's buffer.
//   - Messages are counted where the target can see them, and one more is checked
//     byte by byte after the timed part. Test.Verify stops the clock after at most
//     128 to check them all, so its buffers are cold and its pipeline is short.
//
// Loopback's second process is the calling program, started again. It turns
// into the peer while this package is initialised, and never reaches main.
package perf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"time"

	"github.com/wiregauge/wiregauge/engine/internal/group"
	"github.com/wiregauge/wiregauge/engine/internal/native"
	"github.com/wiregauge/wiregauge/engine/internal/rails"
	"github.com/wiregauge/wiregauge/engine/internal/turns"
	"github.com/wiregauge/wiregauge/engine/record"
)

// Options are what each end decides for itself.
type Options struct {
	// CPUs are for this end's threads, in turn. Two ends on one host that have
	// the same list share it out: the leader takes the first, the follower the
	// second, and so on. With none, Loopback picks two and the others pin nothing.
	CPUs []int
	// Prefix is the build whose libraries are loaded; "" is the
	// system's. A process can load only one.
	Prefix string
	// Device and Rails replace the test's at a following end. Loopback picks CPUs
	// near Device.
	Device string
	Rails  []string
	// DriverOptions likewise replace those of [Test.Options] that describe the host.
	DriverOptions map[string]string

	// Token, if a following end has one, must be the leader's too.
	Token string
	// IPv6 restricts Dial, and Loopback's tcp driver, to IPv6.
	IPv6 bool
	// ConnectTimeout is how long Dial waits for its server to appear: 5 s.
	ConnectTimeout time.Duration
	// Timeout is how long a peer may be silent before it counts as dead: [DefaultTimeout].
	Timeout time.Duration

	// Turns names a meeting with another session on the same CPUs, such as one of
	// another build. Given the same tests in the same order, the two then measure
	// in alternation, and so in the same state of the machine. Exactly one of them
	// has FirstTurn.
	Turns     string `json:"-"`
	FirstTurn bool   `json:"-"`

	// Progress, at the leading end, hears of a test about once a second, and at
	// its end. Log hears of what deserves a warning. Either may be nil.
	Progress func(Progress) `json:"-"`
	Log      func(string)   `json:"-"`

	// Crowded says that the ranks of an MPI job outnumber their CPUs, and are to run all the same.
	Crowded bool `json:"-"`
	// Stuck, at the leader of an MPI job, hears that a call into MPI has not returned in
	// time. Nothing can take such a call back, so it must end the process.
	Stuck func(error) `json:"-"`

	looped bool // the two ends are those of a Loopback
}

// DefaultTimeout is that of [Options].
const DefaultTimeout = 10 * time.Second

func (o *Options) group() group.Config {
	return group.Config{Token: o.Token, Timeout: cmp.Or(o.Timeout, DefaultTimeout)}
}

func (o *Options) log(format string, args ...any) {
	if o.Log != nil {
		o.Log(fmt.Sprintf(format, args...))
	}
}

func (o *Options) check() error {
	if len(o.Prefix) > native.MaxPath {
		return refusef("the prefix has more than %d bytes", native.MaxPath)
	}
	return cmp.Or(asRefusal(rails.Check(o.Rails, "")), checkCPUs(o.CPUs))
}

// end is what the leader and the follower have in common. They run the same
// code, in step.
type end struct {
	Options
	peer *group.Peer
	seat seat
	// ranks are the rest of an MPI job, at its leader. They take part only in collectives.
	ranks    []*group.Peer
	watchdog *watchdog

	partner *turns.Partner // of a leader that takes turns
	runs    uint64         // the tests begun so far
	kept    *kept
}

// Session runs tests with one peer, one at a time.
type Session struct {
	end
	broken error
}

// ErrBroken is the kind of error after which a session can only be closed.
var ErrBroken = errors.New("the session is broken")

type brokenError struct{ error }

func (e brokenError) Unwrap() []error { return []error{e.error, ErrBroken} }

// Loopback starts a session with a second process on this host.
func Loopback(o Options) (*Session, error) {
	var err error
	if o.CPUs, err = LoopbackCPUs(o); err != nil {
		return nil, err
	}
	peer, err := group.Loopback(o.group())
	if err != nil {
		return nil, err
	}
	o.Device, o.DriverOptions = "", nil // both ends use each test's
	if err := peer.Send(o); err != nil {
		peer.Close()
		return nil, err
	}
	o.loopback(peer)
	return lead(peer, o)
}

// LoopbackCPUs checks the options, and gives the CPUs that the ends on this host take in turn.
func LoopbackCPUs(o Options) ([]int, error) {
	if err := o.check(); err != nil || len(o.CPUs) > 0 {
		return o.CPUs, err
	}
	return pickCPUs(o.Device), nil
}

// init turns a loopback's second process into the peer. It prints no error: the
// leader reports whatever goes wrong.
func init() {
	peer, err := group.Inherited()
	if peer == nil && err == nil {
		return
	}
	Dedicate()
	var o Options
	if err != nil || peer.Recv(&o) != nil {
		os.Exit(1)
	}
	o.loopback(peer)
	if follow(context.Background(), peer, o) != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

func (o *Options) loopback(peer *group.Peer) {
	o.looped = true
	peer.Timeout = o.group().Timeout
	if o.IPv6 {
		peer.LocalHost, peer.PeerHost = "::1", "::1"
	}
}

// Dedicate is for a program that does nothing but measure. It limits Go to one
// processor: with one to spare, Go's monitor thread goes on waking, many times a
// millisecond, on the CPUs that are being timed. It also lets a sliced test put
// that thread to rest, for which it takes the signal SIGRTMIN+11. Call it first.
func Dedicate() {
	runtime.GOMAXPROCS(1)
	noteRuntimeThreads()
}

// Dial starts a session with the server at host:port.
func Dial(ctx context.Context, address string, o Options) (*Session, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	network := "tcp"
	if o.IPv6 {
		network = "tcp6"
	}
	peer, err := group.Dial(ctx, network, address, cmp.Or(o.ConnectTimeout, 5*time.Second), o.group())
	if err != nil {
		return nil, err
	}
	return lead(peer, o)
}

// Serve follows one client until it closes its session, and closes the listener.
// Other connections are turned away, and reported to Options.Log.
func Serve(ctx context.Context, l net.Listener, o Options) error {
	if err := o.check(); err != nil {
		l.Close()
		return err
	}
	peer, err := group.Accept(ctx, l, o.group(), func(err error) { o.log("%v", err) })
	if err != nil {
		return err
	}
	return follow(ctx, peer, o)
}

// Lead starts a session over a TCP connection whose other end is given to
// [Follow]. It takes the connection over. Those to any further ranks of an MPI
// job come last.
func Lead(conn net.Conn, o Options, ranks ...net.Conn) (*Session, error) {
	peer, err := meet(conn, true, o)
	if err != nil {
		return nil, err
	}
	s, err := lead(peer, o)
	if err != nil {
		return nil, err
	}
	if err := s.admit(ranks); err != nil {
		s.Close()
		return nil, err
	}
	s.watchdog = startWatchdog(o.Stuck)
	return s, nil
}

// Follow is [Serve] over an established connection, which it takes over.
func Follow(ctx context.Context, conn net.Conn, o Options) error {
	peer, err := meet(conn, false, o)
	if err != nil {
		return err
	}
	return follow(ctx, peer, o)
}

func meet(conn net.Conn, leader bool, o Options) (*group.Peer, error) {
	if err := o.check(); err != nil {
		conn.Close()
		return nil, err
	}
	peer, err := group.Meet(conn, leader, o.group())
	if err != nil {
		return nil, fmt.Errorf("the peer: %w", err)
	}
	return peer, nil
}

func lead(peer *group.Peer, o Options) (*Session, error) {
	s := &Session{end: end{Options: o, peer: peer}}
	if err := s.takeSeat(); err != nil {
		peer.Close()
		return nil, err
	}
	s.meetPartner()
	return s, nil
}

// request is what the leader asks next; an empty one ends the session.
type request struct {
	Test     *Test     `json:",omitempty"`
	Probe    bool      `json:",omitempty"`
	AllToAll *AllToAll `json:",omitempty"`
}

func follow(ctx context.Context, peer *group.Peer, o Options) error {
	defer peer.Close()
	defer context.AfterFunc(ctx, peer.Interrupt)()
	e := &end{Options: o, peer: peer}
	defer e.dropKept()
	err := e.takeSeat()
	for err == nil {
		var r request
		if err = peer.Await(&r); err != nil || r == (request{}) {
			break
		}
		if _, err = e.answer(r); err != nil && !errors.Is(err, ErrBroken) {
			o.log("%v", err)
			err = nil
		}
	}
	return cmp.Or(context.Cause(ctx), err)
}

// answer does this end's part of a request, on its CPU.
func (e *end) answer(r request) (records []record.Record, err error) {
	if r.AllToAll != nil {
		return nil, e.followAllToAll(r.AllToAll) // CPU pinning applies only to two-process tests
	}
	onCPU(e.seat.cpu(0), func() {
		if r.Test != nil {
			records, err = e.run(*r.Test)
		} else {
			records, err = e.probeOnly()
		}
	})
	if errors.Is(err, ErrBroken) {
		e.peer.Fail(err)
	}
	return records, err
}

// Run measures a test. The record of the metric that the test is about comes
// first, marked Primary; after it come the other two of latency, bandwidth and
// rate, the latency's mean and tail, the CPU time for each message and the peak
// memory. With [Test.Count], the records are the four counts. A test that
// cannot run on this machine, or whose data arrived wrong, gives one record that
// says so, and no error.
func (s *Session) Run(ctx context.Context, t Test) ([]record.Record, error) {
	if err := t.Check(); err != nil {
		return nil, err
	}
	return s.ask(ctx, request{Test: &t})
}

// Probe takes one reading of the reference probe, and gives it as the
// Launch.Before of a record.
func (s *Session) Probe(ctx context.Context) (record.Record, error) {
	records, err := s.ask(ctx, request{Probe: true})
	if err != nil {
		return record.Record{}, err
	}
	return records[0], nil
}

func (s *Session) ask(ctx context.Context, r request) (records []record.Record, err error) {
	if err := cmp.Or(s.broken, context.Cause(ctx)); err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, s.peer.Interrupt)
	if err = broken(s.announce(r)); err == nil {
		records, err = s.answerInTime(r)
	}
	if !stop() {
		records, err = nil, broken(context.Cause(ctx))
	}
	if errors.Is(err, ErrBroken) {
		s.broken = err
	}
	return records, err
}

// broken marks an error that leaves the two ends out of step.
func broken(err error) error {
	if err == nil || errors.Is(err, ErrBroken) {
		return err
	}
	return brokenError{err}
}

// Close ends the session at both ends.
func (s *Session) Close() {
	if s.broken == nil {
		for _, peer := range s.everyone() {
			_ = peer.Send(request{}) // a peer that has gone needs no farewell
		}
		s.broken = broken(errors.New("the session is closed"))
	}
	s.dropKept()
	for _, peer := range s.everyone() {
		peer.Close()
	}
	s.watchdog.stop()
	s.watchdog = nil
	s.partner.Close()
}
