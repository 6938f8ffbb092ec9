package topo

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Device is an RDMA adapter or a network interface.
type Device struct {
	Name string `json:"name"`
	// Model is the same for every adapter of one kind, whatever its name.
	Model string `json:"model"`
	// Node is the device's NUMA node, or -1 where that is unknown.
	Node int `json:"node"`
	// Ports is empty for a network interface.
	Ports []Port `json:"ports,omitempty"`

	local []int  // the CPUs beside it, where the kernel lists some but not all
	doubt string // why Node is unknown
}

// Port is one port of an RDMA adapter.
type Port struct {
	Number    int    `json:"number"`
	State     string `json:"state"`                // "active", "down", "init" or "armed"
	LinkLayer string `json:"link_layer,omitempty"` // "InfiniBand" or "Ethernet"
	Rate      string `json:"rate,omitempty"`
}

// Down reports whether the device has ports, and none of them can carry traffic.
func (d Device) Down() bool {
	return len(d.Ports) > 0 && !slices.ContainsFunc(d.Ports, func(p Port) bool { return p.State == "active" })
}

// Devices lists the RDMA adapters, with mlx5_2 before mlx5_10. A device's
// index is its place in this list.
func (m *Machine) Devices() []string {
	names := m.sys.names(rdmaDir, "")
	slices.SortFunc(names, func(a, b string) int { return cmp.Compare(padNumbers(a), padNumbers(b)) })
	return names
}

// padNumbers widens each number in a name, so that names sort by its value.
func padNumbers(name string) string {
	start := strings.IndexAny(name, "0123456789")
	if start < 0 {
		return name
	}
	rest := strings.TrimLeft(name[start:], "0123456789")
	return fmt.Sprintf("%s%020s%s", name[:start], name[start:len(name)-len(rest)], padNumbers(rest))
}

func (m *Machine) interfaces() []string {
	return slices.DeleteFunc(m.sys.names(netDir, ""), func(name string) bool { return name == "bonding_masters" })
}

// Device finds an RDMA adapter by its name or index, or a network interface by
// its name. A port after the name, as in mlx5_0:1, is ignored.
func (m *Machine) Device(nameOrIndex string) (Device, error) {
	name, _, _ := strings.Cut(trim(nameOrIndex), ":")
	adapters, interfaces := m.Devices(), m.interfaces()
	index, err := strconv.Atoi(name)
	switch {
	case slices.Contains(adapters, name):
		return m.adapter(name), nil
	case slices.Contains(interfaces, name):
		return m.netdev(name, 0), nil
	case err == nil && index >= 0 && index < len(adapters):
		return m.adapter(adapters[index]), nil
	}
	return Device{}, fmt.Errorf("no device %.80q; RDMA adapters: %s; network interfaces: %s",
		nameOrIndex, listOrNone(adapters), listOrNone(interfaces))
}

func listOrNone(names []string) string { return cmp.Or(strings.Join(names, ", "), "none") }

func (m *Machine) adapter(name string) Device {
	dir := m.sys.follow(path.Join(rdmaDir, name))
	var dev Device
	if parent := m.sys.text(dir, "parent"); parent != "" {
		// An adapter made in software sits wherever its interface does.
		dev = m.netdev(parent, 0)
		dev.Model = "rxe"
		if strings.Contains(m.sys.text(dir, "node_type"), "RNIC") {
			dev.Model = "siw"
		}
	} else {
		dev = m.hardware(dir)
		dev.Model = cmp.Or(strings.ReplaceAll(m.sys.text(dir, "hca_type"), "+", ""), dev.Model)
	}
	dev.Name, dev.Ports = name, m.sys.ports(path.Join(dir, "ports"))
	return dev
}

func (s sysfs) ports(dir string) []Port {
	var ports []Port
	for _, number := range s.numbered(dir, "") {
		port := path.Join(dir, strconv.Itoa(number))
		_, state, _ := strings.Cut(s.text(port, "state"), ": ") // "4: ACTIVE"
		ports = append(ports, Port{
			Number: number, State: strings.ToLower(state),
			LinkLayer: s.text(port, "link_layer"), Rate: s.text(port, "rate"),
		})
	}
	return ports
}

// maxStack is how deep the kernel lets interfaces be stacked.
const maxStack = 8

// netdev follows a bond, bridge or VLAN down to its ports. They must agree,
// since any of them may carry the traffic.
func (m *Machine) netdev(name string, depth int) Device {
	dir := m.sys.follow(path.Join(netDir, name))
	dev := m.hardware(dir)
	if !m.sys.exists(dir, "device") && depth < maxStack {
		for i, lower := range m.sys.names(dir, "lower_") {
			port := m.netdev(lower, depth+1)
			if i == 0 {
				dev = port
			} else if port.Node != dev.Node || dev.Node == unknown && !slices.Equal(port.local, dev.local) {
				dev.Node, dev.local, dev.doubt = unknown, nil, "its ports are not all on one NUMA node"
			}
		}
	}
	dev.Name = name
	return dev
}

// hardware describes what is behind a class device's folder. It climbs towards
// the bus, because a virtio or auxiliary device has no locality of its own.
func (m *Machine) hardware(dir string) Device {
	link := path.Join(dir, "device")
	if _, err := fs.Lstat(m.sys.FS, link); err != nil {
		return Device{Model: "virtual", Node: unknown, doubt: "it has no hardware behind it"}
	}
	dev := Device{Model: "unknown", Node: unknown, doubt: "the kernel gives it no numa_node"}
	for at := m.sys.follow(link); strings.HasPrefix(at, "sys/"); at = path.Dir(at) {
		if vendor, id := m.sys.text(at, "vendor"), m.sys.text(at, "device"); dev.Model == "unknown" && vendor != "" && id != "" {
			dev.Model = slug(strings.TrimPrefix(vendor, "0x")) + ":" + slug(strings.TrimPrefix(id, "0x"))
		}
		node, local := m.sys.text(at, "numa_node"), within(m.sys.set(at, "local_cpulist", "local_cpus"), m.online)
		if node == "" && len(local) == 0 {
			continue
		}
		if dev.Node = m.sys.number(at, "numa_node"); dev.Node == unknown && node != "" {
			dev.doubt = "its numa_node is " + node
		} else if len(local) < len(m.online) {
			dev.local = local
		}
		break
	}
	return dev
}
