package perf

import (
	"bytes"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/wiregauge/wiregauge/engine/topo"
)

const maxCPUs = int(8 * unsafe.Sizeof(unix.CPUSet{}))

// seat is where one end's threads run.
type seat struct {
	CPUs   []int
	Pinned bool // otherwise CPUs is the affinity mask, and is left alone
	shared bool // the peer has nothing but this end's one CPU
}

// cpu gives a thread's CPU, or -1 where the scheduler chooses.
func (s seat) cpu(thread int) int {
	if !s.Pinned {
		return -1
	}
	return s.CPUs[thread%len(s.CPUs)]
}

// takeSeat settles with the peer who runs where.
func (e *end) takeSeat() error {
	own, theirs := seat{CPUs: e.CPUs, Pinned: len(e.CPUs) > 0}, seat{}
	if !own.Pinned {
		own.CPUs = allowedCPUs()
	}
	if err := e.peer.Exchange(own, &theirs); err != nil {
		return err
	}
	if e.seat = own; e.peer.SameKernel {
		e.seat = own.beside(theirs, e.peer.Leader)
	}
	return nil
}

// beside gives the seat that is left when the peer runs on the same CPUs.
func (s seat) beside(peer seat, leader bool) seat {
	same, pinned := slices.Equal(s.CPUs, peer.CPUs), s.Pinned && peer.Pinned
	switch {
	case same && len(s.CPUs) == 1:
		s.shared = true
	case same && pinned:
		s.CPUs = everyOther(s.CPUs, leader)
	case pinned && len(peer.CPUs) > 0:
		s.shared = s.CPUs[0] == peer.CPUs[0]
	}
	return s
}

func everyOther(cpus []int, fromFirst bool) []int {
	var half []int
	for i, cpu := range cpus {
		if (i%2 == 0) == fromFirst {
			half = append(half, cpu)
		}
	}
	return half
}

func allowedCPUs() []int {
	var mask unix.CPUSet
	var cpus []int
	if unix.SchedGetaffinity(0, &mask) == nil {
		for cpu, n := 0, mask.Count(); len(cpus) < n; cpu++ {
			if mask.IsSet(cpu) {
				cpus = append(cpus, cpu)
			}
		}
	}
	return cpus
}

// pickCPUs puts the best two CPUs first, and the rest in the order in which further threads or ranks should take them.
func pickCPUs(deviceName string) []int {
	allowed := allowedCPUs()
	if len(allowed) <= 2 {
		return allowed
	}
	machine, err := topo.Load("")
	if err != nil {
		return allowed
	}
	var near *topo.Device
	if device, err := machine.Device(deviceName); deviceName != "" && err == nil {
		near = &device
	}
	best, err := machine.PickCPUs(nil, near)
	if err != nil {
		return allowed
	}
	return machine.MoreCPUs(best, allowed, len(allowed))
}

// checkCPUs refuses a CPU that the kernel would not let this process use.
func checkCPUs(cpus []int) error {
	allowed := allowedCPUs()
	for _, cpu := range cpus {
		if !slices.Contains(allowed, cpu) && (cpu < 0 || cpu >= maxCPUs || !onCPU(cpu, func() {})) {
			return refusef("CPU %d cannot be used; this process may run on %s", cpu, topo.FormatCPUList(allowed))
		}
	}
	return nil
}

// onCPU calls f on a locked thread, which for that time is pinned to cpu unless
// that is negative. It reports whether the thread was pinned.
func onCPU(cpu int, f func()) (pinned bool) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before, only unix.CPUSet
	if cpu >= 0 && unix.SchedGetaffinity(0, &before) == nil {
		only.Set(cpu)
		if pinned = unix.SchedSetaffinity(0, &only) == nil; pinned {
			defer func() { _ = unix.SchedSetaffinity(0, &before) }()
		}
	}
	f()
	return pinned
}

// stolen gives the seconds that the hypervisor has ever taken from the CPUs of
// so many threads. Unpinned threads are charged the mean of those they may use.
func (s seat) stolen(threads int) float64 {
	stat, err := os.ReadFile("/proc/stat")
	if err != nil || len(s.CPUs) == 0 {
		return 0
	}
	if s.Pinned {
		return stealOf(stat, s.CPUs[:min(threads, len(s.CPUs))])
	}
	return stealOf(stat, s.CPUs) * min(float64(threads)/float64(len(s.CPUs)), 1)
}

func stealOf(stat []byte, cpus []int) float64 {
	const stealField, ticksPerSecond = 8, 100
	var ticks float64
	for line := range bytes.Lines(stat) {
		if !bytes.HasPrefix(line, []byte("cpu")) {
			break
		}
		fields := strings.Fields(string(line))
		if cpu, err := strconv.Atoi(fields[0][len("cpu"):]); err == nil && slices.Contains(cpus, cpu) && len(fields) > stealField {
			n, _ := strconv.ParseFloat(fields[stealField], 64)
			ticks += n
		}
	}
	return ticks / ticksPerSecond
}
