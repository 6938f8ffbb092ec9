// Package ibnet knows how an InfiniBand fabric is cabled: how far apart two
// hosts are, and which switches their traffic cannot avoid. It reads the output
// of ibnetdiscover, and SuperBench's list of each host's adapters. Where there
// are several shortest paths it speaks only of what they all share, unless it is
// given the switches' forwarding tables too.
package ibnet

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/host"
	"github.com/wiregauge/wiregauge/harness/internal/textfile"
)

const maxBytes = 256 << 20

// Network is the switches of a fabric, and where the hosts are plugged in.
// Hosts are numbered as in the hostfile. It is not safe for concurrent use.
type Network struct {
	switches []string
	switchOf map[string]int // by its id
	cables   [][]int        // each switch's neighbours
	adapters [][]adapter    // each host's
	order    []int

	exits      map[[2]int]Hop  // by switch and port
	forwarding map[int][]uint8 // the port to each LID, for each switch that has a table

	// Hosts on the same switches form a group, and share their distances.
	groupOf   []int
	groups    [][]int
	hops      [][]int16 // by switch, filled in on demand
	distances [][]int16 // by group, likewise
}

type adapter struct {
	device string // may be empty
	leaf   int
	link
}

// is reports whether the adapter goes by a name such as mlx5_0 or mlx5_0:2.
func (a adapter) is(name string) bool {
	device, port, hasPort := strings.Cut(name, ":")
	return device != "" && strings.EqualFold(device, a.device) && (!hasPort || number(port) == a.port)
}

// Read reads the two files. Without an ibstat file, an adapter belongs to the
// host that its description begins with, as in "node01 mlx5_0".
func Read(discoverPath, ibstatPath string, hosts []string) (*Network, error) {
	text, err := textfile.Read(discoverPath, maxBytes)
	if err != nil {
		return nil, err
	}
	nodes, err := parseDiscover(discoverPath, string(text))
	if err != nil {
		return nil, err
	}
	var owners map[uint64]owner
	if ibstatPath != "" {
		if text, err = textfile.Read(ibstatPath, maxBytes); err != nil {
			return nil, err
		}
		if owners, err = parseIbstat(ibstatPath, string(text)); err != nil {
			return nil, err
		}
	}
	n := join(nodes, owners, hosts)
	if len(n.order) < 2 {
		return nil, fmt.Errorf("%s: only %d of the hostfile's %d hosts can be found in it; --ibstat must give each host's GUIDs under its name in the hostfile",
			discoverPath, len(n.order), len(hosts))
	}
	return n, nil
}

func join(nodes []node, owners map[uint64]owner, hosts []string) *Network {
	n := &Network{adapters: make([][]adapter, len(hosts))}
	n.addSwitches(nodes)
	hostOf := indexHosts(hosts)
	for _, node := range nodes {
		own := node.owner(owners)
		host, known := hostOf(own.host)
		if node.isSwitch || !known {
			continue
		}
		for _, l := range node.links {
			if leaf, ok := n.switchOf[l.peer]; ok {
				if len(n.adapters[host]) == 0 {
					n.order = append(n.order, host)
				}
				n.adapters[host] = append(n.adapters[host], adapter{own.device, leaf, l})
			}
		}
	}
	n.groupHosts()
	return n
}

func (n *Network) addSwitches(nodes []node) {
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(n node) bool { return !n.isSwitch })
	n.switchOf, n.exits = make(map[string]int), make(map[[2]int]Hop)
	described := make(map[string]int)
	for i, node := range nodes {
		n.switchOf[node.id] = i
		described[node.description]++
	}
	n.cables, n.hops = make([][]int, len(nodes)), make([][]int16, len(nodes))
	for i, node := range nodes {
		name := node.description
		if described[name] > 1 { // unmanaged switches all have their maker's name
			name += " (" + node.id + ")"
		}
		n.switches = append(n.switches, name)
		for _, l := range node.links {
			j, ok := n.switchOf[l.peer]
			if !ok {
				continue
			}
			n.exits[[2]int{i, l.port}], n.exits[[2]int{j, l.peerPort}] = Hop{i, l.port, j, l.peerPort}, Hop{j, l.peerPort, i, l.port}
			if !slices.Contains(n.cables[i], j) {
				n.cables[i], n.cables[j] = append(n.cables[i], j), append(n.cables[j], i)
			}
		}
	}
}

func (n node) owner(owners map[uint64]owner) owner {
	var described owner
	described.host, described.device, _ = strings.Cut(n.description, " ")
	if owners == nil {
		return described
	}
	// The system image, which comes first, is shared by a card's adapters.
	for _, guid := range slices.Backward(n.guids) {
		if own, ok := owners[guid]; ok {
			if own.device == "" {
				own.device = described.device
			}
			return own
		}
	}
	return owner{}
}

// indexHosts finds a host by its name, with or without its domain.
func indexHosts(hosts []string) func(name string) (int, bool) {
	short := func(name string) string {
		if _, err := netip.ParseAddr(name); err != nil {
			name, _, _ = strings.Cut(name, ".")
		}
		return name
	}
	exact, loose := make(map[string]int), make(map[string][]int)
	for i, listed := range hosts {
		name := strings.ToLower(host.Address(listed))
		exact[name] = i
		loose[short(name)] = append(loose[short(name)], i)
	}
	return func(name string) (int, bool) {
		name = strings.ToLower(name)
		if i, ok := exact[name]; ok {
			return i, true
		}
		if like := loose[short(name)]; len(like) == 1 {
			return like[0], true
		}
		return 0, false
	}
}

// Restrict forgets every adapter but those named, so that distances are the ones
// that their traffic travels. A host's other adapters may lead to another switch,
// such as one for storage, on which all hosts are neighbours. It changes nothing,
// and reports false, if under two hosts have an adapter of such a name.
func (n *Network) Restrict(devices []string) bool {
	other := func(a adapter) bool { return !slices.ContainsFunc(devices, a.is) }
	kept := make([][]adapter, len(n.adapters))
	for host, adapters := range n.adapters {
		kept[host] = slices.DeleteFunc(slices.Clone(adapters), other)
	}
	order := slices.DeleteFunc(slices.Clone(n.order), func(host int) bool { return len(kept[host]) == 0 })
	if len(order) < 2 {
		return false
	}
	n.adapters, n.order, n.groups, n.groupOf = kept, order, nil, nil
	n.groupHosts()
	return true
}

// adapterOf finds the port that a host uses as a device: its only one, or else the
// lowest of those with that name.
func (n *Network) adapterOf(host int, device string) (found adapter, ok bool) {
	for _, a := range n.adapters[host] {
		if (len(n.adapters[host]) == 1 || a.is(device)) && (!ok || a.port < found.port) {
			found, ok = a, true
		}
	}
	return found, ok
}

// Hosts lists the hosts that were found, in the order of ibnetdiscover's
// output, which is the order in which SuperBench pairs them.
func (n *Network) Hosts() []int { return n.order }

// Found reports whether a host is plugged into some switch.
func (n *Network) Found(host int) bool { return len(n.adapters[host]) > 0 }

// Switches names the switches, which are numbered by their place in this list.
func (n *Network) Switches() []string { return n.switches }

// Leaf gives the switch that a host's adapter is plugged into, or -1 where
// that is in doubt.
func (n *Network) Leaf(host int, device string) int {
	if leaves := n.groups[n.groupOf[host]]; len(leaves) == 1 {
		return leaves[0]
	}
	leaf := -1
	for _, a := range n.adapters[host] {
		if a.is(device) {
			if leaf >= 0 && leaf != a.leaf {
				return -1
			}
			leaf = a.leaf
		}
	}
	return leaf
}
