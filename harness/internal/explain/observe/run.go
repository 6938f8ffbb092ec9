package observe

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Run is the wrapper. It runs argv with the process's own streams, adds the
// observation to standard error, and gives the exit status as a shell would.
// The process should then exit.
func Run(request Request, argv []string) (int, error) {
	// The program inherits the events of the thread that forks it, and only that
	// thread may trace it.
	runtime.LockOSThread()
	// While this thread is in wait, no garbage can be collected, and the sampler
	// needs another to run on.
	collecting := debug.SetGCPercent(-1)
	runtime.GOMAXPROCS(2)
	// A server is stopped through its process group, so it gets these signals
	// too, and the wrapper must outlive it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT)

	o := &Observation{Period: request.Period.Seconds(), Counters: make(map[string]float64)}
	stacks := newStackTable(o)
	sampler, err := newSampler(request)
	if err != nil {
		o.NoSamples = samplingAdvice(err)
	}
	counters := openCounters(hardwareCounters)

	began := now()
	traced := request.Trace > 0
	pid, err := start(argv, traced)
	if traced && (errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EACCES)) {
		o.NoCalls, traced = tracingAdvice(err), false
		pid, err = start(argv, false)
	}
	if err != nil {
		return 0, fmt.Errorf("cannot run %s: %w", argv[0], err)
	}
	var pauses *pauser
	if sampler == nil && request.MayPause {
		pauses = startPauser(pid, request.Period, o)
	}
	var end ending
	if traced {
		counter := &callCounter{into: o, stacks: stacks, began: began, allowance: request.Trace.Seconds(), byNumber: make(map[uint64]*Calls)}
		end, err = (&tracer{counter, make(map[int]*thread)}).follow(pid)
	} else {
		end, err = wait(pid)
	}
	if err != nil {
		return 0, err
	}

	if pauses != nil {
		o.Samples = pauses.stop()
	}
	o.Seconds = seconds(now() - began)
	debug.SetGCPercent(collecting)
	o.Counters[PageFaults] = float64(end.usage.Minflt + end.usage.Majflt)
	o.Counters[ContextSwitches] = float64(end.usage.Nvcsw)
	counters.read(o.Counters)
	if sampler != nil {
		o.SeesKernel = sampler.seesKernel
		o.Samples, o.Events = replay(sampler.stop(), began, stacks)
		sampler.rename(o.Files)
	}
	if err := o.write(os.Stderr); err != nil || !end.status.Signaled() {
		return end.status.ExitStatus(), err
	}
	// The harness tells a server that it stopped from one that failed by this.
	if end.status.Signal() == syscall.SIGTERM {
		signal.Reset(syscall.SIGTERM)
		_ = unix.Tgkill(os.Getpid(), unix.Gettid(), syscall.SIGTERM)
	}
	return 128 + int(end.status.Signal()), nil
}

func start(argv []string, traced bool) (pid int, err error) {
	path, err := exec.LookPath(argv[0])
	if err != nil {
		return 0, err
	}
	return syscall.ForkExec(path, argv, &syscall.ProcAttr{
		Env: os.Environ(), Files: []uintptr{0, 1, 2},
		Sys: &syscall.SysProcAttr{Ptrace: traced, Pdeathsig: syscall.SIGKILL},
	})
}

// ending is how a process ended or, under the tracer, why it stopped.
type ending struct {
	pid    int
	status unix.WaitStatus
	usage  unix.Rusage // with that of the children that it waited for
}

// wait bypasses Go's scheduler, whose wake-ups would double the cost of tracing.
func wait(pid int) (e ending, err error) {
	for {
		found, _, errno := unix.RawSyscall6(unix.SYS_WAIT4, uintptr(pid), uintptr(unsafe.Pointer(&e.status)), unix.WALL, uintptr(unsafe.Pointer(&e.usage)), 0, 0)
		if e.pid = int(found); errno == 0 {
			return e, nil
		} else if errno != unix.EINTR {
			return e, errno
		}
	}
}

// now reads, in nanoseconds, the clock that the kernel stamps samples with.
func now() int64 {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &t)
	return t.Nano()
}

func seconds(nanoseconds int64) float64 { return float64(nanoseconds) / 1e9 }
