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
	site []symbols.Frame // what most of the rise came through, in the candidate
	end  string          // the only end that it came from, if there is one
	part result.Part
}

// mostFunctions bounds each list of functions.
const mostFunctions = 8

// functions gives the rises that are work, and those that are waiting.
func (c *comparer) functions(found Comparison) (work, waiting []rise) {
	rises := c.rises()
	if c.Mixed {
		return slices.DeleteFunc(rises, func(r rise) bool { return !c.fitsMixed(r) }), nil
	}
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
	return work, waiting
}

// fitsMixed reports whether a rise can be a cause where the timed loop cannot be
// found. It must be new work, and take turns with code in which the base spends
// its time, which setting up does not.
func (c *comparer) fitsMixed(r rise) bool {
	if r.spins || c.polls(r) || !c.isNew(r) {
		return false
	}
	times := tallyCosts(c, func(cost Cost) []symbols.Function { return []symbols.Function{cost.Stack[0].Function} })
	usual := make(map[symbols.Function]bool)
	for fn, s := range times.of {
		usual[fn] = !fn.InRuntime() && !c.absent(s.base)
	}
	var all, amid int
	for _, l := range c.Sampled.Candidate {
		for _, e := range l.Ends {
			before := make(map[int]symbols.Function) // by thread
			for _, s := range e.Samples {
				if last, known := before[s.Thread]; known && e.leaf(s) == r.Function {
					all++
					if usual[last] {
						amid++
					}
				}
				before[s.Thread] = e.leaf(s)
			}
		}
	}
	return amid > max(all/50, 2*len(c.base))
}

func (c *comparer) hasPeer() bool {
	return stats.Median(c.series(func(l timed) float64 { return float64(max(l.threads, len(l.operations))) }).candidate) > 1
}

// unsampled reports whether a counter is a time that no sample shows.
func (c *comparer) unsampled(counter result.Counter) bool {
	return counter.Name == timeAsleep || counter.Name == InKernel && !c.Sampled.Candidate[0].Ends[0].SeesKernel
}

// isNew reports whether the base did not run the code that rose, or not by that way.
func (c *comparer) isNew(r rise) bool {
	return c.absent(r.base) && r.exceeds(2) || c.Changed(r.Function) || c.editIn(r.site) >= 0
}

func (c *comparer) absent(seconds []float64) bool { return stats.Midmean(seconds) < c.baseTime/200 }

var pollingName = regexp.MustCompile(`(?i)progress|poll|wait|spin_?(until|for|on|$)|barrier|yield|pause|relax|select$`)

// polls reports whether an unchanged function, or its owner, is named like one
// that waits. What only the candidate calls from there may still be a cause.
func (c *comparer) polls(r rise) bool {
	return (pollingName.MatchString(r.Name) || pollingName.MatchString(r.owner().Name) && !c.absent(r.base)) && !c.Changed(r.owner())
}

// owner gives the function that rose or, if that is unnamed or of the runtime, its caller.
func (r rise) owner() symbols.Function {
	if caller, ok := callerOf(r.site); ok && (!r.Telling() || r.IsStub()) {
		return caller.Function
	}
	return r.Function
}

func (c *comparer) rises() (rises []rise) {
	all := tallyCosts(c, func(cost Cost) []activity { return []activity{activityOf(cost)} }).of
	maps.Copy(all, c.newUses())
	// Code that the base did not run at all is no accident of alignment or of the
	// caches, so less of it is worth naming.
	least := func(s *series) float64 {
		if c.absent(s.base) {
			return min(c.least, max(0.015*c.baseTime, c.slowdown/50))
		}
		return c.least
	}
	// The chance of a false alarm is shared by those large enough to be named.
	maps.DeleteFunc(all, func(_ activity, s *series) bool { return stats.Midmean(s.candidate) < least(s) })
	chance := falseAlarm / float64(len(all))
	maps.DeleteFunc(all, func(a activity, s *series) bool {
		return s.rise() < least(s) || s.rise() > c.most || !s.rose(chance) || a.from.Name == "" && !c.gained(a.Function, s)
	})
	for a, s := range all {
		if a.from.Name == "" || all[activity{Function: a.Function, spins: a.spins}] == nil {
			rises = append(rises, rise{activity: a, series: *s, site: c.locate(a, s.rise()), end: c.onlyEnd(a)})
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
	for _, r := range rises[:min(len(rises), mostFunctions)] {
		fn := result.Function{Name: r.Name, Library: r.Library, Part: r.part, End: r.end}
		fn.Place, fn.Callers = c.place(r.site[0]), c.callers(r.site)
		fn.Base, fn.Candidate = r.typical()
		functions = append(functions, fn)
	}
	return functions
}
