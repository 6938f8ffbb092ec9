package compare

import "github.com/wiregauge/wiregauge/harness/internal/explain/observe"

// timed is a sampled launch in seconds, and counts, for each operation.
type timed struct {
	took    float64
	costs   []Cost
	grain   float64 // what one sample stands for
	threads int     // that had a part in the loop
	// kernel and asleep are the time that those threads spent so.
	kernel, asleep float64
	// operations estimates how many each end made in the whole launch.
	operations map[string]float64
}

func (c *comparer) timeAll(launches []Launch) (all []timed) {
	for _, l := range launches {
		t := timed{took: c.scale * l.PerOperation, operations: make(map[string]float64)}
		for _, e := range l.Ends {
			w, inWindow, inLaunch := window{0, e.Seconds}, 1.0, 1.0
			if l.PerOperation == 0 {
				t.took = max(t.took, e.Seconds)
			} else {
				var found bool
				w, found = c.loops[e.Name].window(e)
				if inWindow, inLaunch = w.length()/l.PerOperation, w.length()/l.PerOperation; found {
					inLaunch /= 1 - 2*margin
				}
			}
			t.operations[e.Name] = inLaunch
			t.addCosts(e, w, inWindow/c.scale)
			t.addThreads(e, w, inWindow/c.scale)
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

// addThreads accounts for the time that samples do not show. A thread with few
// samples, such as one of mpirun's, sleeps whatever the benchmark does.
func (t *timed) addThreads(e End, w window, operations float64) {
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
		t.threads++
		t.asleep += (th.last.Slept - th.first.Slept) / operations
		if e.SeesKernel {
			t.kernel += float64(th.samples-th.inUser) * e.Period / operations
		} else {
			// The samples that landed in the kernel are the ones that are missing.
			t.kernel += max(0, th.last.Ran-th.first.Ran-float64(th.inUser)*e.Period) / operations
		}
	}
}
