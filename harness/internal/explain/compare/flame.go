package compare

import (
	"cmp"
	"slices"

	"github.com/wiregauge/wiregauge/harness/internal/explain/symbols"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

const (
	// thinnest is the share of the whole below which a box is left out.
	thinnest = 0.004
	// tallest bounds a stack, whose outer frames are dropped.
	tallest = 14
)

// box is a function at one place in the tree of calls.
type box struct {
	symbols.Function
	calls map[symbols.Function]*box
}

func (b *box) call(fn symbols.Function) *box {
	if b.calls[fn] == nil {
		b.calls[fn] = &box{fn, make(map[symbols.Function]*box)}
	}
	return b.calls[fn]
}

// kernel stands on top of a stack that was sampled in the kernel.
var kernel = symbols.Function{Name: "(kernel)"}

// flame merges the stacks of both builds into one tree.
func (c *comparer) flame(waiting []rise) *result.Frame {
	root := &box{symbols.Function{Name: "all"}, make(map[symbols.Function]*box)}
	path := func(cost Cost) []*box {
		boxes := []*box{root}
		up := func(fn symbols.Function) { boxes = append(boxes, boxes[len(boxes)-1].call(fn)) }
		if len(c.loops) > 1 {
			up(symbols.Function{Name: cost.End})
		}
		for _, f := range slices.Backward(cost.Stack[:min(len(cost.Stack), tallest)]) {
			up(f.Function)
		}
		if cost.InKernel {
			up(kernel)
		}
		return boxes
	}
	all := tallyCosts(c, path)
	if all.of[root] == nil {
		return nil
	}
	waits := tallyCosts(c, func(cost Cost) []*box {
		if slices.ContainsFunc(waiting, func(r rise) bool { return r.includes(cost) }) {
			return path(cost)
		}
		return nil
	})
	least := thinnest * max(all.of[root].typical())

	var draw func(b *box) result.Frame
	draw = func(b *box) result.Frame {
		s := all.of[b]
		frame := result.Frame{Name: b.Name, Library: b.Library}
		frame.Base, frame.Candidate = s.typical()
		switch rose := s.rise() >= c.least && s.rose(falseAlarm); {
		case rose && waits.at(b).rise() > 0.75*s.rise():
			frame.Trend = result.WaitedLonger
		case rose:
			frame.Trend = result.Slower
		case -s.rise() >= c.least && s.reversed().rose(falseAlarm):
			frame.Trend = result.Faster
		}
		for _, callee := range b.calls {
			if max(all.of[callee].typical()) >= least {
				frame.Calls = append(frame.Calls, draw(callee))
			}
		}
		slices.SortFunc(frame.Calls, func(a, b result.Frame) int {
			return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Library, b.Library))
		})
		return frame
	}
	frame := draw(root)
	return &frame
}
