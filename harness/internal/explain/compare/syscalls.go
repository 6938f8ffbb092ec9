package compare

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/explain/observe"
	"github.com/wiregauge/wiregauge/harness/internal/explain/symbols"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// callCount is one system call in the loop of one launch.
type callCount struct {
	total, each, rate float64 // in all, for each operation, and in a second
	atLeast           bool    // tracing stopped before the loop did
	polls             bool    // most of the calls found nothing to do
}

var pollingCall = regexp.MustCompile(`poll|select|yield`)

// The least that a system call costs, and what a dear one does, in seconds.
const cheapCall, dearCall = 30e-9, 5e-6

// syscalls gives the calls that rose, if they were counted. Most programs make the same calls in
// every launch, so one pair can show a rise, and more pairs must all agree.
func (c *comparer) syscalls(work []rise, counters []result.Counter) (found []result.Syscall, counted bool) {
	found = []result.Syscall{}
	base, candidate := c.countAll(c.Counted.Base, c.base), c.countAll(c.Counted.Candidate, c.candidate)
	if len(base) == 0 || len(candidate) == 0 {
		return found, false
	}
	// A rare call matters only if it is slow, and then its time shows.
	dearest := dearCall
	if c.Sampled.Candidate[0].Ends[0].NoSamples != "" || slices.ContainsFunc(counters, func(n result.Counter) bool { return n.Rose && n.Unit == record.Seconds }) {
		dearest = slowestEvent
	}
	for name := range candidate[0] {
		call, rose := c.compareCall(name, base, candidate)
		if !rose || !call.AtLeast && (call.Candidate-call.Base)*dearest < c.least {
			continue
		}
		if stack := c.stackOfCall(name); stack != nil {
			call.Callers = c.callers(stack)
			if stack[0].InRuntime() && slices.ContainsFunc(work, func(r rise) bool { return r.Function == stack[0].Function }) {
				call.Within = stack[0].Name
			}
		}
		// In a mixed launch, only its function shows that a call is not one of setting up.
		if !c.Mixed || call.Within != "" {
			found = append(found, call)
		}
	}
	slices.SortFunc(found, func(a, b result.Syscall) int {
		return cmp.Or(cmp.Compare(b.Candidate-b.Base, a.Candidate-a.Base), cmp.Compare(a.Name, b.Name))
	})
	return found, true
}

func (c *comparer) compareCall(name string, base, candidate []map[string]callCount) (call result.Syscall, rose bool) {
	var totals, each, rates series
	call.Name = name
	polls, baseIsShort := pollingCall.MatchString(name), false
	for i := range base {
		was, now := base[i][name], candidate[i][name]
		totals.add(was.total, now.total)
		each.add(was.each, now.each)
		rates.add(was.rate, now.rate)
		call.AtLeast, polls = call.AtLeast || now.atLeast, polls || now.polls
		baseIsShort = baseIsShort || was.atLeast
	}
	call.Base, call.Candidate = each.typical()
	// How often a peer polls depends on how long it waits, and tracing changes that.
	// So do calls that would take longer than the slowdown, even if they were cheap.
	isNew := totals.exceeds(50)
	tooMany := each.rise()*cheapCall > oversize*max(c.slowdown, c.Now-c.Was)
	call.Waiting = polls && !isNew || tooMany && c.hasPeer()
	margin := 1.15
	if call.Waiting {
		margin = 3
	}
	apart := func(s series, factor float64) bool { return slices.Min(s.candidate) > factor*slices.Max(s.base) }
	// A timer, such as that of Go's runtime, makes more calls whenever an operation takes longer.
	onTimer := call.Candidate < 0.5 && !apart(rates, 2)
	return call, apart(each, margin) && slices.Min(totals.candidate) >= fewestEvents && !onTimer && (isNew || !baseIsShort)
}

// countAll gives nil unless the loop of every launch was traced, at least in part.
func (c *comparer) countAll(launches []Observed, sampled []timed) (all []map[string]callCount) {
	for _, l := range launches {
		counts := make(map[string]callCount)
		for _, e := range l.Ends {
			w, operations := c.countedWindow(l, e, sampled)
			if e.Calls == nil || w.length() <= 0 {
				return nil
			}
			for name, calls := range e.Calls {
				made := within(calls, w)
				// Those of setting up are fewer, or had ended by the time that tracing did.
				if e.TracedUntil > 0 && within(calls, window{w.to - w.length()/10, w.to}) < max(made/100, 4*fewestEvents) {
					continue
				}
				n := counts[name]
				n.total, n.each, n.rate = n.total+made, n.each+made/operations, n.rate+made/w.length()
				n.atLeast, n.polls = n.atLeast || e.TracedUntil > 0, n.polls || 2*calls.Idle > calls.Total
				counts[name] = n
			}
		}
		all = append(all, counts)
	}
	return all
}

// countedWindow gives the part of a traced launch whose calls are to be counted,
// and the operations in it. If tracing stopped early, those are not known, and it
// gives all that a launch makes.
func (c *comparer) countedWindow(l Observed, e End, sampled []timed) (w window, operations float64) {
	w, found := window{0, e.Seconds}, false
	if l.PerOperation > 0 {
		w, found = c.loops[e.Name].window(e)
	}
	var counts []float64
	for _, t := range sampled {
		counts = append(counts, t.operations[e.Name])
	}
	usual := cmp.Or(l.Operations, stats.Median(counts))
	switch {
	case e.TracedUntil > 0 && found && !c.loops[e.Name].runsAt(e, e.TracedUntil):
		return window{}, 0
	case e.TracedUntil > 0:
		return window{0, e.TracedUntil}, usual
	case l.PerOperation == 0:
		return w, 1
	case l.Operations > 0:
		return w.withMargins(), l.Operations
	// Tracing makes no more operations. If it seems to, the benchmark's figure is a
	// median or a CPU time, which leaves the stops out.
	case found && w.length()/l.PerOperation > usual:
		return w, (1 - 2*margin) * usual
	}
	return w, w.length() / l.PerOperation
}

// within gives the calls made in a window, with its share of a tick that it cuts.
func within(calls *observe.Calls, w window) (n float64) {
	for tick, count := range calls.ByTick {
		from := float64(tick) * observe.CallTick
		n += float64(count) * max(0, min(w.to, from+observe.CallTick)-max(w.from, from)) / observe.CallTick
	}
	return n
}

// stackOfCall gives a stack that made a call in the candidate. It prefers one with
// an edited line, and then the caller that was seen most often, and least in the base.
func (c *comparer) stackOfCall(name string) (best []symbols.Frame) {
	votes := make(map[symbols.Function]int)
	vote := func(launches []Observed, weight int) (stacks [][]symbols.Frame) {
		for _, l := range launches {
			for _, e := range l.Ends {
				if calls := e.Calls[name]; calls != nil {
					// The last stacks stand for nearly all the calls.
					for _, i := range calls.From[max(0, len(calls.From)-4):] {
						if caller, ok := callerOf(e.Frames[i]); ok {
							votes[caller.Function] += weight
						}
						stacks = append(stacks, e.Frames[i])
					}
				}
			}
		}
		return stacks
	}
	vote(c.Counted.Base, -1)
	most := 0
	for _, stack := range vote(c.Counted.Candidate, 1) {
		if c.editIn(stack) >= 0 {
			return stack
		}
		if caller, _ := callerOf(stack); best == nil || votes[caller.Function] > most {
			best, most = stack, votes[caller.Function]
		}
	}
	return best
}
