package rails

import (
	"math"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// netDev is read instead of sysfs, which may show another network namespace.
const netDev = "/proc/net/dev"

// settleTime is how long a counter may lag: many drivers fetch theirs from the
// hardware only every second or two.
const settleTime = 2500 * time.Millisecond

// roceMTU is the most that one RDMA packet carries.
const roceMTU = 4096

// count is a figure from the kernel's counter of what a rail has sent.
type count struct {
	Known   bool
	Packets bool // the unit, which is otherwise bytes
	N       int64
}

func (c count) unit() string {
	if c.Packets {
		return "packets"
	}
	return "bytes"
}

func (c count) since(before count) count {
	// A counter that went back was reset, or has wrapped.
	return count{Known: c.Known && before.Known && c.N >= before.N, Packets: c.Packets, N: c.N - before.N}
}

// traffic is the least that some writes must add to each kind of counter.
type traffic struct {
	Bytes, Packets int64
}

// writes gives the traffic of n writes. Within a host no byte reaches a port,
// but Soft-RoCE, whose counter is in packets, counts those all the same.
func writes(n, size int64, leaveHost bool) traffic {
	t := traffic{Packets: n * ((size + roceMTU - 1) / roceMTU)}
	if leaveHost {
		t.Bytes = n * size
	}
	return t
}

func (t traffic) plus(u traffic) traffic { return traffic{t.Bytes + u.Bytes, t.Packets + u.Packets} }

// in gives the traffic in a counter's unit.
func (t traffic) in(c count) int64 {
	if c.Packets {
		return t.Packets
	}
	return t.Bytes
}

// sent reads the rail's counter.
func (r Rail) sent() count {
	if !r.verbs() {
		return interfaceBytes(r.Device)
	}
	port := filepath.Join(sysClass, "infiniband", r.Device, "ports", strconv.Itoa(r.Port))
	// This one counts 4-byte units, and sticks at the top where it has 32 bits.
	if n, err := strconv.ParseInt(read(port, "counters", "port_xmit_data"), 10, 62); err == nil && n != math.MaxUint32 {
		return count{Known: true, N: 4 * n}
	}
	if n, err := strconv.ParseInt(read(port, "hw_counters", "sent_pkts"), 10, 64); err == nil {
		return count{Known: true, Packets: true, N: n}
	}
	return count{}
}

func interfaceBytes(device string) count {
	const transmitted = 8 // the column, after those of what was received
	for line := range strings.Lines(read(netDev)) {
		name, figures, _ := strings.Cut(line, ":")
		if columns := strings.Fields(figures); strings.TrimSpace(name) == device && len(columns) > transmitted {
			n, err := strconv.ParseInt(columns[transmitted], 10, 64)
			return count{Known: err == nil, N: n}
		}
	}
	return count{}
}

// sentSince gives how far each rail's counter has moved, once all have reached
// what is due or have had time to.
func sentSince(rails []Rail, before []count, due []traffic) []count {
	moved := make([]count, len(rails))
	for deadline := time.Now().Add(settleTime); ; time.Sleep(50 * time.Millisecond) {
		short := false
		for i, r := range rails {
			moved[i] = r.sent().since(before[i])
			short = short || moved[i].Known && moved[i].N < due[i].in(moved[i])
		}
		if !short || time.Now().After(deadline) {
			return moved
		}
	}
}
