package ibnet

import (
	"fmt"
	"slices"
)

func (n *Network) groupHosts() {
	numbered := make(map[string]int)
	for _, adapters := range n.adapters {
		var leaves []int
		for _, a := range adapters {
			leaves = append(leaves, a.leaf)
		}
		slices.Sort(leaves)
		leaves = slices.Compact(leaves)
		key := fmt.Sprint(leaves)
		if _, ok := numbered[key]; !ok {
			numbered[key] = len(n.groups)
			n.groups = append(n.groups, leaves)
		}
		n.groupOf = append(n.groupOf, numbered[key])
	}
	n.distances = make([][]int16, len(n.groups))
}

// Distance counts the links on the shortest path between two hosts: 2 through
// one switch. It is -1 where there is no path.
func (n *Network) Distance(a, b int) int { return int(n.distancesFrom(a)[n.groupOf[b]]) }

// Farthest gives the greatest distance between two hosts.
func (n *Network) Farthest() (farthest int) {
	for _, host := range n.order {
		farthest = max(farthest, int(slices.Max(n.distancesFrom(host))))
	}
	return farthest
}

// distancesFrom gives a host's distance from each group.
func (n *Network) distancesFrom(host int) []int16 {
	from := n.groupOf[host]
	if n.distances[from] != nil {
		return n.distances[from]
	}
	hops := n.search(n.groups[from]...)
	for _, leaves := range n.groups {
		nearest := int16(-1)
		for _, leaf := range leaves {
			if d := hops[leaf] + 2; hops[leaf] >= 0 && (nearest < 0 || d < nearest) {
				nearest = d
			}
		}
		n.distances[from] = append(n.distances[from], nearest)
	}
	return n.distances[from]
}

// Path gives, for each step from one switch to another, the switch that every
// shortest path has there, or -1 where they differ. It is empty if there is no
// path.
func (n *Network) Path(from, to int) []int {
	out, back := n.hopsFrom(from), n.hopsFrom(to)
	length := out[to]
	path, choices := make([]int, length+1), make([]int, length+1)
	for s := range n.switches {
		if step := out[s]; length >= 0 && step >= 0 && step+back[s] == length {
			path[step] = s
			if choices[step]++; choices[step] > 1 {
				path[step] = -1
			}
		}
	}
	return path
}

func (n *Network) hopsFrom(s int) []int16 {
	if n.hops[s] == nil {
		n.hops[s] = n.search(s)
	}
	return n.hops[s]
}

// search gives each switch's hops from the nearest of the given ones, or -1.
func (n *Network) search(from ...int) []int16 {
	hops := slices.Repeat([]int16{-1}, len(n.switches))
	for _, s := range from {
		hops[s] = 0
	}
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		for _, next := range n.cables[queue[0]] {
			if hops[next] < 0 {
				hops[next] = hops[queue[0]] + 1
				queue = append(queue, next)
			}
		}
	}
	return hops
}
