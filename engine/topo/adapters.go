package topo

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// Adapters describes every RDMA device, in the order of [Machine.Devices]. Those
// that a test of all adapters should pass over have LeftOut set.
func (m *Machine) Adapters() []Device {
	var all []Device
	for _, name := range m.Devices() {
		all = append(all, m.adapter(name))
	}
	for i := range all {
		all[i].LeftOut = m.whyLeftOut(all[i], all)
	}
	return all
}

// whyLeftOut keeps a virtual function whose physical one is out of sight, as in
// a guest: it is then the only way to its link.
func (m *Machine) whyLeftOut(dev Device, all []Device) string {
	if m.manages(dev, all) {
		return "a management device, which carries no traffic"
	}
	if !dev.Virtual {
		return ""
	}
	physical := m.sys.follow(path.Join(dev.dir, "physfn"))
	if i := slices.IndexFunc(all, func(d Device) bool { return d.dir == physical && !m.manages(d, all) }); i >= 0 {
		return "a virtual function of " + all[i].Name
	}
	return ""
}

// manages recognises a device that is only for managing a subnet or a switch.
// Sysfs does not give a device's type. ConnectX's management (SMI) devices are
// called smiN, and share a PCI function with an adapter but have no verbs. The
// bridges that manage an HGX board's NVLink switches say so in their product
// data, which only root can read.
func (m *Machine) manages(dev Device, all []Device) bool {
	hasVerbs := func(d Device) bool {
		dir := path.Join(d.dir, "infiniband_verbs")
		return d.dir == dev.dir && slices.ContainsFunc(m.sys.names(dir, ""), func(entry string) bool {
			return m.sys.text(dir, entry, "ibdev") == d.Name
		})
	}
	switch {
	case strings.HasPrefix(dev.Name, "smi"), strings.Contains(m.sys.text(rdmaDir, dev.Name, "node_type"), "switch"):
		return true
	case dev.Emulated || dev.dir == "":
		return false
	}
	return !hasVerbs(dev) && slices.ContainsFunc(all, hasVerbs) || strings.Contains(m.sys.text(dev.dir, "vpd"), "SW_MNG")
}

// CPUsNear lists the CPUs that this process may use on a device's NUMA node, or
// failing that on its socket. It gives none where the device's place is unknown,
// and none with a warning where every usable CPU is on another socket. There is
// a warning too where only the socket's other nodes can be used.
func (m *Machine) CPUsNear(dev *Device) (cpus []int, warning string) {
	at := m.siteOf(dev)
	if len(at.sockets) == 0 {
		return nil, ""
	}
	usableOf := func(near func(cpuPlace) bool) []int {
		return slices.DeleteFunc(slices.Clone(m.usable), func(cpu int) bool { return !near(m.placeOf(cpu)) })
	}
	if cpus = usableOf(func(p cpuPlace) bool { return at.node != unknown && p.node == at.node }); len(cpus) > 0 {
		return cpus, ""
	}
	cpus = usableOf(func(p cpuPlace) bool { return slices.Contains(at.sockets, p.socket) })
	nodeHasCPUs := at.node != unknown && slices.ContainsFunc(m.online, func(cpu int) bool { return m.placeOf(cpu).node == at.node })
	if len(cpus) > 0 && !nodeHasCPUs {
		return cpus, ""
	}
	return cpus, fmt.Sprintf("no CPU near %s can be used: it is on %s, and this process may run only on %s, so it may measure slow; "+
		"give the job all of the host's CPUs", dev.Name, at, counted("CPU", m.usable))
}
