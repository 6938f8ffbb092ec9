package diagnose

import (
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/fabric/flow"
	"github.com/wiregauge/wiregauge/harness/internal/fabric/ibnet"
)

// Kind is a kind of part.
type Kind int

// The kinds, and what a Part's numbers mean for each. Of two parts that explain
// the same readings, the one listed first is blamed.
const (
	Adapter Kind = iota // adapter B of host A
	Host                // host A
	Switch              // switch A
	Cable               // between switches A and B, or with a B of Uplinks all that lead up from A
	Rail                // adapter B of every host
	Link                // between hosts A and B
	Pairs               // many links with nothing known in common
	Fleet               // everything
)

// Uplinks stands for the switches above another, where routes may take any.
const Uplinks = -1

// Side is a direction, as seen from a Part's A.
type Side int

// The sides.
const (
	BothWays Side = iota
	Sending
	Receiving
)

// Part is something that can be at fault.
type Part struct {
	Kind Kind
	A, B int
	Side Side
	// Ports tells parallel cables apart, where routes are known: the port on
	// switch A, and that on B.
	Ports [2]int
}

// index knows which readings pass through which parts.
type index struct {
	fabric  *Fabric
	parts   []Part
	members [][]int32 // of each part
	numbers map[Part]int
	ends    [][2]end         // by host and adapter; then sending, receiving
	routes  map[[2]int][]int // between two switches, whichever way is taken
	exact   map[[2]int][]int // from a switch to an end, by the forwarding tables
}

type end struct {
	parts []int
	leaf  int
}

func newIndex(f *Fabric) *index {
	x := &index{fabric: f, numbers: make(map[Part]int), routes: make(map[[2]int][]int), exact: make(map[[2]int][]int)}
	for host := range f.Hosts {
		for adapter := range f.Adapters {
			x.ends = append(x.ends, [2]end{x.newEnd(host, adapter, Sending), x.newEnd(host, adapter, Receiving)})
		}
	}
	for i := range f.Readings {
		x.add(i)
	}
	return x
}

func (x *index) add(reading int) {
	x.each(x.fabric.Readings[reading].Flow, func(part int) { x.members[part] = append(x.members[part], int32(reading)) })
}

func (x *index) number(p Part) int {
	n, ok := x.numbers[p]
	if !ok {
		n = len(x.parts)
		x.numbers[p], x.parts, x.members = n, append(x.parts, p), append(x.members, nil)
	}
	return n
}

// narrowest gives the smallest part that holds one end of a flow.
func (x *index) narrowest(host, adapter int, side Side) Part {
	if len(x.fabric.Adapters) == 1 {
		return Part{Kind: Host, A: host, Side: x.sided(side)}
	}
	return Part{Kind: Adapter, A: host, B: adapter, Side: x.sided(side)}
}

func (x *index) sided(side Side) Side {
	if x.fabric.Symmetric {
		return BothWays
	}
	return side
}

func (x *index) newEnd(host, adapter int, side Side) end {
	e := end{parts: []int{x.number(x.narrowest(host, adapter, side))}, leaf: -1}
	if len(x.fabric.Adapters) > 1 {
		e.parts = append(e.parts, x.number(Part{Kind: Host, A: host, Side: x.sided(side)}))
		if side == Sending {
			e.parts = append(e.parts, x.number(Part{Kind: Rail, B: adapter}))
		}
	}
	if x.fabric.Topology != nil {
		e.leaf = x.fabric.Topology.Leaf(host, x.fabric.Adapters[adapter])
	}
	return e
}

// each visits the parts that a flow cannot avoid.
func (x *index) each(f flow.Flow, visit func(part int)) {
	adapters := len(x.fabric.Adapters)
	from, to := x.ends[f.From*adapters+f.Adapter][0], x.ends[f.To*adapters+f.Adapter][1]
	out := x.routeTo(from.leaf, to.leaf, f.To, f.Adapter)
	for _, parts := range [...][]int{from.parts, to.parts, out} {
		for _, part := range parts {
			visit(part)
		}
	}
	if x.fabric.Symmetric { // the way back may be another
		for _, part := range x.routeTo(to.leaf, from.leaf, f.From, f.Adapter) {
			if !slices.Contains(out, part) {
				visit(part)
			}
		}
	}
}

// routeTo gives the switches and cables on the way to a host's adapter. Where the
// forwarding tables do not say, it gives those that every shortest way has.
// Adaptive routing does not follow the tables, so under it no one spine stands out.
func (x *index) routeTo(from, to, host, adapter int) []int {
	if from < 0 || to < 0 {
		return nil
	}
	key := [2]int{from, host*len(x.fabric.Adapters) + adapter}
	parts, known := x.exact[key]
	if known {
		return parts
	}
	hops := x.fabric.Topology.Route(from, host, x.fabric.Adapters[adapter])
	if len(hops) == 0 {
		return x.route(from, to)
	}
	parts = []int{x.number(Part{Kind: Switch, A: from})}
	for _, hop := range hops {
		parts = append(append(parts, x.number(Part{Kind: Switch, A: hop.To})), x.cable(hop)...)
	}
	// All of a switch's uplinks may still be slow together.
	for _, part := range x.route(from, to) {
		if x.parts[part].B == Uplinks {
			parts = append(parts, part)
		}
	}
	x.exact[key] = parts
	return parts
}

// cable gives the parts that a hop crosses: its cable, and that one direction of it.
func (x *index) cable(hop ibnet.Hop) []int {
	cable, side := Part{Kind: Cable, A: hop.From, B: hop.To, Ports: [2]int{hop.FromPort, hop.ToPort}}, Sending
	if hop.From < hop.To {
		cable, side = Part{Kind: Cable, A: hop.To, B: hop.From, Ports: [2]int{hop.ToPort, hop.FromPort}}, Receiving
	}
	parts := []int{x.number(cable)}
	if cable.Side = side; !x.fabric.Symmetric {
		parts = append(parts, x.number(cable))
	}
	return parts
}

func (x *index) route(from, to int) []int {
	parts, known := x.routes[[2]int{from, to}]
	if known {
		return parts
	}
	path := x.fabric.Topology.Path(from, to)
	for i, s := range path {
		if s >= 0 {
			parts = append(parts, x.number(Part{Kind: Switch, A: s}))
		}
		if i > 0 && max(path[i-1], s) >= 0 {
			parts = append(parts, x.cable(ibnet.Hop{From: path[i-1], To: s})...)
		}
	}
	slices.Sort(parts)
	parts = slices.Compact(parts)
	x.routes[[2]int{from, to}] = parts
	return parts
}

// of lists the readings that pass through a part.
func (x *index) of(p Part) []int {
	n, ok := x.numbers[p]
	if !ok {
		return nil
	}
	readings := make([]int, len(x.members[n]))
	for i, reading := range x.members[n] {
		readings[i] = int(reading)
	}
	return readings
}

// ofHost lists a host's readings in both directions.
func (x *index) ofHost(host int) []int {
	return slices.Concat(
		x.of(Part{Kind: Host, A: host}),
		x.of(Part{Kind: Host, A: host, Side: Sending}),
		x.of(Part{Kind: Host, A: host, Side: Receiving}))
}

// OnHost reports whether the part is host A, or in it.
func (p Part) OnHost() bool { return p.Kind == Host || p.Kind == Adapter }

// peer gives the far end of a flow through a part that is on a host.
func (p Part) peer(f flow.Flow) int {
	if f.From == p.A {
		return f.To
	}
	return f.From
}
