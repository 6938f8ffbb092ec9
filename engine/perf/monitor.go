package perf

import (
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wiregauge/wiregauge/engine/internal/native"
)

// Go's monitor thread wakes whenever a call into C or the kernel returns, and then
// every 70 us until it has taken the next such call's processor away. One stretch
// hardly notices. But a slice is over by then, so it would lose its CPU several
// times, which halves a stream's figure and makes it far noisier.

// monitorRest is how late the monitor may wake. Any other goroutine, such as one
// that interrupts the test, may have to wait twice as long.
const monitorRest = 50 * time.Millisecond

// runtimeThreads are those that a dedicated program had before it loaded any
// library. Go does not say which of them is the monitor, and the rest are idle.
var runtimeThreads []int

func noteRuntimeThreads() {
	runtimeThreads = nil
	tasks, _ := os.ReadDir("/proc/self/task") // without it, slices are only noisier
	for _, task := range tasks {
		if id, err := strconv.Atoi(task.Name()); err == nil {
			runtimeThreads = append(runtimeThreads, id)
		}
	}
}

// restMonitor keeps the monitor off the CPUs until wake is called. It leaves it
// alone in a test of several threads, which it has to start.
func (t *Test) restMonitor() (wake func()) {
	if !t.sliced() || t.Threads > 1 {
		return func() {}
	}
	own := unix.Gettid()
	slacken := func(slack time.Duration) {
		for _, id := range runtimeThreads {
			if id != own {
				native.SetSlack(id, slack)
			}
		}
	}
	slacken(monitorRest)
	return func() { slacken(0) }
}
