package topo

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	pciDir     = "sys/bus/pci/devices"
	nvidiaDir  = "proc/driver/nvidia/gpus"
	uuidPrefix = "GPU-"

	nvidia = "10de"
	amd    = "1002"
	intel  = "8086"
)

// GPU is a graphics processor that can compute.
type GPU struct {
	// Index counts its maker's GPUs as a child of this process does: in the order
	// of an inherited list such as CUDA_VISIBLE_DEVICES, or else of their PCI
	// addresses, which is CUDA's under CUDA_DEVICE_ORDER=PCI_BUS_ID.
	Index   int    `json:"index"`
	Address string `json:"address"`
	// Model is its PCI ids, which no upgrade of the driver changes.
	Model string `json:"model"`
	// Name is what its driver calls it, if that is known.
	Name string `json:"name,omitempty"`
	// Node is its NUMA node, or -1 where that is unknown.
	Node int `json:"node"`
	// ListedAs gives, for each variable that can hold such a list, the value
	// that leaves only this GPU.
	ListedAs map[string]string `json:"listed_as"`

	dir, uuid string
}

// gpuClasses gives, for each maker, the PCI classes of its GPUs. A server's
// management controller is a display too, but from another maker, and Intel's
// plain displays are those inside its CPUs.
var gpuClasses = map[string][]string{
	nvidia: {"0x0300", "0x0302"},
	amd:    {"0x0300", "0x0302", "0x0380", "0x1200"},
	intel:  {"0x0302", "0x0380"},
}

// GPUs lists the GPUs that this process may use, by maker and index.
func (m *Machine) GPUs() (gpus []GPU) {
	reachable := m.reachableGPUs()
	for _, vendor := range []string{nvidia, amd, intel} {
		gpus = append(gpus, m.gpuShare.of(reachable[vendor], vendor)...)
	}
	return gpus
}

// reachableGPUs gives those of each maker that nothing but a variable keeps from
// this process, in the order of their addresses.
func (m *Machine) reachableGPUs() map[string][]GPU {
	gpus := map[string][]GPU{}
	driven := m.sys.names(nvidiaDir, "")
	for _, dir := range m.sys.pciFunctions() {
		class := m.sys.text(dir, "class")
		if !strings.HasPrefix(class, "0x03") && !strings.HasPrefix(class, "0x12") {
			continue
		}
		vendor, address := strings.TrimPrefix(m.sys.text(dir, "vendor"), "0x"), path.Base(dir)
		if !slices.ContainsFunc(gpuClasses[vendor], func(c string) bool { return strings.HasPrefix(class, c) }) {
			continue
		}
		// A container or a Slurm job sees every GPU on the bus, but CUDA counts
		// only those that it was given.
		if vendor == nvidia && len(driven) > 0 && (!slices.Contains(driven, address) || m.withheld(address)) {
			continue
		}
		gpus[vendor] = append(gpus[vendor], GPU{
			Address: address, Model: m.sys.pciModel(dir), Name: m.sys.nvidiaFact(address, "Model"),
			Node: m.sys.number(dir, "numa_node"), ListedAs: map[string]string{}, dir: dir,
			uuid: cmp.Or(m.sys.nvidiaFact(address, "GPU UUID"), uuidPrefix+m.sys.text(dir, "unique_id")),
		})
	}
	return gpus
}

// withheld reports whether this process is denied an NVIDIA GPU's device file.
func (m *Machine) withheld(address string) bool {
	minor := m.sys.nvidiaFact(address, "Device Minor")
	return m.live && minor != "" && unix.Access("/dev/nvidia"+minor, unix.R_OK|unix.W_OK) == unix.EPERM
}

func (s sysfs) nvidiaFact(address, key string) string {
	for line := range strings.Lines(s.text(nvidiaDir, address, "information")) {
		if value, ok := strings.CutPrefix(line, key+":"); ok {
			return trim(value)
		}
	}
	return ""
}

// pciFunctions lists the folder of every PCI function, by its address. A copy
// of /sys may lack the bus's links, and its tree is then searched.
func (s sysfs) pciFunctions() (dirs []string) {
	for _, address := range s.names(pciDir, "") {
		dirs = append(dirs, s.follow(path.Join(pciDir, address)))
	}
	if dirs == nil {
		for _, root := range s.names("sys/devices", "pci") {
			dirs = append(dirs, s.functionsUnder("sys/devices/pci"+root)...)
		}
	}
	slices.SortFunc(dirs, func(a, b string) int { return cmp.Compare(path.Base(a), path.Base(b)) })
	return dirs
}

func (s sysfs) functionsUnder(dir string) (dirs []string) {
	entries, _ := fs.ReadDir(s.FS, dir)
	for _, entry := range entries {
		if below := path.Join(dir, entry.Name()); entry.IsDir() && isPCIFunction(entry.Name()) {
			dirs = append(append(dirs, below), s.functionsUnder(below)...)
		}
	}
	return dirs
}

// NearestGPU gives the GPU that shares the most of the PCI tree with a device,
// or else the nearest by NUMA distance. Of equals it gives the first, and with
// a nil device the first of all.
func (m *Machine) NearestGPU(dev *Device) (GPU, bool) {
	gpus := m.GPUs()
	switch {
	case len(gpus) == 0:
		return GPU{}, false
	case dev == nil:
		return gpus[0], true
	}
	distances := m.distances(dev.Node)
	cost := func(g GPU) []int {
		away := dev.Node == unknown || g.Node != dev.Node
		return []int{-sharedBridges(dev.dir, g.dir), count(away), count(g.Node == unknown), distances[g.Node]}
	}
	return slices.MinFunc(gpus, func(a, b GPU) int { return slices.Compare(cost(a), cost(b)) }), true
}
