package perf

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"

	"github.com/wiregauge/wiregauge/engine/internal/group"
	"github.com/wiregauge/wiregauge/engine/internal/native"
	"github.com/wiregauge/wiregauge/engine/record"
)

// skip is the reason that a test cannot run here.
type skip string

func (s skip) Error() string { return string(s) }

// step is how a step of setting up went at one end. The ends compare notes
// after each, so that a test that cannot start leaves the session usable.
type step struct {
	Addresses                [][]byte `json:",omitempty"`
	Skipped, Refused, Failed string   `json:",omitempty"`
}

func stepOf(err error) step {
	switch {
	case err == nil:
		return step{}
	case errors.As(err, new(skip)), errors.Is(err, native.ErrUnavailable):
		return step{Skipped: err.Error()}
	case errors.Is(err, ErrRefused), errors.Is(err, native.ErrUnsupported):
		return step{Refused: err.Error()}
	}
	return step{Failed: err.Error()}
}

func (s step) err(where string) error {
	switch {
	case s.Refused != "":
		return refusal(where + group.Printable(s.Refused))
	case s.Skipped != "":
		return skip(where + group.Printable(s.Skipped))
	case s.Failed != "":
		return errors.New(where + group.Printable(s.Failed))
	}
	return nil
}

// agree gives the peer's addresses, or the reason that either end cannot go on.
func agree(peer *group.Peer, outcome error, addresses ...[]byte) ([][]byte, error) {
	if errors.Is(outcome, native.ErrHangup) {
		return nil, broken(peer.Lost())
	}
	own, theirs := stepOf(outcome), step{}
	own.Addresses = addresses
	// Loading a library and registering memory may take longer than any message.
	usual := peer.Timeout
	peer.Timeout *= 3
	defer func() { peer.Timeout = usual }()
	if err := peer.Exchange(own, &theirs); err != nil {
		return nil, broken(err)
	}
	return theirs.Addresses, cmp.Or(own.err(""), theirs.err("at the peer: "))
}

// connect opens a lane for each thread, and joins each to the peer's.
func (t *trial) connect() error {
	outcome := t.open()
	var own [][]byte
	for _, l := range t.lanes {
		own = append(own, l.Address())
	}
	if t.test.OverMPI() {
		// MPI spins as it connects, and so would the other launch.
		if err := t.holding(t.takeTurn); err != nil {
			return broken(err)
		}
	}
	theirs, err := t.agree(outcome, own...)
	if err != nil {
		return err
	}
	if len(theirs) != len(t.lanes) {
		return broken(fmt.Errorf("the peer sent %d addresses for %d threads", len(theirs), len(t.lanes)))
	}
	defer t.watchdog.limit(3 * t.patience())()
	for i, l := range t.lanes {
		if _, err := t.agree(l.Connect(theirs[i])); err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) open() (err error) {
	if err := t.test.Check(); err != nil {
		return err
	}
	if t.driver, err = t.test.driver(t.kind, t.peer.SameHost); err != nil {
		return err
	}
	if len(t.test.Rails) > 0 {
		if err := t.takeRails(); err != nil {
			return err
		}
	}
	p := t.params()
	if err := t.obstacle(p); err != nil {
		return err
	}
	if t.peer.Leader && p.Threads > len(t.seat.CPUs) {
		t.log("%d threads at each end take turns on fewer CPUs, so the figures show the scheduler too", p.Threads)
	}
	for p.Thread = range p.Threads {
		var endpoint *native.Endpoint
		// Memory comes from the node of the CPU that first touches it.
		onCPU(t.seat.cpu(p.Thread), func() { endpoint, err = t.driver.Open(p, t.peer.FD()) })
		if errors.Is(err, native.ErrUnsupported) {
			return refusef("%v; other drivers that have %s: %s", err, t.test.Name, cmp.Or(othersThatCan(t.kind, t.driver), "none"))
		} else if err != nil {
			return err
		}
		t.lanes = append(t.lanes, &lane{Endpoint: endpoint})
	}
	return nil
}

func (t *trial) params() native.Params {
	test, options := t.test, map[string]string{}
	maps.Copy(options, test.Options)
	if !t.peer.Leader {
		test.Device = cmp.Or(t.Device, test.Device)
		maps.Copy(options, t.local())
	}
	p := native.Params{
		API: t.kind.api, Op: t.kind.op, PingPong: t.kind.pingPong,
		Bidirectional: test.Bidirectional, Initiator: t.peer.Leader, Sleep: test.Sleep, Verify: test.Verify, Counted: test.Count,
		Pieces: test.pieces(), Stride: test.Stride,
		Outstanding: cmp.Or(test.Outstanding, t.kind.outstanding),
		Window:      cmp.Or(test.Window, 127),
		Header:      valueOr(test.Header, -1),
		Threads:     cmp.Or(test.Threads, 1),
		Transport:   test.transport(t.driver), Device: test.Device, Prefix: t.Prefix,
		LocalHost: t.peer.LocalHost, PeerHost: t.peer.PeerHost, Key: t.peer.Key, Rails: t.rails,
		Options: options,
	}
	p.Sliced = test.sliced()
	p.SendLayout, p.RecvLayout = test.layouts(t.kind)
	p.Crowded = p.Threads > len(t.seat.CPUs) || t.Crowded
	if test.Outstanding == 0 && t.kind.Metric != latency {
		p.Outstanding = cmp.Or(t.driver.Depth, p.Outstanding)
	}
	if test.Outstanding == 0 && test.OverMPI() {
		p.Outstanding = min(p.Outstanding, max(2, int(mpiWindowBytes/test.Bytes())))
	}
	if test.Outstanding == 0 && test.Count {
		p.Outstanding = 1 // with more, what fits in a socket's buffer would decide the order of the work
	}
	if t.driver.Yields {
		p.Sleep = p.Sleep || t.seat.shared
		p.Crowded = p.Crowded || !t.seat.Pinned
	}
	return p
}

// obstacle gives the reason, if there is one, to skip the test at this end.
func (t *trial) obstacle(p native.Params) error {
	for _, memory := range []string{t.test.Memory, t.test.RecvMemory} {
		if memory != "" && memory != "host" {
			return skip(fmt.Sprintf("needs %s memory, and only host memory is supported", clip(memory)))
		}
	}
	if t.test.Count {
		return t.countingObstacle()
	}
	if t.seat.shared && !t.Crowded && !t.driver.NoData && (!p.Sleep || !t.driver.CanSleep) {
		return skip(fmt.Sprintf("both peers would spin on CPU %d, which measures the scheduler; "+
			"give them two CPUs, as with -c A,B", t.seat.CPUs[0]))
	}
	// As much again is allowed for the driver's own queues.
	need := 2 * p.Memory() * int64(p.Threads)
	if t.peer.SameKernel && t.kind.op.Collective() {
		need *= int64(native.CurrentMPI().Size)
	} else if t.peer.SameKernel {
		need *= 2
	}
	if need > 64<<20 {
		if have := availableMemory(); have > 0 && need > have {
			return skip(fmt.Sprintf("needs about %d MiB of memory for messages of %v, and %d MiB is available",
				need>>20, record.Bytes(p.Size()), have>>20))
		}
	}
	return nil
}

// availableMemory gives 0 where the kernel does not say.
func availableMemory() int64 {
	info, _ := os.ReadFile("/proc/meminfo")
	_, rest, _ := strings.Cut(string(info), "MemAvailable:")
	var kib int64
	_, _ = fmt.Sscan(rest, &kib)
	return kib << 10
}
