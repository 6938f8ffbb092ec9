package host

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/engine/topo"
	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

// Query asks what a host has.
type Query struct {
	Programs []string `json:"programs"`          // each is run with --version
	Devices  []string `json:"devices,omitempty"` // names or indexes; every RDMA adapter is described anyway
	CPUs     []int    `json:"cpus,omitempty"`    // those to measure on, if the host has them all
	Address  string   `json:"address,omitempty"` // the interface that has it is described too
}

// Description is a host's answer to a Query.
type Description struct {
	Version   string      `json:"version"`
	Protocol  int         `json:"protocol,omitempty"`
	Hostname  string      `json:"hostname,omitempty"`
	Class     string      `json:"class"`
	Microarch string      `json:"microarch"`
	Model     string      `json:"model"`
	Sockets   int         `json:"sockets"`
	Rules     []topo.Rule `json:"rules,omitempty"`  // those that hold wherever a job runs
	Default   Binding     `json:"default,omitzero"` // for a launch without a device

	Programs  map[string]Program `json:"programs"`
	Adapters  []string           `json:"adapters,omitempty"` // the RDMA ones that are up, and carry traffic of their own
	Devices   map[string]Device  `json:"devices,omitempty"`
	Interface string             `json:"interface,omitempty"` // the one that has the query's address
	Error     string             `json:"error,omitempty"`
}

// Program is a benchmark on a host.
type Program struct {
	Path    string `json:"path,omitempty"`
	Version string `json:"version,omitempty"`
	Error   string `json:"error,omitempty"`
}

// Device is an adapter or an interface on a host.
type Device struct {
	topo.Device
	Address string  `json:"address,omitempty"` // of an interface
	Binding Binding `json:"binding,omitzero"`
	// CPUs holds all the usable ones near it, for jobs that share the device.
	CPUs    []int  `json:"cpus,omitempty"`
	Warning string `json:"warning,omitempty"` // that none is near it
	Error   string `json:"error,omitempty"`
	// Counters has no Errors where none can be read.
	Counters topo.Counters `json:"counters,omitzero"`
}

// Binding is the adapter and the CPUs of a launch, and what follows from them.
type Binding struct {
	Device    string // without a port
	Adapter   catalog.Adapter
	GPU       *topo.GPU // of this job's, the one nearest to the adapter, if there is any
	CPUs      []int     // the server's and the client's, or one for both
	Class     string
	Placement topo.Placement
	Rules     []topo.Rule
}

// Bind picks two CPUs from among those given, or from all, as near the device
// as may be. The device may be nil.
func Bind(machine *topo.Machine, among []int, dev *topo.Device) (Binding, error) {
	cpus, err := machine.PickCPUs(among, dev)
	if err != nil {
		return Binding{}, err
	}
	b := Binding{CPUs: cpus, Class: machine.Class, Rules: machine.Rules(cpus, dev)}
	b.Placement, _ = machine.Place(cpus, dev)
	if dev != nil {
		b.Device, b.Class = dev.Name, b.Class+"+"+dev.Model
		b.Adapter = catalog.Adapter{Name: dev.Name, RDMA: dev.RDMA, Port: dev.Port}
	}
	if gpu, ok := machine.NearestGPU(dev); ok {
		b.GPU = &gpu
	}
	return b, nil
}

func describe(ctx context.Context, q Query) *Description {
	d := &Description{Version: record.Version(), Protocol: protocol, Programs: make(map[string]Program), Devices: make(map[string]Device)}
	machine, err := topo.Load("")
	if err != nil {
		d.Error = err.Error()
		return d
	}
	d.Hostname, _ = os.Hostname()
	d.Class, d.Microarch, d.Model, d.Sockets = machine.Class, machine.Microarch, machine.Model, machine.Sockets
	d.Rules = machine.Rules(nil, nil)
	if d.Default, err = Bind(machine, q.CPUs, nil); err != nil {
		q.CPUs = nil
		d.Default, _ = Bind(machine, nil, nil)
	}
	for _, name := range q.Programs {
		d.Programs[name] = findProgram(ctx, name)
	}
	if d.Interface = interfaceWith(q.Address); d.Interface != "" {
		q.Devices = append(slices.Clone(q.Devices), d.Interface)
	}
	for _, name := range slices.Concat(machine.Devices(), q.Devices) {
		d.Devices[name] = FindDevice(machine, name, q.CPUs)
	}
	for _, adapter := range machine.Adapters() {
		if adapter.LeftOut == "" && d.Devices[adapter.Name].Error == "" {
			d.Adapters = append(d.Adapters, adapter.Name)
		}
	}
	return d
}

func findProgram(ctx context.Context, name string) Program {
	path, err := find(name)
	if err != nil {
		return Program{Error: "has no " + name}
	}
	// perftest prints its version and then exits with status 1. There is no
	// time-out: a host on which this hangs is a hung host, for the harness to give up.
	out := proc.Run(ctx, proc.Spec{Argv: []string{path, "--version"}})
	line, _, _ := strings.Cut(strings.TrimSpace(string(out.Stdout)), "\n")
	words := strings.Fields(line)
	switch {
	case len(words) > 0:
		return Program{Path: path, Version: words[len(words)-1]}
	case out.Failure != nil:
		return Program{Error: fmt.Sprintf("cannot run %s --version: %v: %.200s", path, out.Failure, strings.TrimSpace(string(out.Stderr)))}
	}
	return Program{Path: path}
}

// FindDevice describes a device, with a binding from among the given CPUs.
func FindDevice(machine *topo.Machine, name string, among []int) Device {
	dev, err := machine.Device(name)
	if err != nil {
		return Device{Error: err.Error()}
	}
	d := Device{Device: dev, Address: addressOf(dev.Name)}
	if d.Binding, err = Bind(machine, among, &dev); err != nil {
		d.Error = err.Error()
	} else if dev.Down() {
		d.Error = dev.Label() + " has no active port"
	}
	d.CPUs, d.Warning = machine.CPUsNear(&dev)
	d.Counters, _ = machine.Counters(dev)
	return d
}

func interfaceWith(address string) string {
	netdevs, _ := net.Interfaces()
	for _, netdev := range netdevs {
		addresses, _ := netdev.Addrs()
		if slices.ContainsFunc(addresses, func(a net.Addr) bool { return strings.HasPrefix(a.String(), address+"/") }) {
			return netdev.Name
		}
	}
	return ""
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

// UsableCPUs lists the CPUs that this process may use.
func UsableCPUs() (cpus []int) {
	var mask unix.CPUSet
	_ = unix.SchedGetaffinity(os.Getpid(), &mask) // with no mask, jobs are not pinned
	for cpu := 0; len(cpus) < mask.Count(); cpu++ {
		if mask.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}
