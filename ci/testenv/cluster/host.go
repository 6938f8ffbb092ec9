package cluster

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/wiregauge/wiregauge/ci/testenv"
)

// Host is one machine of a cluster.
type Host struct {
	Name string

	cluster   *Cluster
	number    int       // the last byte of its addresses
	holder    *exec.Cmd // keeps the namespaces alive
	lifeline  io.Closer // the holder's standard input
	pid       int       // of the host's first process, as this machine numbers it
	identity  string    // of its UTS namespace, since the kernel reuses pid
	residents []int     // the first process and the daemons
	halted    sync.Once
}

// bootScript is a host's first process. It prints its id outside, reaps
// orphans while it waits for its input to close, and by ending makes the
// kernel kill the rest of its PID namespace.
const bootScript = `set -e
read -r pid _ </proc/self/stat
echo "$1" >/proc/sys/kernel/hostname
[ "$1" = head ] || mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t tmpfs -o mode=755 tmpfs /run
mount -t tmpfs tmpfs /dev/shm
mkdir -m 1777 /run/lock
mount --bind "$2/hosts" /etc/hosts
[ ! -e /etc/nsswitch.conf ] || mount --bind "$2/nsswitch.conf" /etc/nsswitch.conf
echo "$pid"
cat >/dev/null
[ "$1" != head ] || rm -rf "$2"`

func (h *Host) boot() error {
	var stderr bytes.Buffer
	cmd := exec.Command("unshare", "--net", "--uts", "--ipc", "--mount", "--pid", "--fork", "--kill-child",
		"sh", "-c", bootScript, "init", h.Name, h.cluster.dir)
	cmd.Stderr = &stderr
	// Out of reach of the terminal's Ctrl-C, so that it lives to tidy up.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	h.holder, h.lifeline = cmd, lifeline
	if _, err := fmt.Fscanln(bufio.NewReader(stdout), &h.pid); err != nil {
		h.halt()
		return fmt.Errorf("making its namespaces: %w: %s", err, &stderr)
	}
	h.identity = namespaceOf(h.pid, "uts")
	return nil
}

func (h *Host) halt() {
	h.halted.Do(func() {
		if h.holder == nil {
			return
		}
		entered := h.sharing("uts")
		// By signal as well: the head's commands are outside its PID
		// namespace, and a frozen host does not notice its lifeline.
		for _, p := range h.everyProcess() {
			if p.PID != h.pid {
				_ = syscall.Kill(p.PID, syscall.SIGKILL) // it may have just ended
			}
		}
		h.lifeline.Close()
		var ended atomic.Bool
		go func() {
			_ = h.holder.Wait() // its status says only that it was ended
			ended.Store(true)
		}()
		// A namespace lasts until its last zombie is reaped. An nsenter that
		// stopped with its frozen child must go on to do that; if this machine's
		// init is the one to, and does not, all that is left is dead already.
		await(10*time.Second, func() bool {
			for _, p := range entered {
				_ = syscall.Kill(p.PID, syscall.SIGCONT)
			}
			return ended.Load()
		})
	})
}

// Argv gives a command line that runs argv on this host, in the folder dir
// ("" is the current one).
//
// On the head, the process that it starts becomes argv itself. On the other
// hosts it stays as a parent that passes on the exit status but no signal:
// signal what Processes lists.
func (h *Host) Argv(dir string, argv ...string) []string {
	if dir == "" {
		dir, _ = os.Getwd() // if that fails, so will env, with a message
	}
	enter := []string{"nsenter", "--target", strconv.Itoa(h.pid), "--net", "--uts", "--ipc", "--mount"}
	if h != h.cluster.Head {
		enter = append(enter, "--pid")
	}
	return slices.Concat(enter, []string{"env", "--chdir=" + dir}, h.cluster.env(), argv)
}

// Command is Argv as a command that is ready to start.
func (h *Host) Command(dir string, argv ...string) *exec.Cmd {
	argv = h.Argv(dir, argv...)
	return exec.Command(argv[0], argv[1:]...)
}

// Run is testenv.Run on this host.
func (h *Host) Run(tb testing.TB, dir string, env []string, argv ...string) testenv.Outcome {
	tb.Helper()
	return testenv.Run(tb, "", env, h.Argv(dir, argv...)...)
}

// script runs shell commands on this host, with args as $1 and so on.
func (h *Host) script(text string, args ...string) error {
	return run(h.Command("/", append([]string{"sh", "-ec", text, "sh"}, args...)...))
}

// Kill pulls the host's plug: it falls silent, and all its processes end.
func (h *Host) Kill() error {
	err := h.Unplug()
	h.halt()
	return err
}

// Freeze makes the host hang. Its processes stop, sshd too, while its kernel
// goes on accepting connections.
func (h *Host) Freeze() {
	for _, p := range h.everyProcess() {
		if p.PID != h.pid && !slices.Equal(p.Args, []string{"cat"}) { // these two hold the lifeline
			_ = syscall.Kill(p.PID, syscall.SIGSTOP) // it may have just ended
		}
	}
}

// Process is a live process on a host.
type Process struct {
	PID  int // as this machine numbers it
	Args []string
}

// Processes lists what runs on the host, apart from the cluster's own daemons.
func (h *Host) Processes() []Process {
	return slices.DeleteFunc(h.everyProcess(), func(p Process) bool {
		return slices.Contains(h.residents, p.PID)
	})
}

// Leftovers waits for every host to be idle, and lists as "host: command" what
// is still running if that does not happen.
func (c *Cluster) Leftovers() []string {
	var left []string
	await(patience/2, func() bool {
		left = nil
		for _, h := range c.all {
			for _, p := range h.Processes() {
				left = append(left, h.Name+": "+strings.Join(p.Args, " "))
			}
		}
		return left == nil
	})
	return left
}

func (c *Cluster) noteResidents() error {
	for _, h := range c.all {
		for _, p := range h.everyProcess() {
			h.residents = append(h.residents, p.PID)
		}
	}
	return nil
}

func (h *Host) everyProcess() []Process {
	if h == h.cluster.Head {
		return h.sharing("uts")
	}
	return h.sharing("pid")
}

// sharing lists the processes in one of the host's namespaces.
func (h *Host) sharing(kind string) []Process {
	own := namespaceOf(h.pid, kind)
	if own == "" || namespaceOf(h.pid, "uts") != h.identity {
		return nil
	}
	entries, _ := os.ReadDir("/proc") // it was readable a line ago
	var found []Process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == h.holder.Process.Pid || namespaceOf(pid, kind) != own {
			continue
		}
		// A zombie has no command line.
		if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); len(line) > 0 {
			found = append(found, Process{pid, strings.Split(strings.TrimRight(string(line), "\x00"), "\x00")})
		}
	}
	return found
}

// namespaceOf gives "" for a process that has ended.
func namespaceOf(pid int, kind string) string {
	link, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/%s", pid, kind))
	return link
}
