// Package compare sets the observations of two builds against each other. It
// works in time for each operation, because a function's share of a profile
// falls whenever another function slows down. It reports only what is beyond
// the noise between launches.
package compare

import (
	"cmp"
	"math"

	"github.com/wiregauge/wiregauge/harness/internal/explain/observe"
	"github.com/wiregauge/wiregauge/harness/internal/explain/symbols"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// End is what was seen of a client or a server, and all that it started.
type End struct {
	Name string
	*observe.Observation
	Frames [][]symbols.Frame // for each of the Stacks, innermost first
}

// Observed is one launch of one build.
type Observed struct {
	// PerOperation is the time of one operation, as the benchmark measured it. If
	// it is zero, the whole launch counts as one operation.
	PerOperation float64
	// Operations is how many the whole launch made, if that is known. Otherwise it
	// is estimated, which is right only for a loop that never pauses.
	Operations float64
	Ends       []End
}

// Pairs holds launches of both builds. Those at the same index were made one
// after the other, and so tend to share the machine's state.
type Pairs struct{ Base, Candidate []Observed }

// Input is all that is known about one case.
type Input struct {
	// Sampled must hold at least two pairs. Counted holds the launches in which
	// system calls were counted, and may be empty.
	Sampled, Counted Pairs
	// Was and Now are the times for one operation that the run measured. The
	// profiles are scaled to them, since sampling slows a program.
	Was, Now float64
	// Mixed is set if a launch holds other cases too. Its operations cannot be
	// counted then, and only the ratio of Was and Now has a meaning.
	Mixed bool
	// Least is the smallest rise worth naming, as a fraction of the base's time.
	Least float64
	// Changed reports whether a function's code differs between the builds.
	Changed func(symbols.Function) bool
	// Touched reports whether the change under test edited a frame's function.
	Touched func(symbols.Frame) bool
	// Edited reports whether it edited a line.
	Edited func(symbols.Line) bool
}

// Comparison is what rose.
type Comparison struct {
	Slowdown           float64 // what the parts are parts of, or zero
	Functions, Waiting []result.Function
	Syscalls           []result.Syscall
	Counters           []result.Counter
	Flame              *result.Frame // nil without samples
	// Base and Candidate hold the costs of each sampled launch.
	Base, Candidate [][]Cost
	// Counted is set if system calls were counted in the loops of both builds.
	Counted bool
	// Crowded is set if the benchmark often had to wait for a CPU.
	Crowded bool
}

// Cost is the time for each operation that one stack took in one launch.
type Cost struct {
	End      string
	Stack    []symbols.Frame
	InKernel bool
	Seconds  float64
	Samples  int
}

// comparer holds the launches, each cut down to its loop.
type comparer struct {
	Input
	loops              map[string]loop // by end
	base, candidate    []timed
	chains             map[symbols.Frame][]symbols.Line
	crowded            bool
	scale              float64
	baseTime, slowdown float64 // seconds for each operation
	least, most        float64 // the bounds of a rise that is named
}

// Compare finds what rose from the base to the candidate.
func Compare(in Input) Comparison {
	c := comparer{Input: in, loops: make(map[string]loop), chains: make(map[symbols.Frame][]symbols.Line), scale: 1}
	var sampled series
	for i := range in.Sampled.Base {
		sampled.add(in.Sampled.Base[i].PerOperation, in.Sampled.Candidate[i].PerOperation)
	}
	base, candidate := sampled.typical()
	if in.Was > 0 && base > 0 {
		c.scale = (in.Was + in.Now) / (base + candidate)
	}
	for _, e := range in.Sampled.Candidate[0].Ends {
		c.loops[e.Name] = findLoop(endsNamed(in.Sampled.Base, e.Name), endsNamed(in.Sampled.Candidate, e.Name), candidate/cmp.Or(base, 1))
	}
	c.timeLaunches()
	took := c.series(func(l timed) float64 { return l.took })
	c.baseTime, c.slowdown = stats.Midmean(took.base), took.rise()
	// A function that accounts for little of a large slowdown is only a side
	// effect of it, such as a cache gone cold.
	c.least = max(in.Least*c.baseTime, c.slowdown/12)
	c.most = math.Inf(1)
	switch {
	case in.Mixed:
		// The case may be any share of its launch, up to all of it.
		c.slowdown, c.least = c.baseTime*(in.Now/in.Was-1), in.Least*c.baseTime/100
		c.most = oversize * c.slowdown
	case base == 0 && in.Now > in.Was:
		// A launch has room for only so many operations. The rest of it is setting up.
		c.most = oversize * (in.Now - in.Was) * max(1, c.baseTime/in.Was)
	}

	found := Comparison{Crowded: c.crowded, Counters: c.counters()}
	work, waiting := c.functions(found)
	found.Syscalls, found.Counted = c.syscalls(work, found.Counters)
	c.markWaiting(work, found)
	if !in.Mixed && in.Now > in.Was {
		found.Slowdown = in.Now - in.Was
		work, waiting = c.apportion(found, work, waiting)
	}
	found.Functions, found.Waiting = c.describe(work), c.describe(waiting)
	found.Flame = c.flame(waiting)
	for i := range c.base {
		found.Base, found.Candidate = append(found.Base, c.base[i].costs), append(found.Candidate, c.candidate[i].costs)
	}
	return found
}

// series takes one figure from every sampled launch.
func (c *comparer) series(figure func(timed) float64) series {
	var s series
	for i := range c.base {
		s.add(figure(c.base[i]), figure(c.candidate[i]))
	}
	return s
}
