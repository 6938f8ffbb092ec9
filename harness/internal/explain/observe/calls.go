package observe

import (
	"fmt"
	"math/bits"

	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/sys/unix"
)

// callCounter counts the system calls at which a tracer stops. A stop costs as
// much as a hundred short calls, so a loop of a million cannot be traced to its
// end. Once the allowance is spent, the program runs on at full speed.
type callCounter struct {
	into      *Observation
	stacks    *stackTable
	began     int64
	allowance float64 // the seconds that tracing may still add
	lastCall  float64
	byNumber  map[uint64]*Calls
}

const (
	// dearestCall is the most that tracing one call is taken to cost, in seconds.
	// The rest of a longer gap between two calls is the program's own time.
	dearestCall = 500e-6
	// setUpCalls is how many calls of each kind are traced free of the allowance. MPI_Init
	// makes some 15,000, of many kinds, which would spend it before the loop began.
	setUpCalls = 4096
	// callerBytes is how much of the stack is searched for a call's callers.
	callerBytes = 2048
)

// ended reports whether threads no longer stop at their calls.
func (c *callCounter) ended() bool { return c.into.TracedUntil > 0 || c.into.NoCalls != "" }

func (c *callCounter) count(th *thread, info callInfo) {
	at := seconds(now() - c.began)
	if c.byNumber[info.value] == nil {
		c.byNumber[info.value] = new(Calls)
	}
	calls, tick := c.byNumber[info.value], int(at/CallTick)
	th.inside = calls
	calls.ByTick = append(calls.ByTick, make([]int32, tick+1-len(calls.ByTick))...)
	calls.ByTick[tick]++
	calls.Total++
	// A few looks at a frequent call, ever further apart, show who makes it.
	if calls.Total >= 16 && bits.OnesCount(uint(calls.Total)) == 1 {
		c.noteCaller(th.id, info, calls)
	}
	if calls.Total > setUpCalls {
		c.allowance -= min(at-c.lastCall, dearestCall)
	}
	c.lastCall = at
	if c.allowance < 0 {
		c.into.TracedUntil = at
	}
}

func (c *callCounter) noteCaller(tid int, info callInfo, calls *Calls) {
	top := make([]byte, callerBytes)
	n, _ := unix.PtracePeekData(tid, uintptr(info.sp), top)
	if stack, ok := c.stacks.add(spaceOf(tid), []uint64{info.pc}, top[:n], false); ok {
		calls.From = append(calls.From, stack)
	}
}

func (c *callCounter) finish() {
	if c.into.NoCalls != "" {
		return
	}
	c.into.Calls = make(map[string]*Calls)
	table, err := arch.GetInfo("")
	for number, calls := range c.byNumber {
		name := fmt.Sprintf("system call %d", number)
		if err == nil && table.SyscallNumbers[int(number)] != "" {
			name = table.SyscallNumbers[int(number)]
		}
		c.into.Calls[name] = calls
	}
}
