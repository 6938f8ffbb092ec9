package compare

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/wiregauge/wiregauge/harness/internal/explain/observe"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// timed is a sampled launch in seconds, and counts, for each operation.
type timed struct {
	took  float64
	costs []Cost
	grain float64 // what one sample stands for
	usage
	// operations estimates how many each end made in the whole launch.
	operations map[string]float64
	// events counts page faults and context switches in the loop, where their times are known.
	events map[string]float64
}

// usage is how the threads that had a part in the loop spent their time.
type usage struct {
	threads int
	// The time in the kernel is part of ran. Queued is the time without a CPU.
	ran, kernel, asleep, queued float64
}

// timeLaunches counts a launch's operations by how many fit into its loop. That
// is right where the benchmark's figure is a mean. A median or a minimum leaves
// out the time that other programs took, and then so must the count.
func (c *comparer) timeLaunches() {
	c.base, c.candidate = c.timeAll(c.Sampled.Base, false), c.timeAll(c.Sampled.Candidate, false)
	queued := c.series(func(l timed) float64 { return l.queued / max(l.ran, math.SmallestNonzeroFloat32) })
	c.crowded = stats.Median(slices.Concat(queued.base, queued.candidate)) > 0.25
	unsteadiness := func(figure func(timed) float64) float64 {
		s := c.series(func(l timed) float64 { return math.Log(figure(l)) })
		return stat.Variance(s.base, nil) + stat.Variance(s.candidate, nil)
	}
	if c.crowded && unsteadiness(func(l timed) float64 { return l.took }) < unsteadiness(func(l timed) float64 { return l.ran }) {
		c.base, c.candidate = c.timeAll(c.Sampled.Base, true), c.timeAll(c.Sampled.Candidate, true)
	}
}

func (c *comparer) timeAll(launches []Observed, onlyOnCPU bool) (all []timed) {
	for _, l := range launches {
		t := timed{took: c.scale * l.PerOperation, operations: make(map[string]float64), events: make(map[string]float64)}
		for _, e := range l.Ends {
			w, found := window{0, e.Seconds}, false
			if l.PerOperation > 0 {
				w, found = c.loops[e.Name].window(e)
			}
			used, operations := usageOf(e, w), 1.0
			switch {
			case l.PerOperation == 0:
				t.took = max(t.took, e.Seconds)
			case onlyOnCPU && used.ran > 0:
				// A thread that was woken counts as asleep until it gets a CPU.
				operations, used.asleep = min(w.length(), used.ran)/l.PerOperation, 0
			default:
				operations = w.length() / l.PerOperation
			}
			inWindow := 1.0
			if found {
				inWindow -= 2 * margin
			}
			if l.Operations > 0 {
				operations = inWindow * l.Operations
			}
			t.operations[e.Name] = operations / inWindow
			t.addCosts(e, w, operations/c.scale)
			t.add(used, c.scale/operations)
			for name, events := range e.Events {
				first, _ := slices.BinarySearch(events.Times, w.from)
				last, _ := slices.BinarySearch(events.Times, w.to)
				t.events[name] += float64(last-first) * events.Each / operations
			}
		}
		all = append(all, t)
	}
	return all
}

func (t *timed) addCosts(e End, w window, operations float64) {
	grain := e.Period / operations
	t.grain = max(t.grain, grain)
	counts := make([]int, len(e.Stacks))
	for _, s := range e.Samples {
		if w.holds(s.Time) {
			counts[s.Stack]++
		}
	}
	for i, n := range counts {
		if n > 0 {
			t.costs = append(t.costs, Cost{e.Name, e.Frames[i], e.Stacks[i].InKernel, float64(n) * grain, n})
		}
	}
}

func (u *usage) add(other usage, factor float64) {
	u.threads += other.threads
	u.ran += factor * other.ran
	u.kernel += factor * other.kernel
	u.asleep += factor * other.asleep
	u.queued += factor * other.queued
}

// usageOf accounts for the time that samples do not show. A thread with few
// samples, such as one of mpirun's, sleeps whatever the benchmark does.
func usageOf(e End, w window) (all usage) {
	type thread struct {
		first, last     observe.Sample
		samples, inUser int
	}
	threads := make(map[int]*thread)
	most := 0
	for _, s := range e.Samples {
		if !w.holds(s.Time) {
			continue
		}
		th := threads[s.Thread]
		if th == nil {
			threads[s.Thread] = &thread{first: s, last: s}
			continue
		}
		if th.last, th.samples = s, th.samples+1; !e.Stacks[s.Stack].InKernel {
			th.inUser++
		}
		most = max(most, th.samples)
	}
	for _, th := range threads {
		// One that sleeps through the loop has few samples too, but wakes to take them.
		span := th.last.Time - th.first.Time
		if 20*th.samples < most && (th.samples < fewestSamples || span < w.length()/2) || span == 0 {
			continue
		}
		used := usage{threads: 1, ran: th.last.Ran - th.first.Ran, asleep: th.last.Slept - th.first.Slept}
		used.queued = span - used.ran - used.asleep
		if e.SeesKernel {
			used.kernel = float64(th.samples-th.inUser) * e.Period
		} else {
			// The samples that landed in the kernel are the ones that are missing.
			used.kernel = max(0, used.ran-float64(th.inUser)*e.Period)
		}
		all.add(used, 1)
	}
	return all
}
