package measure

import (
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/proc"
)

// loadWindow is long enough for the kernel's ticks of 10 ms to resolve a tenth of a CPU.
const loadWindow = 400 * time.Millisecond

// loadMeter follows how much of the measuring CPUs goes to other processes, or is
// withheld by a quota. The reference probe is too short to see either.
type loadMeter struct {
	cpus     []int
	quotas   []quota
	readings []loadReading
}

type loadReading struct {
	at         time.Time
	idle, own  float64 // seconds
	throttling []throttling
}

func newLoadMeter(cpus []int) loadMeter {
	memberships, _ := os.ReadFile("/proc/self/cgroup")
	m := loadMeter{cpus: cpus, quotas: findQuotas(string(memberships), "/sys/fs/cgroup")}
	m.read()
	return m
}

// read gives the recent load, where 1 is a whole CPU: the time in which the CPUs
// were neither idle nor running the harness and its descendants, and what a quota
// withheld. It also gives the quota that did, in CPUs, or 0.
func (m *loadMeter) read() (load, quota float64) {
	idle, idleKnown := m.idle()
	now := loadReading{at: time.Now(), idle: idle, own: proc.CPUTime().Seconds()}
	for _, q := range m.quotas {
		now.throttling = append(now.throttling, q.read())
	}
	m.readings = append(m.readings, now)
	for len(m.readings) > 2 && now.at.Sub(m.readings[1].at) >= loadWindow {
		m.readings = m.readings[1:]
	}
	then := m.readings[0]
	wall := now.at.Sub(then.at).Seconds()
	if wall < loadWindow.Seconds()/4 {
		return 0, 0
	}
	for i, q := range m.quotas {
		if withheld := now.throttling[i].loadSince(then.throttling[i], wall); withheld > load {
			load, quota = withheld, q.cpus
		}
	}
	if idleKnown {
		load += max(0, float64(len(m.cpus))-(now.idle-then.idle+now.own-then.own)/wall)
	}
	return math.Round(100*load) / 100, quota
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
