package perf

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// usage is the CPU time that a process spent, and the time that passed meanwhile.
// All of its threads count, since a library may make progress on its own.
type usage struct {
	CPU, Wall time.Duration
}

// during adds what f uses.
func (u *usage) during(f func() error) error {
	cpu, began := cpuTime(), time.Now()
	err := f()
	u.CPU, u.Wall = u.CPU+cpuTime()-cpu, u.Wall+time.Since(began)
	return err
}

// busy gives the number of CPUs that were kept busy, on average. The responder
// cannot tell the warm-up from the timed part, so this share of both stands for
// the timed part.
func (u usage) busy() float64 { return max(u.CPU.Seconds(), 0) / max(u.Wall, 1).Seconds() }

func cpuTime() time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &used) // Linux always has this clock
	return time.Duration(used.Nano())
}

// resetPeakMemory makes peakMemory forget the tests that came before.
func resetPeakMemory() { _ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0) }

// peakMemory gives the most bytes that this process has had resident, or 0 where
// the kernel does not say. The figure from getrusage would include the parent's.
func peakMemory() int64 {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib int64
	_, _ = fmt.Sscan(rest, &kib)
	return kib << 10
}
