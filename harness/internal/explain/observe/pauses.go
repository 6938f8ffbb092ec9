package observe

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// mostPauses bounds the wrapper's memory, which is not collected while the program runs.
const mostPauses = 2000

// pauser samples a program where the kernel's sampling is forbidden, as in most containers.
// It stops each process that is running, and reads from /proc where its threads stand. That
// shows which code is hot, but disturbs the program too much to show what it costs.
type pauser struct {
	stacks     *stackTable
	samples    []Sample
	quit, done chan struct{}
}

func startPauser(pid int, period time.Duration, into *Observation) *pauser {
	p := &pauser{stacks: newStackTable(into), quit: make(chan struct{}), done: make(chan struct{})}
	go func() {
		defer close(p.done)
		for len(p.samples) < mostPauses {
			select {
			case <-p.quit:
				return
			case <-time.After(period):
				p.visit(pid)
			}
		}
	}()
	return p
}

func (p *pauser) stop() []Sample {
	close(p.quit)
	<-p.done
	return p.samples
}

// visit samples a process and its descendants.
func (p *pauser) visit(pid int) {
	threads, _ := filepath.Glob(procFile(pid, "task/*"))
	var running []string
	for _, thread := range threads {
		if whereIs(thread) == stillRunning {
			running = append(running, thread)
		}
		children, _ := os.ReadFile(filepath.Join(thread, "children"))
		for word := range strings.FieldsSeq(string(children)) {
			if child, err := strconv.Atoi(word); err == nil {
				p.visit(child)
			}
		}
	}
	if running == nil || unix.Kill(pid, unix.SIGSTOP) != nil {
		return
	}
	defer func() { _ = unix.Kill(pid, unix.SIGCONT) }()
	space := spaceOf(pid)
	for _, thread := range running {
		const patience = 200
		at := whereIs(thread)
		for tries := 0; at == stillRunning && tries < patience; tries++ {
			time.Sleep(20 * time.Microsecond)
			at = whereIs(thread)
		}
		var pc uint64
		if _, err := fmt.Sscanf(at, "0x%x", &pc); err != nil {
			continue
		}
		if stack, ok := p.stacks.add(space, []uint64{pc}, nil, false); ok {
			p.samples = append(p.samples, Sample{Stack: stack})
		}
	}
}

const stillRunning = "running"

// whereIs gives a thread's next instruction as a hexadecimal address, or stillRunning.
func whereIs(thread string) string {
	text, _ := os.ReadFile(filepath.Join(thread, "syscall"))
	line := strings.TrimSpace(string(text))
	return line[strings.LastIndex(line, " ")+1:]
}
