// Package ibnet knows how an InfiniBand fabric is cabled: how far apart two
// hosts are, and which switches their traffic cannot avoid. It reads the output
// of ibnetdiscover, and SuperBench's list of each host's adapters. It does not
// know the routing tables, so where there are several shortest paths it speaks
// only of what they all share.
package ibnet

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/hostfile"
	"github.com/wiregauge/wiregauge/harness/internal/textfile"
)

const maxBytes = 256 << 20

// Network is the switches of a fabric, and where the hosts are plugged in.
// Hosts are numbered as in the hostfile. It is not safe for concurrent use.
type Network struct {
	switches []string
	cables   [][]int     // each switch's neighbours
	adapters [][]adapter // each host's
	order    []int

	// Hosts on the same switches form a group, and share their distances.
	groupOf   []int
	groups    [][]int
	hops      [][]int16 // by switch, filled in on demand
	distances [][]int16 // by group, likewise
}

type adapter struct {
	device string // may be empty
	leaf   int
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
	switchOf := n.addSwitches(nodes)
	hostOf := indexHosts(hosts)
	for _, node := range nodes {
		own := node.owner(owners)
		host, known := hostOf(own.host)
		if node.isSwitch || !known {
			continue
		}
		for _, peer := range node.peers {
			if leaf, ok := switchOf[peer]; ok {
				if len(n.adapters[host]) == 0 {
					n.order = append(n.order, host)
				}
				n.adapters[host] = append(n.adapters[host], adapter{own.device, leaf})
			}
		}
	}
	n.groupHosts()
	return n
}

func (n *Network) addSwitches(nodes []node) (switchOf map[string]int) {
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(n node) bool { return !n.isSwitch })
	switchOf = make(map[string]int)
	described := make(map[string]int)
	for i, node := range nodes {
		switchOf[node.id] = i
		described[node.description]++
	}
	n.cables, n.hops = make([][]int, len(nodes)), make([][]int16, len(nodes))
	for i, node := range nodes {
		name := node.description
		if described[name] > 1 { // unmanaged switches all have their maker's name
			name += " (" + node.id + ")"
		}
		n.switches = append(n.switches, name)
		for _, peer := range node.peers {
			if j, ok := switchOf[peer]; ok && !slices.Contains(n.cables[i], j) {
				n.cables[i], n.cables[j] = append(n.cables[i], j), append(n.cables[j], i)
			}
		}
	}
	return switchOf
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
	for i, host := range hosts {
		name := strings.ToLower(hostfile.Address(host))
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
		if a.device == device && device != "" {
			if leaf >= 0 && leaf != a.leaf {
				return -1
			}
			leaf = a.leaf
		}
	}
	return leaf
}
