package topo

import (
	"fmt"
	"slices"
)

// PickCPUs chooses two CPUs for a measurement from among those given, or from
// the affinity mask if none is. They are as near the device as may be, on
// different cores where possible, and the same every time. Two that are given
// are kept in their order, and where only one may be used it is the result.
// The device may be nil.
func (m *Machine) PickCPUs(among []int, dev *Device) ([]int, error) {
	if len(among) == 0 {
		among = m.usable
	}
	if err := m.checkUsable(among); err != nil {
		return nil, err
	}
	sorted := slices.Compact(slices.Sorted(slices.Values(among)))
	switch {
	case len(sorted) == 1:
		return sorted, nil
	case len(among) == 2:
		return slices.Clone(among), nil
	}
	candidates := m.candidates(sorted, dev)
	var best []int
	var least drawbacks
	for i, a := range candidates {
		for _, b := range candidates[i+1:] {
			if cost := costOf(a, b); best == nil || slices.Compare(cost[:], least[:]) < 0 {
				best, least = []int{a.cpu, b.cpu}, cost
			}
		}
	}
	return best, nil
}

// MoreCPUs adds to some chosen CPUs until there are n, or none is left. It takes
// from those given, or from the affinity mask, the one that goes best with the rest.
func (m *Machine) MoreCPUs(chosen, among []int, n int) []int {
	if len(among) == 0 {
		among = m.usable
	}
	chosen = slices.Clone(chosen)
	left, costs := m.candidates(among, nil), make(map[int]drawbacks)
	take := func(taken candidate) {
		left = slices.DeleteFunc(left, func(c candidate) bool { return c.cpu == taken.cpu })
		for _, c := range left {
			worst := costs[c.cpu]
			for i, cost := range costOf(taken, c) {
				worst[i] = max(worst[i], cost)
			}
			// Two ranks that spin on one core are worse off than two on different sockets.
			worst[0] = max(worst[0], count(c.core == taken.core && c.core != unknown))
			costs[c.cpu] = worst
		}
	}
	for _, c := range m.candidates(chosen, nil) {
		take(c)
	}
	for len(chosen) < n && len(left) > 0 {
		best := slices.MinFunc(left, func(a, b candidate) int {
			x, y := costs[a.cpu], costs[b.cpu]
			return slices.Compare(x[:], y[:])
		})
		chosen = append(chosen, best.cpu)
		take(best)
	}
	return chosen
}

func (m *Machine) checkUsable(cpus []int) error {
	for _, cpu := range cpus {
		if _, usable := slices.BinarySearch(m.usable, cpu); usable {
			continue
		}
		if _, online := m.cpus[cpu]; online {
			return fmt.Errorf("CPU %d is outside this process's affinity mask; choose from %s", cpu, FormatCPUList(m.usable))
		}
		return fmt.Errorf("CPU %d is offline or absent; choose from %s", cpu, FormatCPUList(m.usable))
	}
	return nil
}

// candidate is a CPU with what bears on choosing it.
type candidate struct {
	cpuPlace
	cpu int
	// core and cache are the lowest CPU that shares each, or unknown.
	core, cache int
	far         bool // from the device
	distance    int  // from the device's node
	small       bool // an efficiency core of a hybrid CPU
}

func (m *Machine) candidates(cpus []int, dev *Device) []candidate {
	at := site{node: unknown}
	if dev != nil {
		at = m.siteOf(dev)
	}
	distance, small := m.distances(at.node), m.sys.list("sys/devices/cpu_atom/cpus")
	var candidates []candidate
	for _, cpu := range cpus {
		c := candidate{
			cpuPlace: m.placeOf(cpu), cpu: cpu, core: lowest(m.sys.siblings(cpu)),
			cache: lowest(m.sys.list(cpuPath(cpu), "cache/index3/shared_cpu_list")),
			far:   m.placeAt([]int{cpu}, at) == FarSocket, small: slices.Contains(small, cpu),
		}
		if at.node != unknown && c.node != at.node {
			c.distance = 1 + distance[c.node]
		}
		candidates = append(candidates, c)
	}
	return candidates
}

func lowest(cpus []int) int {
	if len(cpus) == 0 {
		return unknown
	}
	return cpus[0]
}

// drawbacks lists what speaks against two CPUs, the gravest first.
type drawbacks [8]int

func costOf(a, b candidate) drawbacks {
	return drawbacks{
		count(a.far || b.far),
		count(a.socket != b.socket),
		count(a.core == b.core && a.core != unknown),
		a.distance + b.distance,
		count(a.small) + count(b.small),
		count(a.node != b.node || a.node == unknown),
		count(a.cache != b.cache),
		count(a.cpu == 0 || a.core == 0 || b.core == 0), // the first core takes more than its share of interrupts
	}
}

func count(drawback bool) int {
	if drawback {
		return 1
	}
	return 0
}
