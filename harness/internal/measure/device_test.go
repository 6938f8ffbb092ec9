package measure

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
)

// twoAdapters makes the sysfs of a host with two sockets. Each has a PCI switch
// that holds an adapter with two ports and a GPU. The GPUs are of two models.
const twoAdapters = `set -e
put() { mkdir -p "${1%/*}"; echo "$2" >"$1"; }
put sys/devices/system/cpu/online 0-3
mkdir -p sys/class/infiniband
for n in 0 1; do
	for cpu in $((2*n)) $((2*n+1)); do put sys/devices/system/cpu/cpu$cpu/topology/physical_package_id $n; done
	put sys/devices/system/node/node$n/cpulist $((2*n))-$((2*n+1))
	switch=devices/pci0000:${n}0/0000:${n}0:00.0
	adapter=$switch/0000:${n}1:00.0 gpu=$switch/0000:${n}2:00.0
	put sys/$adapter/vendor 0x15b3; put sys/$adapter/numa_node $n
	put sys/$adapter/infiniband/mlx5_$n/hca_type MT4129
	for port in 1 2; do put sys/$adapter/infiniband/mlx5_$n/ports/$port/state '4: ACTIVE'; done
	ln -s ../.. sys/$adapter/infiniband/mlx5_$n/device
	ln -s ../../$adapter/infiniband/mlx5_$n sys/class/infiniband/
	put sys/$gpu/class 0x030200; put sys/$gpu/vendor 0x10de; put sys/$gpu/device 0x233$n; put sys/$gpu/numa_node $n
done`

// targetsOn gives the targets of one test, on a made-up host or with no sysroot on this one.
func targetsOn(t testing.TB, sysroot, test string) []*Target {
	t.Helper()
	s, err := suite.Parse("suite.yaml", "suite.yaml", []byte("version: 1\ntests:\n  - {name: t, "+test+"}"))
	if err != nil {
		t.Fatal(err)
	}
	r, err := NewRunner(sysroot, nil)
	if err != nil {
		t.Fatal(err)
	}
	targets, err := r.Targets(t.Context(), s.Tests)
	if err != nil {
		t.Fatal(err)
	}
	return targets
}

func madeUpHost(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	if out := testenv.Run(t, dir, nil, "sh", "-c", twoAdapters); out.Code != 0 {
		t.Fatal(out)
	}
	return dir
}

func commandOf(target *Target) string {
	job := options{}.spec([]*Target{target}, Build{}).Client.Job
	return strings.Join(slices.Concat(job.Env, job.Argv), " ") + " "
}

func TestEachProgramGetsTheAdapterInItsOwnSpelling(t *testing.T) {
	sysroot := madeUpHost(t)
	for test, want := range map[string]string{
		`device: "mlx5_0:2", engine: {test: put_bw, transport: verbs}`:                 "-d mlx5_0 --ib-port 2 ",
		`device: "mlx5_0:2", engine: {test: put_bw, transport: rc_mlx5}`:               "-d mlx5_0:2 ",
		`device: mlx5_0, engine: {test: put_bw, transport: rc_mlx5}`:                   "-d mlx5_0:1 ",
		`device: 1, engine: {test: tag_bw}`:                                            "-d mlx5_1:1 ",
		`device: mlx5_0, command: [ucx_perftest, -d, "{device}"]`:                      "-d mlx5_0:1 ",
		`device: mlx5_0, command: [ucx_perftest, -d, "{device}:2"]`:                    "-d mlx5_0:2 ",
		`device: "mlx5_0:2", command: [ib_write_bw, -d, "{device}"]`:                   "ib_write_bw -i 2 -d mlx5_0 ",
		`device: mlx5_0, command: [ib_write_bw, -d, "{device}"]`:                       "ib_write_bw -d mlx5_0 ",
		`device: mlx5_0, command: [b, "{device}"], env: {UCX_NET_DEVICES: "{device}"}`: "UCX_NET_DEVICES=mlx5_0:1 b mlx5_0 ",
		`device: "mlx5_0:2", command: [b, "{device}"]`:                                 "b mlx5_0:2 ",
	} {
		if got := commandOf(targetsOn(t, sysroot, test)[0]); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", test, got, want)
		}
	}
	targets := targetsOn(t, sysroot, `device: ["mlx5_0:1", "mlx5_0:2", "mlx5_0:3"], command: [b]`)
	if len(targets) != 3 || targets[0].Instance == targets[1].Instance || targets[1].Skip != "" || targets[2].Skip == "" {
		t.Errorf("want two instances and a port that is skipped, got %+v", targets)
	}
}

func TestATestKeepsToTheGPUsOfItsJob(t *testing.T) {
	sysroot := madeUpHost(t)
	t.Setenv("CUDA_VISIBLE_DEVICES", "1")
	for test, want := range map[string]string{
		`command: [b, "--use_cuda={gpu}"]`:                          "b --use_cuda=0 ",
		`command: [b], env: {CUDA_VISIBLE_DEVICES: "{gpu}"}`:        "CUDA_VISIBLE_DEVICES=1 ",
		`command: [sh, -c, 'CUDA_VISIBLE_DEVICES="{gpu}" b {gpu}']`: `CUDA_VISIBLE_DEVICES="1" b 0 `,
	} {
		// The other GPU is the one nearest to this adapter.
		target := targetsOn(t, sysroot, "device: mlx5_0, "+test)[0]
		if got := commandOf(target); !strings.Contains(got, want) || !strings.HasSuffix(target.Class, "2331") {
			t.Errorf("%s: got %q in class %s, want %q", test, got, target.Class, want)
		}
	}
	t.Setenv("CUDA_VISIBLE_DEVICES", "")
	if skip := targetsOn(t, sysroot, `command: [b, "{gpu}"]`)[0].Skip; !strings.Contains(skip, "no GPU") {
		t.Errorf("with an empty list, got %q", skip)
	}
}

func TestTheNearestGPUIsUsedAndItsModelIsInTheClass(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "0,1")
	sysroot := madeUpHost(t)
	const uses = `device: all, command: [b, "--gpu={gpu}"]`
	plain, withGPU := targetsOn(t, sysroot, `device: all, command: [b]`), targetsOn(t, sysroot, uses)
	for i, want := range []struct{ index, model string }{{"0", "2330"}, {"1", "2331"}} {
		if got := commandOf(withGPU[i]); got != "CUDA_DEVICE_ORDER=PCI_BUS_ID b --gpu="+want.index+" " {
			t.Errorf("%s runs %q", withGPU[i].Instance, got)
		}
		if added, ok := strings.CutPrefix(withGPU[i].Class, plain[i].Class+"+"); !ok || !strings.Contains(added, want.model) {
			t.Errorf("the class is %s with the GPU, and %s without", withGPU[i].Class, plain[i].Class)
		}
	}
	gpus, _ := filepath.Glob(sysroot + "/sys/devices/pci*/*/*2:00.0")
	for _, gpu := range gpus {
		if err := os.RemoveAll(gpu); err != nil {
			t.Fatal(err)
		}
	}
	if skip := targetsOn(t, sysroot, uses)[0].Skip; !strings.Contains(skip, "no GPU") {
		t.Errorf("with no GPU, got %q", skip)
	}
}
