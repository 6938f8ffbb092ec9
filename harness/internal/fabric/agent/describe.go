package agent

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/engine/topo"
	"github.com/wiregauge/wiregauge/harness/internal/launch"
)

func describe(ctx context.Context, q Query) *Description {
	d := &Description{Version: record.Version(), Programs: make(map[string]Program), Devices: make(map[string]Device)}
	machine, err := topo.Load("")
	if err != nil {
		d.Error = err.Error()
		return d
	}
	d.Class, d.Microarch, d.Model, d.Sockets = machine.Class, machine.Microarch, machine.Model, machine.Sockets
	d.Rules = machine.Rules(nil, nil) // jobs run near their device, so only the CPU's can hold
	for _, name := range q.Programs {
		d.Programs[name] = findProgram(ctx, name)
	}
	for _, name := range slices.Concat(machine.Devices(), q.Devices) {
		d.Devices[name] = findDevice(machine, name)
	}
	d.Adapters = slices.DeleteFunc(slices.Clone(machine.Devices()), func(name string) bool { return d.Devices[name].Error != "" })
	return d
}

func findProgram(ctx context.Context, name string) Program {
	path, err := exec.LookPath(name)
	if name == launch.EngineName {
		path, err = launch.Engine()
	}
	if err != nil {
		return Program{Error: "has no " + name}
	}
	// perftest prints its version and then exits with status 1. There is no
	// time-out: a host on which this hangs is a hung host, for the harness to give up.
	out := launch.Run(ctx, launch.Spec{Argv: []string{path, "--version"}})
	line, _, _ := strings.Cut(strings.TrimSpace(string(out.Stdout)), "\n")
	words := strings.Fields(line)
	switch {
	case len(words) > 0:
		return Program{Path: path, Version: words[len(words)-1]}
	case out.Err != nil:
		return Program{Error: fmt.Sprintf("cannot run %s --version: %v: %.200s", path, out.Err, strings.TrimSpace(string(out.Stderr)))}
	}
	return Program{Path: path}
}

func findDevice(machine *topo.Machine, name string) Device {
	dev, err := machine.Device(name)
	switch {
	case err != nil:
		return Device{Error: err.Error()}
	case dev.Down():
		return Device{Error: dev.Name + " has no active port"}
	}
	return Device{Name: dev.Name, Model: dev.Model, RDMA: slices.Contains(machine.Devices(), dev.Name), Address: addressOf(dev.Name), CPUs: cpusNear(machine, dev)}
}

// addressOf prefers IPv4, and gives nothing for an RDMA adapter.
func addressOf(name string) (address string) {
	netdev, err := net.InterfaceByName(name)
	if err != nil {
		return ""
	}
	addresses, _ := netdev.Addrs()
	for _, a := range addresses {
		if network, ok := a.(*net.IPNet); ok && !network.IP.IsLinkLocalUnicast() {
			if address = network.IP.String(); network.IP.To4() != nil {
				break
			}
		}
	}
	return address
}

// cpusNear gives the whole of the device's NUMA node, not one CPU, since any
// number of jobs may use the device at once.
func cpusNear(machine *topo.Machine, dev topo.Device) []int {
	var allowed unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil {
		return nil
	}
	for _, node := range machine.Nodes() {
		if node.ID == dev.Node {
			return slices.DeleteFunc(slices.Clone(node.CPUs), func(cpu int) bool { return !allowed.IsSet(cpu) })
		}
	}
	return nil
}
