package compare

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/explain/symbols"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// activity is a function at work, or the same function spinning. One that both
// sends and waits is both.
type activity struct {
	symbols.Function
	spins bool
	// from, if set, narrows it to the calls of one function.
	from symbols.Function
}

func activityOf(cost Cost) activity {
	return activity{Function: cost.Stack[0].Function, spins: cost.Stack[0].Spins}
}

func narrowActivityOf(cost Cost) activity {
	a := activityOf(cost)
	caller, _ := callerOf(cost.Stack)
	a.from = caller.Function
	return a
}

func (a activity) includes(cost Cost) bool {
	return a == activityOf(cost) || a == narrowActivityOf(cost)
}

// rise is an activity that took longer beyond the noise.
type rise struct {
	activity
	series
	// site is the stack in the candidate that most of the rise came through, and
	// end the only end that it came from, if there is one.
	site []symbols.Frame
	end  string
}

// mostFunctions bounds each list of functions.
const mostFunctions = 8

// functions gives the rises that are work, and those that are waiting.
func (c *comparer) functions(found Comparison) (work, waiting []rise) {
	rises := c.rises()
	hasPeer := c.hasPeer()
	// While one end is held up the other waits as long, so the rises add up to more
	// than the slowdown. If new work is among them, the surplus in unchanged
	// functions is that waiting, whatever they are called.
	var newWork, surplus float64
	for _, r := range rises {
		if !r.spins && !c.polls(r) {
			surplus += r.rise()
			if c.isNew(r) {
				newWork += r.rise()
			}
		}
	}
	for _, counter := range found.Counters {
		if c.unsampled(counter) && counter.Rose && counter.Candidate > 10*counter.Base {
			newWork, surplus = newWork+counter.Candidate-counter.Base, surplus+counter.Candidate-counter.Base
		}
	}
	surplus -= c.slowdown
	for _, r := range rises {
		switch {
		case r.spins || hasPeer && c.polls(r):
			waiting = append(waiting, r)
		case hasPeer && !c.isNew(r) && (newWork > 0.7*c.slowdown || newWork > c.slowdown/4 && surplus > r.rise()/4):
			waiting, surplus = append(waiting, r), surplus-r.rise()
		default:
			work = append(work, r)
		}
	}
	return work[:min(len(work), mostFunctions)], waiting[:min(len(waiting), mostFunctions)]
}

func (c *comparer) hasPeer() bool {
	return stats.Median(c.series(func(l timed) float64 { return float64(max(l.threads, len(l.operations))) }).candidate) > 1
}

// unsampled reports whether a counter is a time that no sample shows.
func (c *comparer) unsampled(counter result.Counter) bool {
	return counter.Name == timeAsleep || counter.Name == InKernel && !c.Sampled.Candidate[0].Ends[0].SeesKernel
}

// isNew reports whether the base did not run the code that rose.
func (c *comparer) isNew(r rise) bool { return c.absent(r.base) || c.Changed(r.Function) }

func (c *comparer) absent(seconds []float64) bool { return stats.Midmean(seconds) < c.baseTime/200 }

var pollingName = regexp.MustCompile(`(?i)progress|poll|wait|spin_?(until|for|on|$)|barrier|yield|pause|relax|select$`)

// polls reports whether an unchanged function, or for one that is unnamed or of
// the C runtime its caller, is named like one that waits.
func (c *comparer) polls(r rise) bool {
	owner := r.Function
	if caller, ok := callerOf(r.site); ok && (owner.InRuntime() || owner.Name == symbols.Unnamed) {
		owner = caller.Function
	}
	return (pollingName.MatchString(r.Name) || pollingName.MatchString(owner.Name)) && !c.Changed(owner)
}

func (c *comparer) rises() (rises []rise) {
	all := tallyCosts(c, func(cost Cost) []activity { return []activity{activityOf(cost)} }).of
	maps.Copy(all, c.newUses())
	// Code that the base did not run at all is no accident of alignment or of the
	// caches, so less of it is worth naming.
	least := func(s *series) float64 {
		if c.absent(s.base) {
			return min(c.least, max(0.015*c.baseTime, c.slowdown/12))
		}
		return c.least
	}
	// The chance of a false alarm is shared by those large enough to be named.
	maps.DeleteFunc(all, func(_ activity, s *series) bool { return stats.Midmean(s.candidate) < least(s) })
	chance := falseAlarm / float64(len(all))
	maps.DeleteFunc(all, func(a activity, s *series) bool {
		return s.rise() < least(s) || !s.rose(chance) || a.from.Name == "" && !c.gained(a.Function, s)
	})
	for a, s := range all {
		if a.from.Name == "" || all[activity{Function: a.Function, spins: a.spins}] == nil {
			r := rise{activity: a, series: *s}
			r.site, r.end = c.locate(a)
			rises = append(rises, r)
		}
	}
	slices.SortFunc(rises, func(a, b rise) int { return cmp.Or(cmp.Compare(b.rise(), a.rise()), cmp.Compare(a.Name, b.Name)) })
	return rises
}

// newUses gives the C runtime's functions under the callers that only the
// candidate has. One more copy would be lost in the noise of all the others.
func (c *comparer) newUses() map[activity]*series {
	uses := tallyCosts(c, func(cost Cost) []activity {
		if a := narrowActivityOf(cost); a.InRuntime() {
			return []activity{a}
		}
		return nil
	}).of
	fresh := make(map[activity]*series)
	for a, s := range uses {
		// A call that only moved, as when its caller is renamed, is gone from elsewhere.
		moved := false
		for other, was := range uses {
			moved = moved || other.Function == a.Function && c.absent(was.candidate) && -was.rise() > s.rise()/2
		}
		if a.from.Name != "" && c.absent(s.base) && !moved {
			fresh[a] = s
		}
	}
	return fresh
}

// gained guards against an estimate of the operations that is too low in the
// candidate, which would make every function rise. One that really did also
// took more of the launch, unless it already took most of the loop.
func (c *comparer) gained(fn symbols.Function, perOperation *series) bool {
	if stats.Midmean(perOperation.candidate) > stats.Midmean(c.series(func(l timed) float64 { return l.took }).candidate)/2 {
		return true
	}
	total := func(l Observed) (seconds float64) {
		for _, e := range l.Ends {
			for _, s := range e.Samples {
				if e.leaf(s) == fn {
					seconds += e.Period
				}
			}
		}
		return seconds
	}
	var totals series
	for i := range c.base {
		totals.add(total(c.Sampled.Base[i]), total(c.Sampled.Candidate[i]))
	}
	return totals.rose(lenient)
}

// callerOf gives the nearest caller outside the C runtime that has a name.
func callerOf(stack []symbols.Frame) (symbols.Frame, bool) {
	for _, f := range stack[1:] {
		if !f.InRuntime() && f.Name != symbols.Unnamed && f.Function != stack[0].Function {
			return f, true
		}
	}
	return symbols.Frame{}, false
}

// locate finds the caller through which most of an activity's rise came, and
// under that caller its busiest line. Lines are not compared with the base's,
// because an edit moves them.
func (c *comparer) locate(a activity) (site []symbols.Frame, end string) {
	through := func(cost Cost) []symbols.Function {
		if !a.includes(cost) {
			return nil
		}
		caller, _ := callerOf(cost.Stack)
		return []symbols.Function{caller.Function}
	}
	callers := tallyCosts(c, through)
	// The caller is often known in only some samples.
	if unknown := callers.of[symbols.Function{}]; unknown != nil {
		for i := range unknown.base {
			unknown.base[i], unknown.candidate[i] = unknown.base[i]/4, unknown.candidate[i]/4
		}
	}
	caller := greatest(callers, (*series).rise)

	seconds := make(map[[2]symbols.Line]float64)
	var most float64
	for _, l := range c.candidate {
		for _, cost := range l.costs {
			if a.includes(cost) && site == nil {
				site = cost.Stack
			}
			if !slices.Contains(through(cost), caller) {
				continue
			}
			lines := [2]symbols.Line{cost.Stack[0].Line()}
			if from, ok := callerOf(cost.Stack); ok {
				lines[1] = from.Line()
			}
			if seconds[lines] += cost.Seconds; seconds[lines] > most {
				site, most = cost.Stack, seconds[lines]
			}
		}
	}
	return site, c.onlyEnd(a)
}

func (c *comparer) onlyEnd(a activity) string {
	ends := tallyCosts(c, func(cost Cost) []string {
		if !a.includes(cost) {
			return nil
		}
		return []string{cost.End, ""}
	})
	for name, s := range ends.of {
		if name != "" && len(c.loops) > 1 && s.rise() > 0.85*ends.of[""].rise() {
			return name
		}
	}
	return ""
}

func (c *comparer) describe(rises []rise) []result.Function {
	functions := []result.Function{}
	for _, r := range rises {
		fn := result.Function{Name: r.Name, Library: r.Library, Place: c.place(r.site[0]), Caller: c.caller(r.site), End: r.end}
		fn.Base, fn.Candidate = r.typical()
		functions = append(functions, fn)
	}
	return functions
}

func (c *comparer) place(f symbols.Frame) result.Place {
	line := f.Line()
	return result.Place{File: line.File, Line: line.Number, Inlined: line.Inlined, Touched: c.Touched(f), Changed: c.Changed(f.Function)}
}

func (c *comparer) caller(stack []symbols.Frame) *result.Caller {
	f, ok := callerOf(stack)
	if !ok {
		return nil
	}
	return &result.Caller{Name: f.Name, Library: f.Library, Place: c.place(f)}
}
