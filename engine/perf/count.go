package perf

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/internal/native"
	"github.com/wiregauge/wiregauge/engine/record"
)

// A change to any of these moves stored counts, and needs a new catalog.CountingMethod.
const (
	// countedMessages holds a whole number of the periods of the usual queues and
	// credits. A power of two also makes every figure, and every sum of them, exact.
	countedMessages = 128
	leadInMessages  = 4
	// mpiLeadIn lets Open MPI's timers fire first, at which it looks on every eighth poll.
	mpiLeadIn = 32
	// The warm-up has fewer iterations of a large message, but at least 16.
	countingWarmup      = 256
	countingWarmupBytes = 16 * maxCountedSize
)

const maxCountedSize = 1 << 20

// adapterless lists, by driver, the transports that move data with the CPU alone.
var adapterless = map[string][]string{
	"ucx": {"posix", "sysv", "cma", "knem", "xpmem", "mm", "sm", "shm", "self", "tcp"},
	"ofi": {"shm", "sm2", "tcp", "net", "sockets", "udp"},
}

// checkCounting refuses what cannot be counted on any machine.
func (t *Test) checkCounting() error {
	if !t.Count {
		return nil
	}
	for _, c := range []struct {
		given     bool
		what, why string
	}{
		{t.Threads > 1, "-T", "follows one thread at each end"},
		{t.Bidirectional, "--bidirectional", "follows one direction"},
		{t.Verify, "--verify", "checks no data"},
		{t.Sleep, "-E sleep", "leaves out all waiting"},
		{len(t.Rails) > 0, "--rails", "follows one connection"},
	} {
		if c.given {
			return refusef("--count %s; leave out %s, or time this case instead", c.why, c.what)
		}
	}
	if t.Bytes() > maxCountedSize {
		return refusef("--count takes messages of at most %v, not %v; count a smaller size", record.Bytes(maxCountedSize), record.Bytes(t.Bytes()))
	}
	const polling = "an adapter works while it is polled, so no two counts would agree"
	driver := t.driverName(true)
	if driver == "verbs" {
		return refusef("--count is not for verbs: %s; time this case instead", polling)
	}
	allowed, named := adapterless[driver], t.namedTransports()
	if allowed != nil && slices.ContainsFunc(named, func(name string) bool { return !slices.Contains(allowed, name) }) {
		return refusef("--count is not for -x %s: %s; use one of %s", clip(t.Transport), polling, strings.Join(allowed, ", "))
	}
	return nil
}

// namedTransports takes apart UCP's list, and gives the lowest layer of a provider such as tcp;ofi_rxm.
func (t *Test) namedTransports() []string {
	lowest, _, _ := strings.Cut(t.Transport, ";")
	if lowest == "" || lowest == "ucx" || lowest == "ofi" {
		return nil
	}
	return strings.Split(lowest, ",")
}

// countingObstacle gives the reason, if there is one, that the test is not counted here.
func (t *trial) countingObstacle() error {
	if !t.looped && (!t.test.OverMPI() || !t.peer.SameHost) {
		return refusal("--count needs both ends on one host, started together; run it with -l")
	}
	if !native.CanCount {
		return skip(fmt.Sprintf("cannot count on %s yet, only on x86-64", runtime.GOARCH))
	}
	libraryChooses := t.driver.Name == "ucx" || t.driver.Name == "ofi" && t.test.Device != ""
	if libraryChooses && len(t.test.namedTransports()) == 0 && hasAdapter() {
		return skip("the library may choose this host's adapter, which cannot be counted; name a transport, as with -x tcp")
	}
	return nil
}

func hasAdapter() bool {
	rdma, _ := filepath.Glob("/sys/class/infiniband/*")
	slingshot, _ := filepath.Glob("/sys/class/cxi/*")
	return len(rdma)+len(slingshot) > 0
}

// count is both ends' part in counting a test that is connected.
func (t *trial) count() ([]record.Record, error) {
	// Only one end runs at a time, and a baton passes fastest within one CPU.
	cpu, theirCPU := t.seat.cpu(0), 0
	if err := t.peer.Exchange(cpu, &theirCPU); err != nil {
		return nil, broken(err)
	}
	if !t.peer.Leader {
		cpu = theirCPU
	}
	legs := uint64(t.kind.legs)
	window := native.Window{
		Warmup:  uint64(min(countingWarmup, countingWarmupBytes/t.test.Bytes())),
		LeadIn:  leadInMessages / legs,
		Counted: countedMessages / legs,
	}
	if t.test.OverMPI() {
		window.LeadIn = mpiLeadIn / legs
	}
	var tree native.Tree
	var err error
	onCPU(cpu, func() { err = t.lanes[0].Count(window, t.patience(), &tree) })
	if errors.Is(err, native.ErrStalled) {
		err = t.explain(err)
	}
	if _, err := t.agree(err); err != nil {
		return nil, err
	}
	if !t.peer.Leader {
		return nil, broken(t.peer.Send(tree.Sites))
	}
	var theirs record.Sites
	if err := t.peer.Recv(&theirs); err != nil {
		return nil, broken(err)
	}
	tree.Merge(theirs)
	return t.countRecords(tree.Sites, int64(window.Counted)), nil
}

func (t *trial) countRecords(sites record.Sites, iterations int64) []record.Record {
	var instructions, atomics, syscalls, allocations float64
	for i := range sites.Sites {
		s := &sites.Sites[i]
		s.Instructions /= countedMessages
		s.Atomics /= countedMessages
		s.Syscalls /= countedMessages
		s.Allocations /= countedMessages
		instructions += s.Instructions
		atomics += s.Atomics
		syscalls += s.Syscalls
		allocations += s.Allocations
	}
	primary := t.primary(instructions)
	primary.Launch.Iterations, primary.Launch.Sites = iterations, &sites
	return []record.Record{
		primary,
		t.cost(catalog.Atomics, record.Count, atomics),
		t.cost(catalog.Syscalls, record.Count, syscalls),
		t.cost(catalog.Allocations, record.Count, allocations),
	}
}

// answerInTime bounds a count even if a call into the library never returns. Such
// a call keeps its thread, which nothing can take back.
func (e *end) answerInTime(r request) ([]record.Record, error) {
	if r.Test == nil || !r.Test.Count {
		return e.answer(r)
	}
	limit := 6 * e.peer.Timeout
	if e.watchdog != nil { // MPI must stay on this thread
		defer e.watchdog.limit(limit)()
		return e.answer(r)
	}
	type result struct {
		records []record.Record
		err     error
	}
	done := make(chan result, 1)
	go func() {
		records, err := e.answer(r)
		done <- result{records, err}
	}()
	select {
	case answered := <-done:
		return answered.records, answered.err
	case <-time.After(limit):
		e.peer.Interrupt()
		return nil, broken(fmt.Errorf("counting did not end in %v; if it is only slow, raise --timeout", limit))
	}
}
