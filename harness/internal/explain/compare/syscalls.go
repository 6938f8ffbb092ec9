package compare

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/wiregauge/wiregauge/engine/catalog"
	"github.com/wiregauge/wiregauge/harness/internal/explain/observe"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// callCount is one system call in one launch.
type callCount struct {
	each  float64 // for each operation
	total int
	// inLoop is set if each leaves out the calls of setting up, and atLeast if it
	// lacks some of the loop's.
	inLoop, atLeast bool
	polls           bool // most of the calls found nothing to do
}

var pollingCall = regexp.MustCompile(`poll|select|yield`)

// syscalls gives the calls that rose. Most programs make the same calls in
// every launch, so one pair can show a rise, and more pairs must all agree.
func (c *comparer) syscalls() []result.Syscall {
	found := []result.Syscall{}
	base, candidate := c.countAll(c.Counted.Base, c.base), c.countAll(c.Counted.Candidate, c.candidate)
	if len(base) == 0 || len(candidate) == 0 {
		return found
	}
	for name, first := range candidate[0] {
		var each, totals series
		inLoop := true
		for i := range base {
			b, c := base[i][name], candidate[i][name]
			each.add(b.each, c.each)
			totals.add(float64(b.total), float64(c.total))
			inLoop = inLoop && c.inLoop && b.inLoop
		}
		call := result.Syscall{Name: name, AtLeast: first.atLeast}
		call.Base, call.Candidate = each.typical()
		// How often a peer polls depends on how long it waits, and tracing changes that.
		polls := pollingCall.MatchString(name) || first.polls
		call.Waiting = polls && stats.Midmean(totals.base) > stats.Midmean(totals.candidate)/50
		margin := 1.15
		if call.Waiting {
			margin = 3
		}
		apart := func(s series) bool { return slices.Min(s.candidate) > margin*slices.Max(s.base) }
		more := apart(totals) && totals.rise() >= fewestEvents
		// A benchmark that runs for a fixed time makes no more calls in all.
		steady := inLoop && slices.Min(totals.base) >= 100*fewestEvents && call.Base >= 0.01
		if apart(each) && (more || steady) && each.rise()*slowestEvent >= c.least && !c.madeByEngineRuntime(name) {
			call.Caller = c.callerOfCall(name)
			found = append(found, call)
		}
	}
	slices.SortFunc(found, func(a, b result.Syscall) int {
		return cmp.Or(cmp.Compare(b.Candidate-b.Base, a.Candidate-a.Base), cmp.Compare(a.Name, b.Name))
	})
	return found
}

// madeByEngineRuntime reports whether a call was last seen only in the engine's own
// code. Its timed loops call through the C library, so that is Go's runtime,
// which makes more calls whenever a launch lasts longer.
func (c *comparer) madeByEngineRuntime(name string) bool {
	var libraries []string
	for _, l := range c.Counted.Candidate {
		for _, e := range l.Ends {
			if calls := e.Calls[name]; calls != nil && len(calls.From) > 0 {
				last := calls.From[len(calls.From)-1]
				libraries = append(libraries, e.Frames[last][0].Library)
			}
		}
	}
	return slices.Equal(slices.Compact(libraries), []string{catalog.Program})
}

func (c *comparer) countAll(launches []Observed, sampled []timed) (all []map[string]callCount) {
	for _, l := range launches {
		counts := make(map[string]callCount)
		for _, e := range l.Ends {
			if e.Calls == nil {
				return nil
			}
			w, operations, inLoop := c.countedWindow(l, e, sampled)
			for name, calls := range e.Calls {
				n := counts[name]
				n.each += within(calls, w) / operations
				n.total += calls.Total + calls.Untraced
				n.inLoop, n.atLeast, n.polls = inLoop, n.atLeast || calls.Incomplete, n.polls || 2*calls.Idle > calls.Total
				counts[name] = n
			}
		}
		all = append(all, counts)
	}
	return all
}

// countedWindow gives the part of a traced launch whose calls are to be counted,
// and the operations in it.
func (c *comparer) countedWindow(l Observed, e End, sampled []timed) (w window, operations float64, inLoop bool) {
	if l.PerOperation == 0 {
		return window{0, e.Seconds}, 1, false
	}
	w, found := c.loops[e.Name].window(e)
	tracedWhole := found && e.TracedUntil == 0
	switch {
	case tracedWhole && l.Operations > 0:
		return w.withMargins(), l.Operations, true
	case l.Operations > 0:
		return window{0, e.Seconds}, l.Operations, false
	case tracedWhole:
		// The benchmark's figure says nothing of its warm-up, which tracing slows most.
		w.from += w.length() / 2
		return w, w.length() / l.PerOperation, true
	}
	// The benchmark's figure may mix traced operations with others. It made as many
	// as it usually does, unless fewer fit into the time that its loop took.
	var usual []float64
	for _, t := range sampled {
		usual = append(usual, t.operations[e.Name])
	}
	return window{0, e.Seconds}, min(stats.Median(usual), c.tracedLoop(e).length()/l.PerOperation), false
}

// tracedLoop bounds the loop of a launch whose tracing stopped before its end. It
// starts with the calls that went on after that, and ends with its last samples.
func (c *comparer) tracedLoop(e End) window {
	w, busiest := window{0, e.Seconds}, new(observe.Calls)
	for _, calls := range e.Calls {
		if calls.Untraced > busiest.Untraced {
			busiest = calls
		}
	}
	for tick, made := 0, 0; made < busiest.Total/20; tick++ {
		made, w.from = made+int(busiest.ByTick[tick]), float64(tick)*observe.CallTick
	}
	for _, s := range slices.Backward(e.Samples) {
		if c.loops[e.Name][e.leaf(s)] && s.Time > max(w.from, e.TracedUntil) {
			w.to = s.Time
			break
		}
	}
	return w
}

// within gives the calls made in a window, with its share of a tick that it cuts.
func within(calls *observe.Calls, w window) (n float64) {
	if w.from == 0 {
		return float64(calls.Total + calls.Untraced)
	}
	for tick, count := range calls.ByTick {
		from := float64(tick) * observe.CallTick
		n += float64(count) * max(0, min(w.to, from+observe.CallTick)-max(w.from, from)) / observe.CallTick
	}
	return n
}

// callerOfCall gives the function that was seen to make a call in the candidate
// most often, unless the base's calls came from it just as well and another is new.
func (c *comparer) callerOfCall(name string) (best *result.Caller) {
	seen := func(launches []Observed) (callers []*result.Caller) {
		for _, l := range launches {
			for _, e := range l.Ends {
				if calls := e.Calls[name]; calls != nil {
					// The last stacks stand for nearly all the calls.
					for _, stack := range calls.From[max(0, len(calls.From)-4):] {
						callers = append(callers, c.caller(e.Frames[stack]))
					}
				}
			}
		}
		return slices.DeleteFunc(callers, func(caller *result.Caller) bool { return caller == nil })
	}
	votes := make(map[string]int)
	for _, caller := range seen(c.Counted.Base) {
		votes[caller.Name]--
	}
	callers := seen(c.Counted.Candidate)
	for _, caller := range callers {
		votes[caller.Name]++
	}
	for _, caller := range callers {
		if best == nil || votes[caller.Name] > votes[best.Name] {
			best = caller
		}
	}
	return best
}
