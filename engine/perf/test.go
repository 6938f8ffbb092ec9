package perf

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/internal/native"
	"github.com/wiregauge/wiregauge/engine/record"
)

// Test is what to measure. Only Name is needed; a zero field takes
// ucx_perftest's default, and its flag is named beside it.
type Test struct {
	Name string // -t: one of [Kinds]

	// Without a Driver, a Transport of shm, cma or tcp and no Device picks that
	// built-in driver, and what ucx_perftest would take runs over UCX. With none
	// of the three, the driver is shm on one host and tcp between two.
	Driver    string
	Transport string // -x
	Device    string // -d

	Size int64 // -s, in bytes: 8
	// Pieces, in place of Size, are the parts of one scattered message, and
	// Stride (-i) is from the start of one to the start of the next.
	Pieces []int64
	Stride int64
	// Layout and RecvLayout (-D) are short, shortiov, bcopy or zcopy for a UCT
	// test, contig or iov for a UCP test, and vector or indexed over MPI.
	Layout, RecvLayout string
	// Memory and RecvMemory (-m) other than host make the test a skipped one.
	Memory, RecvMemory string

	// The test ends after Iterations (-n) or Duration, whichever is first. With
	// neither, it has a million iterations.
	Iterations int64
	Duration   time.Duration
	// Warmup (-w) is cut short at 100 ms, and a negative one is none. The
	// default is a quarter of Duration, or a tenth of Iterations up to 10,000.
	Warmup int64

	// Method (--method) is catalog.OneStretchMethod, the default, or catalog.SlicedMethod.
	Method int

	Outstanding   int     // -O: operations started and not complete
	Window        int     // -W: active messages sent and not consumed: 127
	Header        *int    // -H: bytes of an active message's header
	Threads       int     // -T: pairs of threads, each with its own connection
	Percentile    float64 // -R: the rank of [Progress.Percentile]: 50
	Sleep         bool    // -E sleep: block instead of spinning
	Bidirectional bool    // both ends send, and their figures are added
	Verify        bool    // check every message, not just one
	Probe         bool    // take the reference probe before and after
	// Count (--count) gives catalog.Counts for each message, in place of any time.
	// It needs a [Loopback], and ignores the test's length, Method and Probe.
	Count bool

	// Rails (--rails) are the network interfaces or RDMA devices that put_bw or
	// am_bw is spread over, and Policy is "round-robin", the default, or "random".
	Rails  []string
	Policy string

	// Options has the flags that a driver declares for itself, by their long
	// names, as in {"sl": "3", "wildcard": "true"}. Other drivers ignore them.
	Options map[string]string
}

// The limits on a test, which hold for what a peer asks too.
const (
	maxSize    = 1 << 30
	maxThreads = 256
	maxDepth   = 1 << 16
)

// ErrRefused is the kind of error of a test that is wrongly described, or that
// its transport cannot do on any machine. The session goes on.
var ErrRefused = errors.New("the test was refused")

type refusal string

func (r refusal) Error() string { return string(r) }
func (refusal) Unwrap() error   { return ErrRefused }

func refusef(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

func (t *Test) sliced() bool { return t.Method == catalog.SlicedMethod && !t.Count }

func (t *Test) pieces() []int64 {
	if len(t.Pieces) > 0 {
		return t.Pieces
	}
	return []int64{cmp.Or(t.Size, 8)}
}

// Bytes gives the size of a message.
func (t *Test) Bytes() int64 {
	var size int64
	for _, piece := range t.pieces() {
		size += piece
	}
	return size
}

// Check gives the [ErrRefused] that can be foreseen without a peer.
func (t *Test) Check() error {
	kind, ok := findKind(t.Name)
	if !ok {
		return unknownTest(t.Name)
	}
	if err := cmp.Or(t.checkSize(kind), t.checkCounts(), t.checkChoices(kind), t.checkRails(kind), t.checkMPI(kind), checkOptions(t.Options)); err != nil {
		return err
	}
	if t.Bidirectional && kind.pingPong {
		return refusef("%s already goes there and back; --bidirectional is for bandwidth and rate tests", t.Name)
	}
	_, err := t.driver(kind, true)
	return cmp.Or(err, t.checkCounting())
}

func unknownTest(name string) error {
	if name == "" {
		return refusal("no test is named; give -t, as in -t put_lat")
	}
	if name == AllToAllName {
		return refusef("%s runs by itself, and not as one of several tests", name)
	}
	return refusef("there is no test %q; did you mean %s? --list shows them all", clip(name), catalog.Nearest(name))
}

func clip(name string) string { return name[:min(len(name), native.MaxName)] }

func (t *Test) checkSize(kind Kind) error {
	pieces := t.pieces()
	largest := slices.Max(pieces)
	switch size := t.Bytes(); {
	case len(pieces) > native.MaxPieces:
		return refusef("a message has at most %d pieces, not %d", native.MaxPieces, len(pieces))
	case slices.Min(pieces) < 0 || largest > maxSize || size < 1 || size > maxSize:
		return refusef("a message has from 1 byte to %v, not %d bytes", record.Bytes(maxSize), size)
	case t.Stride != 0 && t.Stride < largest:
		return refusef("a piece of %d bytes does not fit in the stride (-i) of %d", largest, t.Stride)
	case t.Stride > maxSize/int64(len(pieces)):
		return refusef("the pieces, at this stride (-i), span more than %v", record.Bytes(maxSize))
	case kind.op.Atomic() && size != 4 && size != 8:
		return refusef("%s works on a word of 4 or 8 bytes, not %d", t.Name, size)
	}
	return nil
}

func (t *Test) checkCounts() error {
	for _, c := range []struct {
		flag        string
		value, most int
	}{
		{"-O", t.Outstanding, maxDepth},
		{"-W", t.Window, maxDepth},
		{"-T", t.Threads, maxThreads},
		{"--method", t.Method, catalog.SlicedMethod},
		{"-H", valueOr(t.Header, 0), maxSize},
	} {
		if c.value < 0 || c.value > c.most {
			return refusef("%s is from 0 to %d, not %d", c.flag, c.most, c.value)
		}
	}
	switch {
	case t.Iterations < 0 || t.Duration < 0:
		return refusal("the iterations and the duration cannot be negative")
	case !(t.Percentile >= 0 && t.Percentile <= 100):
		return refusef("the percentile (-R) is from 0 to 100, not %v", t.Percentile)
	case len(t.Transport) > native.MaxName || len(t.Device) > native.MaxName:
		return refusef("the name of a transport or device has at most %d bytes", native.MaxName)
	}
	return nil
}

func (t *Test) checkChoices(kind Kind) error {
	for _, c := range []struct {
		flag, value string
		among       []string
	}{
		{"-D", t.Layout, native.Layouts[1:]},
		{"-D", t.RecvLayout, []string{"contig", "iov"}},
	} {
		if c.value != "" && !slices.Contains(c.among, c.value) {
			return refusef("%s takes %s, not %q", c.flag, strings.Join(c.among, ", "), clip(c.value))
		}
	}
	switch layout, _ := t.layouts(kind); {
	case kind.api == uct && kind.op.Atomic() && layout != "" && layout != "short":
		return refusef("an atomic operation has only the short layout, not %s", layout)
	case layout == "shortiov" && kind.op != native.AM:
		return refusal("the shortiov layout is only for active messages")
	}
	return nil
}

// layouts leaves out a layout of the other API, as ucx_perftest does.
func (t *Test) layouts(kind Kind) (send, recv string) {
	if native.HasGaps(t.Layout) {
		return t.Layout, t.Layout
	}
	if isUCP := t.Layout == "contig" || t.Layout == "iov"; isUCP == (kind.api == ucp) {
		send = t.Layout
	}
	if kind.api == ucp {
		recv = t.RecvLayout
	}
	return send, recv
}

func valueOr(p *int, otherwise int) int {
	if p == nil {
		return otherwise
	}
	return *p
}
