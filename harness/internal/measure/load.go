package measure

import (
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// loadWindow is long enough for the kernel's ticks of 10 ms to resolve a tenth of a CPU.
const loadWindow = 400 * time.Millisecond

// loadMeter follows how much of the measuring CPUs goes to other processes,
// which the reference probe is too short to see.
type loadMeter struct {
	cpus     []int
	readings []loadReading
}

type loadReading struct {
	at        time.Time
	idle, own float64 // seconds
}

// read gives the recent load, where 1 is a whole CPU: the time in which the
// CPUs were neither idle nor running the harness and its children.
func (m *loadMeter) read() float64 {
	idle, ok := m.idle()
	if !ok {
		return 0
	}
	now := loadReading{time.Now(), idle, cpuTime(unix.RUSAGE_SELF) + cpuTime(unix.RUSAGE_CHILDREN)}
	m.readings = append(m.readings, now)
	for len(m.readings) > 2 && now.at.Sub(m.readings[1].at) >= loadWindow {
		m.readings = m.readings[1:]
	}
	then := m.readings[0]
	wall := now.at.Sub(then.at).Seconds()
	if wall < loadWindow.Seconds()/4 {
		return 0
	}
	others := float64(len(m.cpus)) - (now.idle-then.idle+now.own-then.own)/wall
	return math.Round(100*max(others, 0)) / 100
}

func (m *loadMeter) idle() (seconds float64, ok bool) {
	text, _ := os.ReadFile("/proc/stat")
	found := 0
	for line := range strings.Lines(string(text)) {
		rest, isCPU := strings.CutPrefix(line, "cpu")
		if !isCPU || strings.HasPrefix(rest, " ") {
			continue
		}
		// The columns are: CPU, user, nice, system, idle, iowait, ...
		f := strings.Fields(rest)
		if len(f) < 6 {
			continue
		}
		if cpu, err := strconv.Atoi(f[0]); err == nil && slices.Contains(m.cpus, cpu) {
			idle, _ := strconv.ParseFloat(f[4], 64)
			iowait, _ := strconv.ParseFloat(f[5], 64)
			seconds += (idle + iowait) / 100
			found++
		}
	}
	// Some sandboxes show only zeros.
	return seconds, found == len(m.cpus) && seconds > 0
}

func cpuTime(who int) float64 {
	var usage unix.Rusage
	_ = unix.Getrusage(who, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}
