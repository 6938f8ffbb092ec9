package topo

import (
	"fmt"
	"io/fs"
	"path"
	"strings"
	"testing"
	"testing/fstest"
)

var haswell = identity{vendor: "intel", brand: "Intel(R) Xeon(R) CPU E5-2680 v3 @ 2.50GHz", family: 6, model: 0x3f}

// fake builds the sysfs of machines for which there is no dump.
type fake fstest.MapFS

func (f fake) file(name, text string) fake {
	f[name] = &fstest.MapFile{Data: []byte(text + "\n")}
	return f
}

func (f fake) link(name, target string) fake {
	up := strings.Repeat("../", strings.Count(name, "/"))
	f[name] = &fstest.MapFile{Data: []byte(up + target), Mode: fs.ModeSymlink}
	return f
}

// sockets starts a machine with one list of CPUs for each socket.
func sockets(lists ...string) fake {
	f := fake{}.file(cpuDir+"/online", strings.Join(lists, ","))
	for id, list := range lists {
		for _, cpu := range mustParse(list) {
			f.file(cpuPath(cpu)+"/topology/physical_package_id", fmt.Sprint(id))
		}
	}
	return f
}

func (f fake) node(id int, cpus, distances string) fake {
	return f.file(nodePath(id)+"/cpulist", cpus).file(nodePath(id)+"/distance", distances)
}

// share writes each list into a file of every CPU that it names.
func (f fake) share(file string, lists ...string) fake {
	for _, list := range lists {
		for _, cpu := range mustParse(list) {
			f.file(path.Join(cpuPath(cpu), file), list)
		}
	}
	return f
}

func pciPath(name string) string { return "sys/devices/pci0000:00/" + name }

// pci adds a device of a class, on a PCI function of its own. An empty node or
// list leaves that file out.
func (f fake) pci(class, name, node, local string) fake {
	dir := pciPath(name)
	f.file(dir+"/vendor", "0x15b3").file(dir+"/device", "0x101b")
	if node != "" {
		f.file(dir+"/numa_node", node)
	}
	if local != "" {
		f.file(dir+"/local_cpulist", local)
	}
	return f.link(path.Join(class, name), dir+"/class/"+name).link(dir+"/class/"+name+"/device", dir)
}

func (f fake) stacked(name string, lowers ...string) fake {
	dir := "sys/devices/virtual/net/" + name
	for _, lower := range lowers {
		f.link(dir+"/lower_"+lower, path.Join(netDir, lower))
	}
	return f.link(path.Join(netDir, name), dir)
}

func (f fake) machine() *Machine { return describe(sysfs{fstest.MapFS(f)}, haswell, nil) }

func twoSockets() fake { return sockets("0-3", "4-7").node(0, "0-3", "10 21").node(1, "4-7", "21 10") }

func mustParse(list string) []int {
	if list == "" {
		return nil
	}
	cpus, err := ParseCPUList(list)
	if err != nil {
		panic(err)
	}
	return cpus
}

// deviceOf gives nil for no name.
func deviceOf(t *testing.T, m *Machine, name string) *Device {
	t.Helper()
	if name == "" {
		return nil
	}
	dev, err := m.Device(name)
	if err != nil {
		t.Fatal(err)
	}
	return &dev
}
