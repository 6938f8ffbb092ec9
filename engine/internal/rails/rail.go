// Package rails is the Go side of sending over several interfaces or RDMA
// devices at once: it finds the rails that the user named, and holds the
// all-to-all test, which checks that traffic is really spread over them.
//
// That test runs the same drivers as a bandwidth test with --rails, and then
// judges three layers apart, so that a failure says where to look: the data
// that arrived, the selector that chose a rail for each write, and the issue
// of the writes, as counted by the driver and by the kernel.
//
// The kernel's counters are the bytes sent in /proc/net/dev, an RDMA port's
// port_xmit_data, and Soft-RoCE's sent_pkts. They count every program's traffic,
// so they can show only that a rail sent too little.
package rails

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/internal/native"
)

// sysClass is a variable for the tests of hardware that they do not have.
var sysClass = "/sys/class"

// The policies by which a selector picks each message's rail.
const (
	RoundRobin = "round-robin"
	Random     = "random"
)

// Check refuses rails and a policy that are wrong on any host. The policy may be "".
func Check(names []string, policy string) error {
	switch {
	case policy != "" && policy != RoundRobin && policy != Random:
		return refusef("--policy takes %s or %s, not %.40q", RoundRobin, Random, policy)
	case len(names) > native.MaxRails:
		return refusef("--rails takes at most %d rails, not %d", native.MaxRails, len(names))
	case slices.ContainsFunc(names, func(name string) bool { return name == "" || len(name) > native.MaxName }):
		return refusef("each of --rails needs a name of 1 to %d bytes, as in --rails eth0,eth1", native.MaxName)
	}
	return nil
}

// Rail is one way out of this host.
type Rail struct {
	// Device is the network interface or RDMA device that should carry it.
	Device  string
	Port    int        // of an RDMA device
	Address netip.Addr // of an interface
}

func (r Rail) verbs() bool { return !r.Address.IsValid() }

// String gives the device, with its port if it has ports.
func (r Rail) String() string {
	if r.verbs() {
		return fmt.Sprintf("%s:%d", r.Device, r.Port)
	}
	return r.Device
}

// Driver gives the driver for some rails, and what it needs to know of them.
func Driver(rails []Rail, policy string) (native.Driver, native.RailParams) {
	driver, p := native.TCPRails, native.RailParams{Random: policy == Random, Seed: rand.Uint64()}
	for _, r := range rails {
		name := r.Address.String()
		if r.verbs() {
			driver, name = native.VerbsRails, r.String()
		}
		p.Names = append(p.Names, name)
	}
	return driver, p
}

// Find looks up rails on this host. Each is an interface, an address or subnet
// of one, or an RDMA device with an optional :PORT.
func Find(names []string) ([]Rail, error) {
	found := make([]Rail, len(names))
	for i, name := range names {
		var err error
		if found[i], err = find(name); err != nil {
			return nil, err
		}
		if found[i].verbs() != found[0].verbs() {
			return nil, refusef("of rails %s and %s, only one is an RDMA device; name rails of one kind", names[0], name)
		}
	}
	return found, nil
}

func find(name string) (Rail, error) {
	if rail, ok, err := findRDMA(name); ok {
		return rail, err
	}
	interfaces, err := net.Interfaces()
	if err != nil {
		return Rail{}, err
	}
	var known []string
	for _, device := range interfaces {
		addresses := usableAddresses(device)
		if address, ok := match(name, device.Name, addresses); ok {
			if device.Flags&net.FlagUp == 0 {
				return Rail{}, absentf("rail %s: %s is down", name, device.Name)
			}
			return Rail{Device: device.Name, Address: address}, nil
		}
		if device.Name == name {
			return Rail{}, absentf("rail %s has no IP address", name)
		}
		if len(addresses) > 0 {
			known = append(known, device.Name)
		}
	}
	return Rail{}, absentf("no rail %s on this host, which has %s",
		name, strings.Join(append(known, list(sysClass, "infiniband")...), ", "))
}

// usableAddresses gives IPv4 addresses first, and no link-local IPv6 ones.
func usableAddresses(device net.Interface) []netip.Prefix {
	all, _ := device.Addrs() // then it has none that can be used
	var usable []netip.Prefix
	for _, a := range all {
		if p, err := netip.ParsePrefix(a.String()); err == nil && (p.Addr().Is4() || !p.Addr().IsLinkLocalUnicast()) {
			usable = append(usable, p)
		}
	}
	slices.SortStableFunc(usable, func(a, b netip.Prefix) int { return a.Addr().BitLen() - b.Addr().BitLen() })
	return usable
}

// match gives the address of an interface that a rail's name stands for.
func match(name, device string, addresses []netip.Prefix) (netip.Addr, bool) {
	address, _ := netip.ParseAddr(name)
	subnet, _ := netip.ParsePrefix(name)
	for _, own := range addresses {
		switch {
		case name == device, own.Addr() == address, subnet.Contains(own.Addr()):
			return own.Addr(), true
		case address.IsLoopback() && own.Contains(address): // all of 127/8 is this host
			return address, true
		}
	}
	return netip.Addr{}, false
}

// exits names the physical ports under a rail: a VLAN, a bond and a Soft-RoCE
// device all leave by some other interface.
func (r Rail) exits() []string {
	if !r.verbs() {
		return lowest(r.Device)
	}
	if parent := read(sysClass, "infiniband", r.Device, "parent"); parent != "" {
		return lowest(parent)
	}
	return []string{r.String()}
}

func lowest(device string) []string {
	var ports []string
	for _, entry := range list(sysClass, "net", device) {
		if lower, ok := strings.CutPrefix(entry, "lower_"); ok {
			ports = append(ports, lowest(lower)...)
		}
	}
	if ports == nil {
		return []string{device}
	}
	return ports
}

// list gives the names in a folder, or none if it cannot be read.
func list(path ...string) []string {
	entries, _ := os.ReadDir(filepath.Join(path...))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// read gives a file's trimmed text, or "" if it cannot be read.
func read(path ...string) string {
	text, _ := os.ReadFile(filepath.Join(path...))
	return strings.TrimSpace(string(text))
}
