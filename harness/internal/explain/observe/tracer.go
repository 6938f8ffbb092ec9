package observe

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// tracer follows a program and its descendants with ptrace, the one way to see
// system calls that is open to an ordinary user.
type tracer struct {
	*callCounter
	threads map[int]*thread
}

// thread is a traced thread.
type thread struct {
	id int
	// launcher is set in a program that only starts the benchmark. Its calls are
	// many, and not the benchmark's.
	launcher bool
	inside   *Calls // the call that it last entered
}

// launcherName matches the programs that only build or start a benchmark.
var launcherName = regexp.MustCompile(`^(mpirun|mpiexec|orterun|orted|prterun|prted?|hydra_\w+|srun)(\.|$)|^(go|compile|link|asm|vet|cgo)$`)

// follow runs the traced program, and all that it starts, until it ends.
func (t *tracer) follow(pid int) (ending, error) {
	for {
		e, err := wait(-1)
		switch {
		case err != nil:
			return e, err
		case e.status.Stopped():
			signal := t.stopped(e, pid)
			request := unix.PTRACE_SYSCALL
			if t.ended() || t.threads[e.pid].launcher {
				request = unix.PTRACE_CONT
			}
			// It fails only if the thread has been killed, which wait then reports.
			_ = ptrace(request, e.pid, 0, uintptr(signal))
		case e.pid == pid:
			t.finish()
			return e, nil
		default:
			delete(t.threads, e.pid)
		}
	}
}

// ptrace bypasses Go's scheduler, for the reason given at wait.
func ptrace(request, tid int, address, data uintptr) unix.Errno {
	_, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, uintptr(request), uintptr(tid), address, data, 0, 0)
	return errno
}

const syscallStop = unix.SIGTRAP | 0x80

// stopped deals with a stopped thread, and gives the signal to deliver to it.
func (t *tracer) stopped(e ending, root int) unix.Signal {
	signal, th := e.status.StopSignal(), t.threads[e.pid]
	if th == nil {
		th = &thread{id: e.pid, launcher: isLauncher(e.pid)}
		t.threads[e.pid] = th
		if e.pid == root {
			_ = unix.PtraceSetOptions(root, unix.PTRACE_O_TRACESYSGOOD|unix.PTRACE_O_TRACEEXEC|
				unix.PTRACE_O_TRACEFORK|unix.PTRACE_O_TRACEVFORK|unix.PTRACE_O_TRACECLONE)
			t.executed(th)
			return 0
		}
		if signal == unix.SIGSTOP {
			return 0 // a new thread starts with this
		}
	}
	switch event := e.status.TrapCause(); {
	case signal == syscallStop:
		t.atCall(th)
	case event == unix.PTRACE_EVENT_EXEC:
		t.executed(th)
	case event <= 0:
		return signal
	}
	return 0
}

// callInfo is the start of the kernel's struct ptrace_syscall_info.
type callInfo struct {
	op     uint8
	_      [7]byte
	pc, sp uint64
	value  uint64 // the call's number on entry, and its result on exit
}

func (t *tracer) atCall(th *thread) {
	var info callInfo
	_, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(th.id), unsafe.Sizeof(info), uintptr(unsafe.Pointer(&info)), 0, 0)
	switch {
	case errors.Is(errno, unix.EIO):
		t.into.NoCalls = "that needs Linux 5.3 or later"
	case t.ended():
	case info.op == unix.PTRACE_SYSCALL_INFO_ENTRY:
		t.count(th, info)
	case info.op == unix.PTRACE_SYSCALL_INFO_EXIT && th.inside != nil && int64(info.value) == -int64(unix.EAGAIN):
		th.inside.Idle++
	}
}

func (t *tracer) executed(th *thread) {
	th.launcher = isLauncher(th.id)
	if text, err := os.ReadFile(procFile(th.id, "environ")); err == nil {
		t.into.Env = strings.FieldsFunc(string(text), func(r rune) bool { return r == 0 })
	}
}

func procFile(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func isLauncher(tid int) bool {
	program, _ := os.Readlink(procFile(tid, "exe"))
	return launcherName.MatchString(filepath.Base(program))
}

func tracingAdvice(err error) string {
	return fmt.Sprintf("tracing is forbidden (ptrace: %v); it needs kernel.yama.ptrace_scope at 1 or less and, in a container, --cap-add SYS_PTRACE", err)
}
