package topo

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// Node is a NUMA node. Several may share a socket, and one may span sockets.
type Node struct {
	ID   int   `json:"id"`
	CPUs []int `json:"cpus"` // those online; none on a node of memory alone
}

// Socket is a CPU package. Its ID is the firmware's, and need not be small.
type Socket struct {
	ID   int   `json:"id"`
	CPUs []int `json:"cpus"` // those online
}

// cpuPlace is where one CPU sits. Either part may be unknown.
type cpuPlace struct{ socket, node int }

// Nodes lists the NUMA nodes that are online.
func (m *Machine) Nodes() []Node { return slices.Clone(m.nodes) }

// Packages lists the sockets that have a CPU online.
func (m *Machine) Packages() []Socket {
	var sockets []Socket
	for _, id := range m.socketsOf(m.online) {
		elsewhere := func(cpu int) bool { return m.placeOf(cpu).socket != id }
		sockets = append(sockets, Socket{ID: id, CPUs: slices.DeleteFunc(slices.Clone(m.online), elsewhere)})
	}
	return sockets
}

func cpuPath(cpu int) string { return cpuDir + "/cpu" + strconv.Itoa(cpu) }

func nodePath(node int) string { return nodeDir + "/node" + strconv.Itoa(node) }

func (s sysfs) onlineCPUs() []int {
	if cpus := s.list(cpuDir, "online"); cpus != nil {
		return cpus
	}
	return slices.DeleteFunc(s.numbered(cpuDir, "cpu"), func(cpu int) bool {
		return !s.exists(cpuPath(cpu), "topology") || s.text(cpuPath(cpu), "online") == "0"
	})
}

func (s sysfs) nodes(online []int) []Node {
	var nodes []Node
	for _, id := range s.numbered(nodeDir, "node") {
		// A node's list may go on naming a CPU that is offline.
		nodes = append(nodes, Node{ID: id, CPUs: within(s.set(nodePath(id), "cpulist", "cpumap"), online)})
	}
	return nodes
}

func (s sysfs) cpuPlaces(online []int, nodes []Node) map[int]cpuPlace {
	places := make(map[int]cpuPlace, len(online))
	for _, cpu := range online {
		places[cpu] = cpuPlace{socket: s.number(cpuPath(cpu), "topology/physical_package_id"), node: unknown}
	}
	for _, node := range nodes {
		for _, cpu := range node.CPUs {
			places[cpu] = cpuPlace{socket: places[cpu].socket, node: node.ID}
		}
	}
	return places
}

// siblings gives the hardware threads of a CPU's core, itself among them.
func (s sysfs) siblings(cpu int) []int {
	return s.set(path.Join(cpuPath(cpu), "topology"), "thread_siblings_list", "thread_siblings")
}

func (m *Machine) placeOf(cpu int) cpuPlace {
	if place, ok := m.cpus[cpu]; ok {
		return place
	}
	return cpuPlace{socket: unknown, node: unknown}
}

// socketsOf gives the known sockets of some CPUs, in order.
func (m *Machine) socketsOf(cpus []int) []int {
	var sockets []int
	for _, cpu := range cpus {
		if socket := m.placeOf(cpu).socket; socket != unknown && !slices.Contains(sockets, socket) {
			sockets = append(sockets, socket)
		}
	}
	slices.Sort(sockets)
	return sockets
}

// distances gives the firmware's distance from a node to each other. The
// file's columns follow the online nodes, whose numbers may have gaps.
func (m *Machine) distances(from int) map[int]int {
	columns := strings.Fields(m.sys.text(nodePath(from), "distance"))
	if len(columns) != len(m.nodes) {
		return nil
	}
	distance := make(map[int]int, len(columns))
	for k, column := range columns {
		distance[m.nodes[k].ID], _ = strconv.Atoi(column)
	}
	return distance
}

// cpusAround gives a node's CPUs or, where it has none, those of the nodes
// nearest to it.
func (m *Machine) cpusAround(id int) []int {
	distance := m.distances(id)
	var cpus []int
	var least int
	for _, node := range m.nodes {
		d, known := distance[node.ID]
		switch {
		case len(node.CPUs) == 0:
		case node.ID == id:
			return node.CPUs
		case !known:
		case cpus == nil || d < least:
			cpus, least = slices.Clone(node.CPUs), d
		case d == least:
			cpus = append(cpus, node.CPUs...)
		}
	}
	return cpus
}
