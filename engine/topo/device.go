package topo

import (
	"cmp"
	"fmt"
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
	// Port is the number of the port to use: the one that was named, or else the
	// first that is active, or else the first. It is 0 for a network interface.
	Port int `json:"port,omitempty"`

	RDMA bool `json:"rdma,omitempty"`
	// Emulated says that no hardware of its own is behind it, so that the rate
	// which it claims is not a true one.
	Emulated bool `json:"emulated,omitempty"`
	// Virtual says that it is an SR-IOV virtual function.
	Virtual bool `json:"virtual,omitempty"`
	// EFA says that it is Amazon's adapter, which has no reliable connections.
	EFA  bool `json:"efa,omitempty"`
	PCIe PCIe `json:"pcie,omitzero"`
	// LeftOut is set by [Machine.Adapters], and says what kind of device it is.
	LeftOut string `json:"left_out,omitempty"`

	named bool   // Port was asked for
	dir   string // of its PCI function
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

// BytesPerSecond gives the port's rate, or 0 where the kernel gives none.
func (p Port) BytesPerSecond() float64 { return leadingNumber(p.Rate) * 1e9 / 8 }

// Link gives the port to use, which is empty for a network interface.
func (d Device) Link() Port {
	if i := slices.IndexFunc(d.Ports, func(p Port) bool { return p.Number == d.Port }); i >= 0 {
		return d.Ports[i]
	}
	return Port{}
}

// Label gives the device's name, with its port where that was asked for.
func (d Device) Label() string {
	if d.named {
		return d.Name + ":" + strconv.Itoa(d.Port)
	}
	return d.Name
}

// Down reports whether the port that was named cannot carry traffic, or with
// none named, whether none of the device's ports can.
func (d Device) Down() bool {
	return len(d.Ports) > 0 && !slices.ContainsFunc(d.Ports, func(p Port) bool {
		return p.State == "active" && (!d.named || p.Number == d.Port)
	})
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
// its name. An adapter's port may follow, as in mlx5_0:2.
func (m *Machine) Device(nameOrIndex string) (Device, error) {
	name, port, _ := strings.Cut(trim(nameOrIndex), ":")
	adapters, interfaces := m.Devices(), m.interfaces()
	index, err := strconv.Atoi(name)
	switch {
	case slices.Contains(adapters, name):
		return m.adapter(name).onPort(port)
	case slices.Contains(interfaces, name):
		return m.netdev(name, 0), nil
	case err == nil && index >= 0 && index < len(adapters):
		return m.adapter(adapters[index]).onPort(port)
	}
	return Device{}, fmt.Errorf("no device %.80q; RDMA adapters: %s; network interfaces: %s",
		nameOrIndex, listOrNone(adapters), listOrNone(interfaces))
}

func (d Device) onPort(port string) (Device, error) {
	if port == "" {
		return d, nil
	}
	var numbers []string
	for _, p := range d.Ports {
		numbers = append(numbers, strconv.Itoa(p.Number))
	}
	number, err := strconv.Atoi(port)
	if err != nil || number < 1 || len(numbers) > 0 && !slices.Contains(numbers, strconv.Itoa(number)) {
		return Device{}, fmt.Errorf("%s has no port %.20q; its ports: %s", d.Name, port, listOrNone(numbers))
	}
	d.Port, d.named = number, true
	return d, nil
}

func listOrNone(names []string) string { return cmp.Or(strings.Join(names, ", "), "none") }

// efaModels begins the PCI ids of every generation of EFA.
const efaModels = "1d0f:efa"

func (m *Machine) adapter(name string) Device {
	dir := m.sys.follow(path.Join(rdmaDir, name))
	var dev Device
	if parent := m.sys.text(dir, "parent"); parent != "" {
		// An adapter made in software sits wherever its interface does.
		dev = m.netdev(parent, 0)
		dev.Model, dev.Emulated, dev.Virtual, dev.PCIe = "rxe", true, false, PCIe{}
		if strings.Contains(m.sys.text(dir, "node_type"), "RNIC") {
			dev.Model = "siw"
		}
	} else {
		dev = m.hardware(dir)
		dev.Model = cmp.Or(strings.ReplaceAll(m.sys.text(dir, "hca_type"), "+", ""), dev.Model)
		// Soft-iWARP has no parent file, and takes its interface's hardware as its own.
		dev.Emulated = dev.Emulated || strings.Contains(m.sys.text(dir, "node_desc"), "Software iWARP")
		dev.EFA = strings.HasPrefix(m.sys.pciModel(dev.dir), efaModels) || path.Base(m.sys.follow(path.Join(dev.dir, "driver"))) == "efa"
	}
	dev.Name, dev.RDMA, dev.Ports = name, true, m.sys.ports(path.Join(dir, "ports"))
	if len(dev.Ports) > 0 {
		dev.Port = dev.Ports[max(slices.IndexFunc(dev.Ports, func(p Port) bool { return p.State == "active" }), 0)].Number
	}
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
	if !m.sys.isLink(link) {
		return Device{Model: "virtual", Node: unknown, Emulated: true, doubt: "it has no hardware behind it"}
	}
	dev := Device{Model: "unknown", Node: unknown, doubt: "the kernel gives it no numa_node"}
	for at := m.sys.follow(link); strings.HasPrefix(at, "sys/"); at = path.Dir(at) {
		if model := m.sys.pciModel(at); dev.Model == "unknown" && model != "" {
			dev.Model = model
		}
		dev.dir = at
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
	if !m.sys.exists(dev.dir, "numa_node") && !m.sys.exists(dev.dir, "local_cpulist") {
		dev.dir = m.sys.follow(link) // the climb found no bus
	}
	dev.Virtual, dev.PCIe = m.sys.isLink(dev.dir, "physfn"), m.sys.pcie(dev.dir)
	return dev
}

// pciModel gives a function's ids as VENDOR:DEVICE, or "" for another folder.
func (s sysfs) pciModel(dir string) string {
	vendor, id := s.text(dir, "vendor"), s.text(dir, "device")
	if vendor == "" || id == "" {
		return ""
	}
	return slug(strings.TrimPrefix(vendor, "0x")) + ":" + slug(strings.TrimPrefix(id, "0x"))
}
