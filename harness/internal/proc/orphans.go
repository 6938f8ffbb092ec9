package proc

import (
	"bytes"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// awaited holds the ids of the children that a Process waits for.
var awaited sync.Map

// childEnded tells the collector of orphans to look again.
var childEnded = make(chan os.Signal, 1)

// AdoptOrphans makes this process the parent of every descendant whose own parent
// has gone. Otherwise init would collect them, and their CPU time with them. From
// then on, every child must be started through this package.
var AdoptOrphans = sync.OnceFunc(func() {
	signal.Notify(childEnded, unix.SIGCHLD)
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	go func() {
		for range childEnded {
			// There, it never meets a child that is not yet known as awaited.
			onSpawner(collectOrphans)
		}
	}()
})

func collectOrphans() {
	for {
		pid := endedChild()
		if _, ours := awaited.Load(pid); ours || pid == 0 {
			return
		}
		_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil)
	}
}

// collected notes that a Process has waited for its child, which may have hidden orphans.
func collected(pid int) {
	awaited.Delete(pid)
	select {
	case childEnded <- unix.SIGCHLD:
	default:
	}
}

// endedChild gives the id of a child that waits to be collected, or 0.
func endedChild() int {
	var info unix.Siginfo
	if unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) != nil {
		return 0
	}
	// Package unix leaves this part of siginfo_t unnamed.
	type childInfo struct {
		_   [3]int32
		_   [0]uintptr // what follows is aligned for a pointer
		pid int32
	}
	return int((*childInfo)(unsafe.Pointer(&info)).pid)
}

// CPUTime gives the CPU time of this process and of all that it has launched,
// whether they have ended or not. After AdoptOrphans, it does not matter whether
// anyone waited for them.
func CPUTime() (total time.Duration) {
	onSpawner(func() {
		for _, who := range []int{unix.RUSAGE_SELF, unix.RUSAGE_CHILDREN} {
			var usage unix.Rusage
			_ = unix.Getrusage(who, &usage)
			total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		}
		for _, pid := range processes() {
			if ownMark.limits(pid) {
				total += cpuTimeOf(pid)
			}
		}
	})
	return total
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
