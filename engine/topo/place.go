package topo

import (
	"fmt"
	"slices"
)

// Placement says how far apart the two ends of a measurement are: the CPUs and
// the device, or the two CPUs where there is no device.
type Placement string

// The placements.
const (
	SameNode   Placement = "same-node"
	SameSocket Placement = "same-socket"
	FarSocket  Placement = "far-socket"
	Unknown    Placement = "unknown"
)

// Rule is a relaxation rule that holds, and why.
type Rule struct {
	Name     string `json:"name"`
	Evidence string `json:"evidence"`
}

// The names of the rules.
const (
	RuleSandyBridge = sandyBridge
	RuleFarSocket   = string(FarSocket)
)

// Rules lists the relaxation rules that hold for a measurement on these CPUs.
// The device may be nil.
func (m *Machine) Rules(cpus []int, dev *Device) []Rule {
	var rules []Rule
	if m.Microarch == sandyBridge {
		rules = append(rules, Rule{RuleSandyBridge,
			fmt.Sprintf("cpuid gives Intel family %d, model 0x%02X", m.id.family, m.id.model)})
	}
	if placement, evidence := m.Place(cpus, dev); placement == FarSocket {
		rules = append(rules, Rule{RuleFarSocket, evidence})
	}
	return rules
}

// Place gives the placement of the CPU that is furthest from the device, or
// with a nil device from the other CPUs.
func (m *Machine) Place(cpus []int, dev *Device) (placement Placement, evidence string) {
	if len(cpus) == 0 {
		return Unknown, "no CPUs are chosen"
	}
	if dev == nil {
		first := site{node: m.placeOf(cpus[0]).node, sockets: m.socketsOf(cpus[:1])}
		return m.placeAt(cpus, first), m.whereAre(cpus)
	}
	at := m.siteOf(dev)
	if len(at.sockets) == 0 {
		return Unknown, fmt.Sprintf("%s has no known place: %s", dev.Name, at.doubt)
	}
	return m.placeAt(cpus, at), fmt.Sprintf("%s is on %s; %s", dev.Name, at, m.whereAre(cpus))
}

func (m *Machine) placeAt(cpus []int, at site) Placement {
	sockets := m.socketsOf(cpus)
	switch {
	case len(sockets) > 1:
		// One of them is far, even where a single NUMA node covers both.
		return FarSocket
	case len(sockets) == 1 && len(at.sockets) > 0 && !slices.Contains(at.sockets, sockets[0]):
		return FarSocket
	case len(at.sockets) == 0, slices.ContainsFunc(cpus, func(cpu int) bool { return m.placeOf(cpu).socket == unknown }):
		return Unknown
	case at.node != unknown && !slices.ContainsFunc(cpus, func(cpu int) bool { return m.placeOf(cpu).node != at.node }):
		return SameNode
	case len(at.sockets) > 1:
		return Unknown
	}
	return SameSocket
}

// site is where a device sits: on one of the sockets, if there are any.
type site struct {
	node    int
	sockets []int
	doubt   string // why there are none
}

func (s site) String() string {
	if s.node == unknown {
		return counted("socket", s.sockets)
	}
	return fmt.Sprintf("%s (node %d)", counted("socket", s.sockets), s.node)
}

// siteOf trusts numa_node over local_cpulist, which only fills in what the
// node leaves open.
func (m *Machine) siteOf(dev *Device) site {
	at := site{node: dev.Node, doubt: dev.doubt}
	if dev.Node != unknown {
		at.sockets = m.socketsOf(m.cpusAround(dev.Node))
		at.doubt = fmt.Sprintf("no socket is known for its node %d", dev.Node)
	}
	local := m.socketsOf(dev.local)
	if len(local) == 1 && (len(at.sockets) == 0 || slices.Contains(at.sockets, local[0])) {
		at.sockets = local
	}
	if dev.Node == unknown && len(dev.local) > 0 {
		node := m.placeOf(dev.local[0]).node
		if slices.Equal(dev.local, m.cpusAround(node)) {
			at.node = node
		}
	}
	return at
}

// whereAre words the places of some CPUs: "CPUs 0,1 are on socket 0 (node 0)".
func (m *Machine) whereAre(cpus []int) string {
	place := m.placeOf(cpus[0])
	var here, rest []int
	for _, cpu := range cpus {
		if m.placeOf(cpu) == place {
			here = append(here, cpu)
		} else {
			rest = append(rest, cpu)
		}
	}
	verb, where := "are", site{node: place.node, sockets: []int{place.socket}}.String()
	if len(here) == 1 {
		verb = "is"
	}
	if place.socket == unknown {
		where = "no known socket"
	}
	text := fmt.Sprintf("%s %s on %s", counted("CPU", here), verb, where)
	if len(rest) > 0 {
		text += ", " + m.whereAre(rest)
	}
	return text
}
