package launch

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// adoptOrphans makes this process the parent of every descendant whose own parent
// has gone. Otherwise init would collect them, and their CPU time with them. Call
// it while the mark is lent: without that, the orphans could not be found.
var adoptOrphans = sync.OnceFunc(func() {
	if ownMark.limits(0) {
		_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	}
})

// awaited holds the ids of the children that a Process waits for.
var awaited sync.Map

// descendants must run on the spawner, so that it never meets a child that is not
// yet known as awaited.
func descendants() []int {
	return slices.DeleteFunc(processes(), func(pid int) bool { return !ownMark.limits(pid) })
}

// reapOrphans collects the adopted children that have ended.
func reapOrphans() {
	var ended unix.Siginfo
	if unix.Waitid(unix.P_ALL, 0, &ended, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) != nil || ended.Signo == 0 {
		return
	}
	spawner() <- func() {
		for _, pid := range descendants() {
			if _, ours := awaited.Load(pid); !ours {
				_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil)
			}
		}
	}
}

// CPUTime gives the CPU time of this process and of all that it has launched,
// whether they have ended or not, and whether anyone waited for them or not.
func CPUTime() time.Duration {
	answer := make(chan time.Duration)
	spawner() <- func() {
		var total time.Duration
		for _, who := range []int{unix.RUSAGE_SELF, unix.RUSAGE_CHILDREN} {
			var usage unix.Rusage
			_ = unix.Getrusage(who, &usage)
			total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		}
		for _, pid := range descendants() {
			total += cpuTimeOf(pid)
		}
		answer <- total
	}
	return <-answer
}

// cpuTimeOf includes the time of the children that the process has waited for.
func cpuTimeOf(pid int) (total time.Duration) {
	const tick = 10 * time.Millisecond
	// The name before the last bracket may hold any text. The four times are the
	// 12th to 15th fields after it.
	stat, _ := os.ReadFile(procPath(pid, "stat"))
	if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) >= 15 {
		for _, field := range fields[11:15] {
			ticks, _ := strconv.Atoi(field)
			total += time.Duration(ticks) * tick
		}
	}
	return total
}

// limits reports whether a process has the mark as its limit on file locks.
func (m mark) limits(pid int) bool {
	var limit unix.Rlimit
	return unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) == nil && mark(limit.Cur) == m
}
