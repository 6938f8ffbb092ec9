package topo_test

import (
	"encoding/json"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/engine/topo"
)

// answer is the part of `wiregauge topo --json` that is promised.
type answer struct {
	Microarch, Class, Placement string
	Sockets                     int
	Relaxed                     []string
	CPUs                        []int
}

// ask runs the real program, under the command in front if there is one.
func ask(t *testing.T, front []string, args ...string) answer {
	t.Helper()
	out := testenv.Run(t, "", nil, slices.Concat(front, []string{testenv.Bin(t, "wiregauge"), "topo", "--json"}, args)...)
	var a answer
	if err := json.Unmarshal([]byte(out.Stdout), &a); err != nil || out.Code != 0 || a.Relaxed == nil {
		t.Fatalf("topo %q: %v\n%s", args, err, out)
	}
	return a
}

func emulate(t *testing.T, cpu string) []string {
	t.Helper()
	if runtime.GOARCH != "amd64" {
		t.Skip("the program under test is not for x86-64")
	}
	return []string{testenv.Need(t, "qemu-x86_64", "qemu-user"), "-cpu", cpu}
}

// dump unpacks a real machine's /sys and /proc, and gives the sysroot.
func dump(t *testing.T, name string) string {
	t.Helper()
	testenv.Need(t, "bzip2", "bzip2")
	dir := t.TempDir()
	if out := testenv.Run(t, dir, nil, "tar", "-xjf", testenv.Data(t, "topology", name+".tar.bz2"), "--strip-components=1"); out.Code != 0 {
		t.Fatal(out)
	}
	return dir
}

func TestEmulatedCPUs(t *testing.T) {
	for cpu, want := range map[string]string{
		"Nehalem": "nehalem", "Westmere": "westmere", "SandyBridge": "sandybridge", "SandyBridge,model=45": "sandybridge",
		"IvyBridge": "ivybridge", "Haswell": "haswell", "Cascadelake-Server": "cascadelake",
		"EPYC": "zen1", "EPYC-Rome": "zen2", "EPYC-Milan": "zen3", "Haswell,model=254": "intel-06-fe",
	} {
		a := ask(t, emulate(t, cpu))
		if a.Microarch != want || !strings.Contains(a.Class, "/"+want+"/") || slices.Contains(a.Relaxed, "sandybridge") != (want == "sandybridge") {
			t.Errorf("%s: got %+v, want %s", cpu, a, want)
		}
	}
}

func TestRealMachines(t *testing.T) {
	type placed struct{ args, placement string }
	for name, machine := range map[string]struct {
		sockets int
		cases   []placed
	}{
		"sandybridge-2-sockets-mlx4": {2, []placed{
			{"--device mlx4_0", "same-node"}, {"--device 0 --cpus 0-7", "far-socket"}, {"--device ib0 --cpus 7,8", "far-socket"},
			{"--device eth1 --cpus 0-7", "same-node"}, {"--device eth0 --cpus 8-15", "far-socket"},
			{"--device scif0", "unknown"}, {"--device br0", "unknown"}, {"--device eth0.1015 --cpus 0,8", "unknown"},
		}},
		"offline-cpu0-node0": {2, []placed{{"", "same-node"}, {"--cpus 4,6", "same-socket"}, {"--cpus 4,5", "far-socket"}}},
		"amd-sparse-nodes":   {4, []placed{{"--cpus 18,23", "same-node"}, {"--cpus 12,18", "same-socket"}, {"--cpus 18,24", "far-socket"}}},
		"arm-2-sockets":      {2, []placed{{"--cpus 64,95", "same-node"}, {"--cpus 0,32", "same-socket"}, {"--cpus 63,64", "far-socket"}}},
	} {
		t.Run(name, func(t *testing.T) {
			root := dump(t, name)
			for _, c := range machine.cases {
				a := ask(t, nil, append(strings.Fields(c.args), "--sysroot", root)...)
				if a.Sockets != machine.sockets || a.Placement != c.placement || slices.Contains(a.Relaxed, "far-socket") != (c.placement == "far-socket") {
					t.Errorf("%s: got %+v, want %s on %d sockets", c.args, a, c.placement, machine.sockets)
				}
			}
		})
	}
}

func TestBothRules(t *testing.T) {
	root := dump(t, "sandybridge-2-sockets-mlx4")
	for cpu, want := range map[string][]string{"SandyBridge": {"sandybridge", "far-socket"}, "IvyBridge": {"far-socket"}} {
		if a := ask(t, emulate(t, cpu), "--sysroot", root, "--device", "mlx4_0", "--cpus", "0,1"); !slices.Equal(a.Relaxed, want) {
			t.Errorf("%s relaxes %q, want %q", cpu, a.Relaxed, want)
		}
	}
}

func TestAffinityMask(t *testing.T) {
	last := slices.Max(ask(t, nil).CPUs)
	taskset := []string{testenv.Need(t, "taskset", "util-linux"), "-c", topo.FormatCPUList([]int{last})}
	if a := ask(t, taskset); !slices.Equal(a.CPUs, []int{last}) {
		t.Errorf("confined to CPU %d, it chose %v", last, a.CPUs)
	}
	if a := ask(t, taskset, "--sysroot", "/"); len(a.CPUs) < min(2, runtime.NumCPU()) {
		t.Errorf("with a sysroot, it chose %v", a.CPUs)
	}
}

func TestBadInput(t *testing.T) {
	for want, args := range map[string][]string{
		"no CPUs in sys/devices": {"--sysroot", filepath.Join(t.TempDir(), "absent")},
		`no device "nonesuch"`:   {"--device", "nonesuch"},
		"runs backwards":         {"--cpus", "3-1"},
		"CPU 8000 is offline":    {"--cpus", "8000"},
	} {
		out := testenv.Run(t, "", nil, append([]string{testenv.Bin(t, "wiregauge"), "topo"}, args...)...)
		if out.Code != 2 || out.Stdout != "" || !strings.Contains(out.Stderr, want) {
			t.Errorf("%q: want exit 2 and %q, got %s", args, want, out)
		}
	}
}
