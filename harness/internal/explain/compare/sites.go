package compare

import (
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/explain/symbols"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// callerOf gives the nearest caller outside the runtime that has a name.
func callerOf(stack []symbols.Frame) (symbols.Frame, bool) {
	for _, f := range stack[1:] {
		if f.Telling() && f.Function != stack[0].Function {
			return f, true
		}
	}
	return symbols.Frame{}, false
}

// lineOf gives a frame's line: the innermost that the change edited, if there is one.
func (c *comparer) lineOf(f symbols.Frame) (line symbols.Line, edited bool) {
	chain, known := c.chains[f]
	if !known {
		chain = f.LineChain()
		c.chains[f] = chain
	}
	if len(chain) == 0 {
		return line, false
	}
	i := slices.IndexFunc(chain, c.Edited)
	return chain[max(i, 0)], i >= 0
}

// editIn gives the innermost frame of a stack that is on an edited line, or -1.
func (c *comparer) editIn(stack []symbols.Frame) int {
	return slices.IndexFunc(stack, func(f symbols.Frame) bool {
		_, edited := c.lineOf(f)
		return edited
	})
}

// locate finds the stack that stands for an activity's rise. That is the busiest
// with an edited line, if such stacks hold enough time to have a hand in the rise.
// Otherwise it is the busiest under the caller through which most of the rise
// came. Lines are not compared with the base's, because an edit moves them.
func (c *comparer) locate(a activity, rise float64) []symbols.Frame {
	edited, seconds := c.busiest(func(cost Cost) bool { return a.includes(cost) && c.editIn(cost.Stack) >= 0 })
	if seconds > rise/10 {
		return edited
	}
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
	stack, _ := c.busiest(func(cost Cost) bool { return slices.Contains(through(cost), caller) })
	if stack == nil {
		stack, _ = c.busiest(a.includes)
	}
	return stack
}

// busiest gives, of some of the candidate's costs, a stack with the lines that
// took the most time, and the time of them all.
func (c *comparer) busiest(wanted func(Cost) bool) (stack []symbols.Frame, total float64) {
	seconds := make(map[[3]symbols.Line]float64)
	var most float64
	for _, l := range c.candidate {
		for _, cost := range l.costs {
			if !wanted(cost) {
				continue
			}
			var lines [3]symbols.Line
			caller, _ := callerOf(cost.Stack)
			for i, f := range []symbols.Frame{cost.Stack[0], caller, cost.Stack[max(0, c.editIn(cost.Stack))]} {
				lines[i], _ = c.lineOf(f)
			}
			total += cost.Seconds / float64(len(c.candidate))
			if seconds[lines] += cost.Seconds; seconds[lines] > most {
				stack, most = cost.Stack, seconds[lines]
			}
		}
	}
	return stack, total
}

func (c *comparer) place(f symbols.Frame) result.Place {
	line, edited := c.lineOf(f)
	return result.Place{
		File: line.File, Line: line.Number, Inlined: line.Inlined,
		Edited: edited, Touched: edited || c.Touched(f), Changed: c.Changed(f.Function),
	}
}

func (c *comparer) callers(stack []symbols.Frame) (callers result.Callers) {
	describe := func(f symbols.Frame) *result.Caller {
		return &result.Caller{Name: f.Name, Library: f.Library, Place: c.place(f)}
	}
	nearest, ok := callerOf(stack)
	if ok {
		callers.Caller = describe(nearest)
	}
	if at := c.editIn(stack); at > 0 && stack[at] != nearest {
		callers.Origin = describe(stack[at])
	}
	return callers
}
