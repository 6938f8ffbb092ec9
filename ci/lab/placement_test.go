//go:build lab

package lab

import (
	"slices"
	"strings"
	"testing"
)

type placement struct {
	Microarch, Placement string
	Sockets              int
	CPUs                 []int
	Relaxed              []string
}

func wantPlacement(t *testing.T, args, want string, cpus ...int) {
	t.Helper()
	got := decode[placement](t, expect(t, 0, nil, "wiregauge topo --json "+args).Stdout)
	relaxed := []string{"sandybridge"}
	if want == "far-socket" {
		relaxed = append(relaxed, want)
	}
	if got.Microarch != "sandybridge" || got.Sockets != 2 || got.Placement != want ||
		!slices.Equal(got.CPUs, cpus) || !slices.Equal(got.Relaxed, relaxed) {
		t.Errorf("topo %s: got %+v, want %s on CPUs %v, relaxing %q", args, got, want, cpus, relaxed)
	}
}

func TestPlacement(t *testing.T) {
	wantPlacement(t, "--device rxe0", "same-node", 2, 3)
	wantPlacement(t, "--device 1", "same-node", 0, 1)
	wantPlacement(t, "--device rxe0 --cpus 0,1", "far-socket", 0, 1)
	wantPlacement(t, "--cpus 1,2", "far-socket", 1, 2)
	wantPlacement(t, "--device lo --cpus 1,2", "unknown", 1, 2)
}

func TestPlacementOfAStackedInterface(t *testing.T) {
	expect(t, 0, nil, "ip link add upper link net0 type macvlan")
	defer expect(t, 0, nil, "ip link delete upper")
	wantPlacement(t, "--device upper --cpus 0,1", "far-socket", 0, 1)
}

func TestPlacementWithACPUOffline(t *testing.T) {
	fullPassOnly(t)
	const online = "/sys/devices/system/cpu/cpu3/online"
	write(t, online, "0")
	defer write(t, online, "1")
	wantPlacement(t, "--device rxe0 --cpus 2", "same-node", 2)
	if out := expect(t, 2, nil, "wiregauge topo --cpus 2,3"); !strings.Contains(out.Stderr, "CPU 3 is offline") {
		t.Error(out)
	}
}
