// Package topo describes the machine that a measurement runs on: which CPU it
// has, where its CPUs and network devices sit, and which relaxation rules
// follow from that.
//
// The CPU's identity comes from cpuid, and always describes the CPU that runs
// the program. Everything else comes from /sys and /proc, or from a copy of
// them. What the kernel does not say stays unknown, and is never guessed:
// a wrong guess would loosen a gate.
package topo

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// Machine is one host. It is safe for concurrent use.
type Machine struct {
	// Microarch is a lower-case name such as "sandybridge" or "zen3".
	Microarch string
	// Model is the CPU's brand name.
	Model string
	// Sockets counts the packages that have a CPU online.
	Sockets int
	// Class names the machines whose figures are comparable with this one's. It
	// never holds a "+", which joins it to an adapter's model.
	Class string

	id     identity
	sys    sysfs
	live   bool // it is the host that runs the program, and no copy
	online []int
	usable []int // online, and in the affinity mask
	cpus   map[int]cpuPlace
	nodes  []Node

	gpuShare gpuShare // this process's, even with a copy, since its children inherit it
}

// Load describes this machine, or with a sysroot the one whose /sys and /proc
// are copied there. The affinity mask does not apply to a sysroot.
func Load(sysroot string) (*Machine, error) {
	if sysroot != "" {
		m := describe(sysfs{os.DirFS(sysroot)}, hostIdentity(), nil)
		if len(m.online) == 0 {
			return nil, fmt.Errorf("sysroot %s: no CPUs in %s; name the folder that holds copies of sys and proc", sysroot, cpuDir)
		}
		m.gpuShare = inheritedShare()
		return m, nil
	}
	mask, err := affinity()
	if err != nil {
		return nil, err
	}
	m := describe(sysfs{os.DirFS("/")}, hostIdentity(), mask)
	m.live, m.gpuShare = true, inheritedShare()
	return m, nil
}

// describe reads a machine. A nil mask allows every CPU.
func describe(sys sysfs, id identity, mask []int) *Machine {
	m := &Machine{Microarch: id.microarch(), Model: id.modelName(), id: id, sys: sys}
	m.online = sys.onlineCPUs()
	if len(m.online) == 0 {
		m.online = mask // a container without /sys
	}
	m.usable = m.online
	if mask != nil {
		m.usable = mask // the kernel leaves offline CPUs out of it
	}
	m.nodes = sys.nodes(m.online)
	m.cpus = sys.cpuPlaces(m.online, m.nodes)
	m.Sockets = max(1, len(m.socketsOf(m.online)))
	if m.id.hypervisor == "" && m.id.arm {
		m.id.hypervisor = sys.firmwareHypervisor()
	}
	m.Class = m.id.class(m.Sockets)
	return m
}

// affinity gives the process's mask. It asks about the main thread, since the
// calling one may have been pinned for a measurement.
func affinity() ([]int, error) {
	set := unix.NewCPUSet(maxCPU + 1)
	if err := unix.SchedGetaffinityDynamic(os.Getpid(), set); err != nil {
		return nil, fmt.Errorf("reading the affinity mask: %w", err)
	}
	var cpus []int
	for cpu, n := 0, set.Count(); len(cpus) < n; cpu++ {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus, nil
}
