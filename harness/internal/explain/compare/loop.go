package compare

import (
	"maps"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/explain/observe"
	"github.com/wiregauge/wiregauge/harness/internal/explain/symbols"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
)

// Most benchmarks say how long an operation took, and not how many they made.
// But any stretch of their loop holds as many as fit into it. This file finds
// such a stretch, which also leaves out the time of setting up.

// loop is the set of functions that run only while the benchmark measures.
type loop map[symbols.Function]bool

// window is a stretch of a launch, in seconds since its start.
type window struct{ from, to float64 }

func (w window) length() float64         { return w.to - w.from }
func (w window) holds(time float64) bool { return time >= w.from && time <= w.to }

const (
	// margin is the share of a loop's samples that is left out at each of its ends.
	margin = 0.1
	// fewestSamples is how many it takes to say where a loop is.
	fewestSamples = 12
)

func (e End) leaf(s observe.Sample) symbols.Function { return e.Frames[s.Stack][0].Function }

// window gives the middle of the time in which the loop ran, if it can be told.
func (l loop) window(e End) (window, bool) {
	var times []float64
	for _, s := range e.Samples {
		if l[e.leaf(s)] {
			times = append(times, s.Time)
		}
	}
	if len(times) < fewestSamples {
		return window{0, e.Seconds}, false
	}
	return window{stats.Quantile(times, margin), stats.Quantile(times, 1-margin)}, true
}

func endsNamed(launches []Launch, name string) (ends []End) {
	for _, l := range launches {
		if i := slices.IndexFunc(l.Ends, func(e End) bool { return e.Name == name }); i >= 0 {
			ends = append(ends, l.Ends[i])
		}
	}
	return ends
}

func findLoops(sampled Pairs) map[string]loop {
	loops := make(map[string]loop)
	for _, e := range sampled.Candidate[0].Ends {
		loops[e.Name] = findLoop(endsNamed(sampled.Base, e.Name), endsNamed(sampled.Candidate, e.Name))
	}
	return loops
}

// launchTotals gives each function's CPU time in each whole launch.
func launchTotals(base, candidate []End) tally[symbols.Function] {
	totals := newTally[symbols.Function](max(len(base), len(candidate)))
	for i, e := range base {
		for _, s := range e.Samples {
			totals.at(e.leaf(s)).base[i] += e.Period
		}
	}
	for i, e := range candidate {
		for _, s := range e.Samples {
			total := totals.at(e.leaf(s))
			total.candidate[i] += e.Period
			total.grain = e.Period
		}
	}
	return totals
}

// findLoop starts from the busiest function. Where that does not fill the
// launch it may belong to a long set-up, and the function that gained the most
// time is the better sign of the loop.
func findLoop(base, candidate []End) loop {
	totals := launchTotals(base, candidate)
	maps.DeleteFunc(totals.of, func(fn symbols.Function, _ *series) bool { return strings.HasPrefix(fn.Library, "ld-") })
	busiest, _ := greatest(totals, func(s *series) float64 { return stats.Midmean(s.candidate) })
	found := runningWith(busiest, candidate)
	risen, ok := greatest(totals, func(s *series) float64 {
		if !s.rose(falseAlarm) {
			return 0
		}
		return s.rise()
	})
	var lengths series
	for i := range min(len(base), len(candidate)) {
		lengths.base, lengths.candidate = append(lengths.base, base[i].Seconds), append(lengths.candidate, candidate[i].Seconds)
	}
	w, _ := found.window(candidate[0])
	fills := w.length() > candidate[0].Seconds/2
	if ok && !found[risen] && (!fills || lengths.rose(lenient)) {
		return runningWith(risen, candidate)
	}
	// The two builds may have no function of the loop in common.
	if _, ok := found.window(base[0]); !ok && fills {
		busiest, _ = greatest(totals, func(s *series) float64 { return stats.Midmean(s.base) })
		maps.Copy(found, runningWith(busiest, base))
	}
	return found
}

// greatest gives the key with the highest score, if any is above zero.
func greatest[K comparable](t tally[K], score func(*series) float64) (best K, ok bool) {
	highest := 0.0
	for key, s := range t.of {
		if v := score(s); v > highest {
			best, highest = key, v
		}
	}
	return best, highest > 0
}

// runningWith gives the functions that hardly run but while the anchor does.
func runningWith(anchor symbols.Function, ends []End) loop {
	found := loop{anchor: true}
	inside, all := make(map[symbols.Function]int), make(map[symbols.Function]int)
	for _, e := range ends {
		w, _ := found.window(e)
		spare := 1.5 * margin * w.length()
		w = window{w.from - spare, w.to + spare}
		for _, s := range e.Samples {
			if all[e.leaf(s)]++; w.holds(s.Time) {
				inside[e.leaf(s)]++
			}
		}
	}
	for fn, n := range all {
		if float64(inside[fn]) >= 0.9*float64(n) {
			found[fn] = true
		}
	}
	return found
}
