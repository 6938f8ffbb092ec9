package topo

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func TestPlace(t *testing.T) {
	clustered := func() fake {
		return sockets("0-3", "4-7").node(0, "0-1", "10 12 21 21").node(1, "2-3", "12 10 21 21").
			node(2, "4-5", "21 21 10 12").node(3, "6-7", "21 21 12 10")
	}
	interleaved := func() fake { return sockets("0-3", "4-7").node(0, "0-7", "10") }
	ports := func() fake {
		return twoSockets().pci(netDir, "a", "1", "4-7").pci(netDir, "b", "1", "4-7").pci(netDir, "c", "0", "0-3")
	}
	virtio := twoSockets().file(pciPath("p/numa_node"), "1").file(pciPath("p/virtio0/vendor"), "0x1af4").
		link(pciPath("p/virtio0/net/eth0/device"), pciPath("p/virtio0")).link(netDir+"/eth0", pciPath("p/virtio0/net/eth0"))
	// The columns are nodes 0, 33 and 45.
	memoryOnly := sockets("0-3", "4-7").node(0, "0-3", "10 21 28").node(33, "4-7", "21 10 14").node(45, "", "28 14 10")
	masks := sockets("0-3", "4-7").file(nodePath(0)+"/cpumap", "00000000,0000000f").file(nodePath(1)+"/cpumap", "00000000,000000f0")

	for _, c := range []struct {
		name         string
		sys          fake
		cpus, device string
		want         Placement
		evidence     string
	}{
		{"one node", twoSockets(), "0,1", "", SameNode, "CPUs 0,1 are on socket 0 (node 0)"},
		{"two sockets", twoSockets(), "0,4", "", FarSocket, "CPU 0 is on socket 0 (node 0), CPU 4 is on socket 1 (node 1)"},
		{"another node is not another socket", clustered(), "0,2", "", SameSocket, "node 1"},
		{"two sockets in one node", interleaved(), "0,4", "", FarSocket, "socket 1"},
		{"no NUMA", sockets("0-3"), "0,1", "", SameSocket, "on socket 0"},
		{"a CPU that is not there", twoSockets(), "0,99", "", Unknown, "CPU 99 is on no known socket"},
		{"package id -1", twoSockets().file(cpuPath(0)+"/topology/physical_package_id", "-1"), "0,4", "", Unknown, "no known socket"},
		{"masks in place of lists", masks.pci(rdmaDir, "d", "1", ""), "4,5", "d", SameNode, "node 1"},

		{"near", twoSockets().pci(rdmaDir, "d", "1", "4-7"), "4,5", "d", SameNode, "d is on socket 1 (node 1)"},
		{"far", twoSockets().pci(rdmaDir, "d", "1", "4-7"), "0,1", "d", FarSocket, "CPUs 0,1 are on socket 0"},
		{"one end far", twoSockets().pci(rdmaDir, "d", "1", "4-7"), "4,1", "d", FarSocket, "CPU 1 is on socket 0"},
		{"beside its cluster", clustered().pci(rdmaDir, "d", "3", "6-7"), "4,5", "d", SameSocket, "node 3"},
		{"numa_node -1", twoSockets().pci(rdmaDir, "d", "-1", "0-7"), "0,4", "d", Unknown, "its numa_node is -1"},
		{"numa_node outranks the list", twoSockets().pci(rdmaDir, "d", "1", "0-3"), "0,1", "d", FarSocket, "node 1"},
		{"and a list of all", twoSockets().pci(rdmaDir, "d", "1", "0-7"), "0,1", "d", FarSocket, "node 1"},
		{"only a list", twoSockets().pci(rdmaDir, "d", "", "4-7"), "4,5", "d", SameNode, "node 1"},
		{"only a list of all", twoSockets().pci(rdmaDir, "d", "", "0-7"), "4,5", "d", Unknown, "no numa_node"},
		{"its node spans sockets", interleaved().pci(rdmaDir, "d", "0", "0-7"), "0,1", "d", SameNode, "sockets 0,1"},
		{"the list tells which", interleaved().pci(rdmaDir, "d", "0", "4-7"), "0,1", "d", FarSocket, "socket 1"},
		{"its node has no CPUs", memoryOnly.pci(rdmaDir, "d", "45", ""), "4,5", "d", SameSocket, "socket 1 (node 45)"},
		{"its node is offline", twoSockets().pci(rdmaDir, "d", "7", ""), "0,1", "d", Unknown, "node 7"},
		{"virtio", virtio, "0,1", "eth0", FarSocket, "node 1"},
		{"a VLAN on a bond", ports().stacked("bond0", "a", "b").stacked("bond0.7", "bond0"), "0,1", "bond0.7", FarSocket, "bond0.7 is on socket 1"},
		{"a bond across sockets", ports().stacked("bond0", "a", "c", "b"), "0,1", "bond0", Unknown, "not all on one"},
		{"a loop of links", ports().stacked("x", "y").stacked("y", "x"), "0,1", "x", Unknown, "no hardware"},
		{"rxe", ports().file(rdmaDir+"/soft/parent", "a"), "0,1", "soft", FarSocket, "soft is on socket 1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := c.sys.machine()
			cpus, dev := mustParse(c.cpus), deviceOf(t, m, c.device)
			got, evidence := m.Place(cpus, dev)
			if got != c.want || !strings.Contains(evidence, c.evidence) {
				t.Errorf("got %s: %s\nwant %s: %s", got, evidence, c.want, c.evidence)
			}
			var want []Rule
			if c.want == FarSocket {
				want = []Rule{{RuleFarSocket, evidence}}
			}
			if rules := m.Rules(cpus, dev); !slices.Equal(rules, want) {
				t.Errorf("rules %v, want %v", rules, want)
			}
		})
	}
}

func TestPickCPUs(t *testing.T) {
	const siblings, cache = "topology/thread_siblings_list", "cache/index3/shared_cpu_list"
	sparse := sockets("0-7").node(0, "0-1", "10 16 22 12").node(2, "2-3", "16 10 16 22").
		node(33, "4-5", "22 16 10 16").node(34, "6-7", "22 16 12 10").pci(rdmaDir, "d", "34", "")
	for _, c := range []struct {
		name                string
		sys                 fake
		among, device, want string
	}{
		{"off the first core", twoSockets(), "", "", "1,2"},
		{"all there is", sockets("0-1"), "", "", "0,1"},
		{"near the device", twoSockets().pci(rdmaDir, "d", "1", ""), "", "d", "4,5"},
		{"as near as allowed", sparse, "0-5", "d", "4,5"},
		{"two cores", sockets("0-5").share(siblings, "0-1", "2-3", "4-5"), "", "", "2,4"},
		{"one core before two sockets", twoSockets().share(siblings, "2-3"), "2-4", "", "2,3"},
		{"one cache", sockets("0-3").share(cache, "0-1", "2-3"), "", "", "2,3"},
		{"big cores", sockets("0-5").file("sys/devices/cpu_atom/cpus", "2-5"), "", "", "0,1"},
		{"two as given", twoSockets(), "5,0", "", "5,0"},
		{"only one", twoSockets(), "3", "", "3"},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := c.sys.machine()
			got, err := m.PickCPUs(mustParse(c.among), deviceOf(t, m, c.device))
			if err != nil || FormatCPUList(got) != c.want {
				t.Errorf("got %v, %v; want %s", got, err, c.want)
			}
		})
	}
}

func TestPickKeepsToTheMask(t *testing.T) {
	m := describe(sysfs{fstest.MapFS(twoSockets().pci(rdmaDir, "d", "1", ""))}, haswell, []int{0, 2, 3})
	if got, err := m.PickCPUs(nil, deviceOf(t, m, "d")); err != nil || !slices.Equal(got, []int{2, 3}) {
		t.Errorf("got %v, %v", got, err)
	}
	for among, want := range map[string]string{"2,4": "CPU 4 is outside", "2,8": "CPU 8 is offline or absent"} {
		if _, err := m.PickCPUs(mustParse(among), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", among, err, want)
		}
	}
}

func TestWithoutSysfs(t *testing.T) {
	m := describe(sysfs{fstest.MapFS{}}, haswell, []int{2, 3, 4})
	cpus, err := m.PickCPUs(nil, nil)
	if placement, _ := m.Place(cpus, nil); err != nil || len(cpus) != 2 || placement != Unknown || m.Sockets != 1 {
		t.Errorf("CPUs %v, %v, %s, %d sockets", cpus, err, placement, m.Sockets)
	}
}

func TestDevices(t *testing.T) {
	m := twoSockets().pci(rdmaDir, "mlx5_10", "0", "").pci(rdmaDir, "mlx5_2", "1", "").pci(netDir, "eth0", "0", "").
		file(pciPath("mlx5_2/class/mlx5_2/hca_type"), "MT4123").
		file(pciPath("mlx5_2/class/mlx5_2/ports/1/state"), "1: DOWN").
		file(pciPath("mlx5_10/class/mlx5_10/ports/1/state"), "1: DOWN").
		file(pciPath("mlx5_10/class/mlx5_10/ports/2/state"), "4: ACTIVE").machine()
	for _, c := range []struct {
		ask, name, model string
		down             bool
	}{
		{"0", "mlx5_2", "MT4123", true},
		{"1", "mlx5_10", "15b3:101b", false},
		{"mlx5_2:1", "mlx5_2", "MT4123", true},
		{"eth0", "eth0", "15b3:101b", false},
	} {
		if dev := deviceOf(t, m, c.ask); dev.Name != c.name || dev.Model != c.model || dev.Down() != c.down {
			t.Errorf("%s: got %+v", c.ask, dev)
		}
	}
	for _, ask := range []string{"2", "-1", "", "..", "../net/eth0", "mlx5"} {
		if _, err := m.Device(ask); err == nil || !strings.Contains(err.Error(), "mlx5_2, mlx5_10") {
			t.Errorf("%q: got %v, want the list of adapters", ask, err)
		}
	}
}

func TestAdvice(t *testing.T) {
	quiet := func() fake {
		return sockets("0-3").file(cpuPath(1)+"/cpufreq/scaling_governor", "performance").
			file(cpuDir+"/intel_pstate/no_turbo", "1").file("proc/loadavg", "2.10 0.5 0.1 3/200 99")
	}
	if advice := quiet().machine().Advice([]int{1, 2}); len(advice) != 0 {
		t.Errorf("a quiet machine gets %q", advice)
	}
	for want, sys := range map[string]fake{
		"CPU 2 has the powersave governor": quiet().file(cpuPath(2)+"/cpufreq/scaling_governor", "powersave"),
		"CPUs 1 and 2 are SMT siblings":    quiet().share("topology/thread_siblings_list", "1-2"),
		"work on CPUs 0,3":                 quiet().share("topology/thread_siblings_list", "0-1", "2-3"),
		"write 1 to /sys":                  quiet().file(cpuDir+"/intel_pstate/no_turbo", "0"),
		"write 0 to /sys":                  quiet().file(cpuDir+"/cpufreq/boost", "1"),
		"load average 6.5":                 quiet().file("proc/loadavg", "6.50 0.5 0.1 3/200 99"),
	} {
		if advice := sys.machine().Advice([]int{1, 2}); len(advice) != 1 || !strings.Contains(advice[0], want) {
			t.Errorf("got %q, want %q alone", advice, want)
		}
	}
}
