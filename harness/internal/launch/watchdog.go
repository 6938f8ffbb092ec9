package launch

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// mark is a number that every descendant of one harness's children carries, so
// that they can be found after they have left their group or lost their parent.
// They carry it twice: in their environment, and as their limit on file locks,
// which Linux has long ignored and which survives "env -i".
type mark uint64

var ownMark = mark(1<<40 + rand.Uint64N(1<<60))

func (m mark) variable() string { return fmt.Sprintf("WIREGAUGE_RUN_%d=1", m) }

// lend marks the children that are started before restore is called.
func (m mark) lend() (restore func()) {
	var own unix.Rlimit
	if unix.Prlimit(0, unix.RLIMIT_LOCKS, nil, &own) != nil {
		return func() {}
	}
	// Under a lower hard limit this fails, and the environment has to do.
	_ = unix.Prlimit(0, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: uint64(m), Max: own.Max}, nil)
	return func() { _ = unix.Prlimit(0, unix.RLIMIT_LOCKS, &own, nil) }
}

func (m mark) isOn(pid int) bool {
	if m.limits(pid) {
		return true
	}
	env, _ := os.ReadFile(procPath(pid, "environ"))
	return bytes.Contains(env, []byte(m.variable()))
}

// killAll looks again after each kill, since a process may have forked just then.
func (m mark) killAll() {
	killed := map[int]bool{os.Getpid(): true}
	for found, deadline := true, time.Now().Add(grace); found && time.Now().Before(deadline); {
		found = false
		for _, pid := range processes() {
			if !killed[pid] && m.isOn(pid) {
				_ = unix.Kill(pid, unix.SIGKILL)
				killed[pid], found = true, true
			}
		}
	}
}

// Sweep kills every process that descends from a child of this harness, such
// as a server that made itself a daemon. Call it when no child should be left.
func Sweep() {
	done := make(chan struct{})
	spawner() <- func() {
		defer close(done)
		ownMark.killAll()
		if watchdog != nil {
			_ = watchdog.Process.Kill()
			_ = watchdog.Wait()
			watchdog = nil
		}
	}
	<-done
}

// watchdog is a second process that sweeps for a harness that could not, as
// after SIGKILL. It sleeps on a pipe, which the kernel closes when the harness
// ends. Only the spawner uses this variable.
var watchdog *exec.Cmd

const watchdogName = "wiregauge-watchdog"

// startWatchdog runs this same program under another name. If that fails,
// children still get their parent-death signal.
func startWatchdog() {
	if watchdog != nil {
		return
	}
	watchdog = &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{watchdogName, fmt.Sprint(ownMark)}, Dir: "/",
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if _, err := watchdog.StdinPipe(); err != nil || watchdog.Start() != nil {
		watchdog = nil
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
		_, _ = io.Copy(io.Discard, os.Stdin)
		mark(m).killAll()
	}
	os.Exit(0)
}
