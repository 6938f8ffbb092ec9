package observe

import (
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// event names something that the kernel can count.
type event struct {
	kind   uint32
	config uint64
}

var hardwareCounters = map[string]event{
	Instructions: {unix.PERF_TYPE_HARDWARE, unix.PERF_COUNT_HW_INSTRUCTIONS},
	Cycles:       {unix.PERF_TYPE_HARDWARE, unix.PERF_COUNT_HW_CPU_CYCLES},
	CacheMisses:  {unix.PERF_TYPE_HARDWARE, unix.PERF_COUNT_HW_CACHE_MISSES},
}

// counters holds a file descriptor for each event that this machine can count.
type counters map[string]int

func openCounters(events map[string]event) counters {
	open := make(counters)
	for name, e := range events {
		fd, err := openEvent(unix.PerfEventAttr{
			Type: e.kind, Config: e.config, Bits: followChildren | unix.PerfBitExcludeKernel,
			Read_format: unix.PERF_FORMAT_TOTAL_TIME_ENABLED | unix.PERF_FORMAT_TOTAL_TIME_RUNNING,
		}, -1)
		if err == nil {
			open[name] = fd
		}
	}
	return open
}

// read adds the counts to totals. A counter that had to take turns with others
// is scaled up to the whole time.
func (c counters) read(totals map[string]float64) {
	for name, fd := range c {
		var raw [24]byte
		var reading struct{ Count, Enabled, Running uint64 }
		if _, err := unix.Read(fd, raw[:]); err != nil {
			continue
		}
		if _, err := binary.Decode(raw[:], binary.NativeEndian, &reading); err == nil && reading.Running > 0 {
			totals[name] = float64(reading.Count) * float64(reading.Enabled) / float64(reading.Running)
		}
	}
}
