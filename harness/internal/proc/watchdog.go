package proc

import (
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
)

// watchdog is a second process that cleans up for a harness that could not, as
// after SIGKILL. It reads its duties from a pipe, which the kernel closes when
// the harness ends. Only the spawner uses these variables.
var (
	watchdog   *exec.Cmd
	toWatchdog *gob.Encoder
	duties     = make(map[duty]bool)
)

const watchdogName = "wiregauge-watchdog"

// duty is a family of processes to end, or else litter to remove.
type duty struct {
	Mark    mark
	Session int
	Litter  Litter
}

// order gives the watchdog a duty, or takes it back.
type order struct {
	Duty      duty
	Cancelled bool
}

// entrust leaves a duty to the watchdog, until cancel is called.
func entrust(d duty) (cancel func()) {
	onSpawner(func() {
		startWatchdog()
		duties[d] = true
		tell(order{Duty: d})
	})
	return func() {
		onSpawner(func() {
			delete(duties, d)
			tell(order{Duty: d, Cancelled: true})
		})
	}
}

func tell(o order) {
	if watchdog != nil {
		_ = toWatchdog.Encode(o) // the harness works without one that has been killed
	}
}

// Sweep kills every process that descends from a benchmark of this harness,
// such as a server that made itself a daemon. Call it when no benchmark should
// be left. The watchdog ends too, unless it still has a duty.
func Sweep() {
	onSpawner(func() {
		if hasBenchmarked.Load() {
			ownMark.killAll(anySession)
		}
		if watchdog != nil && len(duties) == 0 {
			_ = watchdog.Process.Kill()
			_ = watchdog.Wait()
			watchdog = nil
		}
	})
}

// startWatchdog runs this same program under another name. If that fails,
// children still get their parent-death signal.
func startWatchdog() {
	if watchdog != nil {
		return
	}
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{watchdogName, fmt.Sprint(ownMark)}, Dir: "/",
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	pipe, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		return
	}
	watchdog, toWatchdog = cmd, gob.NewEncoder(pipe)
	for d := range duties {
		tell(order{Duty: d})
	}
}

// This is here and not in main, so that every program that launches has a
// watchdog, tests and benchmarks too.
func init() {
	if len(os.Args) != 2 || os.Args[0] != watchdogName {
		return
	}
	signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	if m, err := strconv.ParseUint(os.Args[1], 10, 64); err == nil {
		watch(mark(m), os.Stdin)
	}
	os.Exit(0)
}

// watch waits for the harness to end, and then does the duties that are left.
func watch(benchmarks mark, harness io.Reader) {
	left := make(map[duty]bool)
	for orders := gob.NewDecoder(harness); ; {
		var o order
		if orders.Decode(&o) != nil {
			break
		}
		left[o.Duty] = true
		if o.Cancelled {
			delete(left, o.Duty)
		}
	}
	// The processes go first, or they would write their files again.
	benchmarks.killAll(anySession)
	for d := range left {
		if d.Mark != 0 {
			d.Mark.endAll(d.Session)
		}
	}
	for d := range left {
		if d.Mark == 0 {
			d.Litter.remove()
		}
	}
}
