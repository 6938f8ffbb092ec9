package observe

import (
	"fmt"
	"math/bits"
	"os"

	"github.com/elastic/go-seccomp-bpf/arch"
	"github.com/google/pprof/profile"
	"golang.org/x/sys/unix"
)

// callCounter counts the system calls at which a tracer stops. A stop costs as
// much as a hundred short calls, or more, so a loop of a million cannot be traced to its
// end. Instead each busy call site is given a tally of its own, and once no new
// site turns up, the program runs on at full speed.
type callCounter struct {
	into    *Observation
	stacks  *stackTable
	began   int64
	request Request

	byNumber map[uint64]*Calls
	sites    map[int]map[siteKey]*site // by process
	allSites []*site
	lastNew  float64 // when a site was last seen for the first time
}

type siteKey struct{ pc, number uint64 }

// site is one instruction of one process, making one kind of call.
type site struct {
	calls  *Calls
	traced int
	// tally is the address of the site's count in the process, or 0, and tallied
	// the count. It starts after the call that makes the site busy.
	tally   uint64
	tallied int
}

// busySite is the number of calls after which a site gets a tally.
const busySite = 64

// ended reports whether threads no longer stop at their calls.
func (c *callCounter) ended() bool { return c.into.TracedUntil > 0 || c.into.NoCalls != "" }

func (c *callCounter) count(th *thread, info callInfo) {
	at := seconds(now() - c.began)
	s := c.site(th, info, at)
	calls, tick := s.calls, int(at/CallTick)
	th.inside = calls
	calls.ByTick = append(calls.ByTick, make([]int32, tick+1-len(calls.ByTick))...)
	calls.ByTick[tick]++
	calls.Total++
	// A few looks at a frequent call, ever further apart, show who makes it.
	if calls.Total >= 16 && bits.OnesCount(uint(calls.Total)) == 1 {
		c.noteCaller(th.id, info, calls)
	}
	if s.traced++; s.traced == busySite {
		s.tally = addTally(th.id, info)
	}
	switch {
	case s.traced > 4*busySite && at-c.lastNew > c.request.Settle.Seconds():
		c.into.TracedUntil = at
	case at > c.request.Trace.Seconds():
		c.into.NoCalls = "tracing slows this benchmark down too much for the time that explaining has"
	}
}

func (c *callCounter) site(th *thread, info callInfo, at float64) *site {
	key := siteKey{info.pc, info.value}
	if s := c.sites[th.process][key]; s != nil {
		return s
	}
	if c.sites[th.process] == nil {
		c.sites[th.process] = make(map[siteKey]*site)
	}
	if c.byNumber[key.number] == nil {
		c.byNumber[key.number] = new(Calls)
	}
	s := &site{calls: c.byNumber[key.number]}
	c.sites[th.process][key], c.allSites, c.lastNew = s, append(c.allSites, s), at
	return s
}

func (c *callCounter) noteCaller(tid int, info callInfo, calls *Calls) {
	maps, err := os.Open(procFile(tid, "maps"))
	if err != nil {
		return
	}
	defer maps.Close()
	code, _ := profile.ParseProcMaps(maps)
	var space addressSpace
	for _, m := range code {
		space = append(space, mapping{m.Start, m.Limit, m.Offset, m.File})
	}
	top := make([]byte, topBytes)
	n, _ := unix.PtracePeekData(tid, uintptr(info.sp), top)
	if stack, ok := c.stacks.add(space, []uint64{info.pc}, top[:n], false); ok {
		calls.From = append(calls.From, stack)
	}
}

// readTallies is called as a thread ends, while its memory is still there.
func (c *callCounter) readTallies(th *thread) {
	for _, s := range c.sites[th.process] {
		var count [8]byte
		if s.tally == 0 {
			continue
		}
		if _, err := unix.PtracePeekData(th.id, uintptr(s.tally), count[:]); err == nil {
			s.tallied = int(word64(count[:], 0))
		}
	}
}

func (c *callCounter) finish() {
	if c.into.NoCalls != "" {
		return
	}
	untallied := make(map[*Calls]int)
	for _, s := range c.allSites {
		if s.tallied > 0 {
			s.calls.Untraced += max(0, busySite+s.tallied-s.traced)
		} else if s.traced >= busySite && c.ended() {
			untallied[s.calls] += s.traced
		}
	}
	c.into.Calls = make(map[string]*Calls)
	table, err := arch.GetInfo("")
	for number, calls := range c.byNumber {
		name := fmt.Sprintf("system call %d", number)
		if err == nil && table.SyscallNumbers[int(number)] != "" {
			name = table.SyscallNumbers[int(number)]
		}
		calls.Incomplete = 10*untallied[calls] > calls.Total
		c.into.Calls[name] = calls
	}
}
