package topo

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// function adds a PCI function at the end of a path of bridges, with files given
// as NAME=TEXT.
func (f fake) function(route string, files ...string) string {
	dir := "sys/devices/" + route
	for _, file := range files {
		name, text, _ := strings.Cut(file, "=")
		f.file(path.Join(dir, name), text)
	}
	f.link(path.Join(pciDir, path.Base(dir)), dir)
	return dir
}

// rdma adds an RDMA device to a PCI function. A port is STATE,LAYER,RATE.
func (f fake) rdma(name, function string, ports ...string) {
	dir := function + "/infiniband/" + name
	f.link(path.Join(rdmaDir, name), dir).link(dir+"/device", function)
	for i, port := range ports {
		for j, text := range strings.Split(port, ",") {
			f.file(fmt.Sprintf("%s/ports/%d/%s", dir, i+1, []string{"state", "link_layer", "rate"}[j]), text)
		}
	}
}

const (
	ndr      = "4: ACTIVE,InfiniBand,400 Gb/sec (4X NDR)"
	downPort = "1: DOWN,InfiniBand,2.5 Gb/sec (1X SDR)"
)

// gpuServer has two PCIe switches on one root complex, each with an adapter and
// a GPU, a lone GPU on the other socket, and a management controller's display.
func gpuServer() fake {
	f := twoSockets()
	gpu := func(route, node string) {
		f.function(route, "class=0x030200", "vendor=0x10de", "device=0x2330", "numa_node="+node)
	}
	nic := func(name, route, node string, ports ...string) {
		f.rdma(name, f.function(route, "class=0x020700", "vendor=0x15b3", "device=0x1021", "numa_node="+node), ports...)
	}
	f.function("pci0000:00/0000:00:1c.0/0000:02:00.0", "class=0x030000", "vendor=0x1a03", "device=0x2000", "numa_node=0")
	gpu("pci0000:10/0000:10:01.0/0000:11:00.0/0000:12:00.0/0000:13:00.0", "0")
	nic("mlx5_1", "pci0000:10/0000:10:01.0/0000:11:00.0/0000:12:01.0/0000:14:00.0", "0", ndr)
	nic("mlx5_0", "pci0000:10/0000:10:02.0/0000:15:00.0/0000:16:00.0/0000:17:00.0", "0", downPort, ndr)
	gpu("pci0000:10/0000:10:02.0/0000:15:00.0/0000:16:01.0/0000:18:00.0", "0")
	gpu("pci0000:80/0000:80:01.0/0000:81:00.0", "1")
	nic("mlx5_2", "pci0000:90/0000:90:01.0/0000:91:00.0", "1", "4: ACTIVE,Ethernet,100 Gb/sec (2X HDR)")
	return f
}

func TestTheNearestGPUSharesTheMostOfThePCITree(t *testing.T) {
	withoutBus := gpuServer()
	for name := range withoutBus {
		if strings.HasPrefix(name, pciDir) {
			delete(withoutBus, name)
		}
	}
	for _, m := range []*Machine{gpuServer().machine(), withoutBus.machine()} {
		for adapter, want := range map[string]int{"mlx5_0": 1, "mlx5_1": 0, "mlx5_2": 2, "": 0} {
			if gpu, ok := m.NearestGPU(deviceOf(t, m, adapter)); !ok || gpu.Index != want || gpu.Model != "10de:2330" {
				t.Errorf("nearest to %q: %+v, want GPU %d", adapter, gpu, want)
			}
		}
	}
	if gpu, ok := twoSockets().machine().NearestGPU(nil); ok {
		t.Errorf("a machine with no GPU has %+v", gpu)
	}
}

func TestAContainerCountsOnlyItsOwnGPUs(t *testing.T) {
	gpus := gpuServer().file(nvidiaDir+"/0000:81:00.0/information", "Model: \t\t NVIDIA H100\nDevice Minor: \t 2").machine().GPUs()
	if len(gpus) != 1 || gpus[0].Index != 0 || gpus[0].Name != "NVIDIA H100" || gpus[0].Node != 1 {
		t.Errorf("got %+v", gpus)
	}
}

func TestADeviceKeepsItsPort(t *testing.T) {
	m := gpuServer().machine()
	for name, want := range map[string]string{
		"mlx5_0":   "mlx5_0 2 InfiniBand 5e+10 false",
		"mlx5_0:1": "mlx5_0:1 1 InfiniBand 3.125e+08 true",
		"0:2":      "mlx5_0:2 2 InfiniBand 5e+10 false",
		"mlx5_2":   "mlx5_2 1 Ethernet 1.25e+10 false",
	} {
		d := deviceOf(t, m, name)
		if got := fmt.Sprint(d.Label(), " ", d.Port, " ", d.Link().LinkLayer, " ", d.Link().BytesPerSecond(), " ", d.Down()); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
	for _, name := range []string{"mlx5_0:3", "mlx5_0:0", "mlx5_0:x"} {
		if _, err := m.Device(name); err == nil || !strings.Contains(err.Error(), "its ports: 1, 2") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestVirtualAndManagementDevicesAreLeftOut(t *testing.T) {
	f := twoSockets()
	physical := f.function("pci0000:00/0000:01:00.0", "numa_node=0", "infiniband_verbs/uverbs0/ibdev=mlx5_0")
	f.rdma("mlx5_0", physical, ndr)
	f.rdma("smi0", physical, ndr)
	f.rdma("renamed", physical, ndr)
	f.rdma("mlx5_1", f.function("pci0000:00/0000:01:00.1", "numa_node=0"), ndr)
	f.link("sys/devices/pci0000:00/0000:01:00.1/physfn", physical)
	f.rdma("mlx5_2", f.function("pci0000:00/0000:02:00.1", "numa_node=0"), ndr)
	f.link("sys/devices/pci0000:00/0000:02:00.1/physfn", "sys/devices/pci0000:00/0000:02:00.0")
	f.rdma("mlx5_3", f.function("pci0000:00/0000:03:00.0", "numa_node=0", "vpd=\x82MLX:SMDL=SW_MNG"), ndr)
	f.rdma("rdmap4s0", f.function("pci0000:00/0000:04:00.0", "numa_node=0", "vendor=0x1d0f", "device=0xefa1"), ndr)
	f.stacked("veth0").file(rdmaDir+"/rxe0/parent", "veth0")

	got := map[string]string{}
	for _, d := range f.machine().Adapters() {
		kind, _, _ := strings.Cut(d.LeftOut, ",")
		got[d.Name] = kind + map[bool]string{true: "efa"}[d.EFA] + map[bool]string{true: "emulated"}[d.Emulated]
	}
	const management = "a management device"
	want := map[string]string{
		"mlx5_0": "", "mlx5_1": "a virtual function of mlx5_0", "mlx5_2": "", "mlx5_3": management,
		"smi0": management, "renamed": management, "rdmap4s0": "efa", "rxe0": "emulated",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestPCIeShortfall(t *testing.T) {
	link := func(speed, width string) []string {
		return []string{"numa_node=0", "current_link_speed=" + speed, "current_link_width=" + width, "max_link_speed=32.0 GT/s PCIe", "max_link_width=16"}
	}
	full := link("32.0 GT/s PCIe", "16")
	for _, c := range []struct {
		bridge, own []string
		want        string
	}{
		{full, full, ""},
		{full, link("Unknown", "0"), ""},
		{append(link("2.5 GT/s", "1"), "vendor=0x1b36"), full, ""},
		{full, link("32.0 GT/s PCIe", "8"), "its PCIe link is x8 at 32 GT/s, and the adapter can do x16 at 32 GT/s"},
		{link("8 GT/s", "16"), full, "the PCIe link of the bridge 0000:00:01.0 above it is x16 at 8 GT/s, and the adapter can do x16 at 32 GT/s"},
	} {
		f := twoSockets()
		f.function("pci0000:00/0000:00:01.0", c.bridge...)
		f.rdma("mlx5_0", f.function("pci0000:00/0000:00:01.0/0000:01:00.0", c.own...), ndr)
		if got := deviceOf(t, f.machine(), "mlx5_0").PCIe.Shortfall(); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestCountersShowWhatRose(t *testing.T) {
	f := gpuServer()
	port := path.Join("sys/devices/pci0000:10/0000:10:02.0/0000:15:00.0/0000:16:00.0/0000:17:00.0/infiniband/mlx5_0/ports/2")
	read := func(files ...string) Counters {
		for _, file := range files {
			name, text, _ := strings.Cut(file, "=")
			f.file(path.Join(port, name), text)
		}
		m := f.machine()
		c, err := m.Counters(*deviceOf(t, m, "mlx5_0"))
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
	before := read("counters/symbol_error=65535", "counters/link_downed=1", "counters/port_rcv_errors=90", "counters/port_xmit_wait=1",
		"counters/port_xmit_discards=N/A (no PMA)", "hw_counters/packet_seq_err=5", "counters/port_xmit_data=100")
	after := read("counters/link_downed=2", "counters/port_rcv_errors=3", "counters/port_xmit_wait=9", "counters/port_xmit_discards=7")
	rises := after.Since(before)
	if fmt.Sprint(rises) != "[link_downed +1 port_rcv_errors +3]" || !rises[0].Flapped() || rises[1].Flapped() {
		t.Errorf("rose: %v", rises)
	}
	if !slices.Equal(after.Saturated(), []string{"symbol_error"}) {
		t.Errorf("saturated: %v", after.Saturated())
	}
	if !after.Idle(before) || read("counters/port_xmit_data=101").Idle(before) {
		t.Error("traffic was misjudged")
	}
	m := f.machine()
	if _, err := m.Counters(*deviceOf(t, m, "mlx5_1")); err == nil {
		t.Error("a port with no counters gave no error")
	}
}

func TestAWarningWhenNoCPUIsNearAnAdapter(t *testing.T) {
	m := gpuServer().machine()
	m.usable = []int{1, 2}
	if cpus, warning := m.CPUsNear(deviceOf(t, m, "mlx5_0")); !slices.Equal(cpus, []int{1, 2}) || warning != "" {
		t.Errorf("near: %v, %q", cpus, warning)
	}
	if cpus, warning := m.CPUsNear(deviceOf(t, m, "mlx5_2")); len(cpus) > 0 || !strings.Contains(warning, "no CPU near mlx5_2") {
		t.Errorf("far: %v, %q", cpus, warning)
	}
}
