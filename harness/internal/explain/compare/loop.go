package compare

import (
	"cmp"
	"maps"
	"slices"
	"sort"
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

// withMargins widens the middle of a loop to all of it, and a little more.
func (w window) withMargins() window {
	spare := 1.5 * margin * w.length()
	return window{w.from - spare, w.to + spare}
}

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

// runsAt reports whether the loop shows in the first samples after a time.
func (l loop) runsAt(e End, time float64) bool {
	first := sort.Search(len(e.Samples), func(i int) bool { return e.Samples[i].Time > time })
	next := e.Samples[first:min(first+4*fewestSamples, len(e.Samples))]
	return slices.ContainsFunc(next, func(s observe.Sample) bool { return l[e.leaf(s)] })
}

func endsNamed(launches []Observed, name string) (ends []End) {
	for _, l := range launches {
		if i := slices.IndexFunc(l.Ends, func(e End) bool { return e.Name == name }); i >= 0 {
			ends = append(ends, l.Ends[i])
		}
	}
	return ends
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

// findLoop starts from the busiest function that both builds have. That may
// belong to a long set-up, and then a function that gained time is the better sign
// of the loop. Slowdown is the candidate's time for an operation over the base's.
func findLoop(base, candidate []End, slowdown float64) loop {
	totals := launchTotals(base, candidate)
	// Ranks that wait for each other to start can yield for longer than their loop runs.
	maps.DeleteFunc(totals.of, func(fn symbols.Function, _ *series) bool {
		return strings.HasPrefix(fn.Library, "ld-") || fn.InRuntime() && pollingName.MatchString(fn.Name)
	})
	busiest := greatest(totals, func(s *series) float64 { return min(s.typical()) })
	found := runningWith(busiest, slices.Concat(base, candidate))
	var lengths series
	for i := range min(len(base), len(candidate)) {
		lengths.add(base[i].Seconds, candidate[i].Seconds)
	}
	w, seen := found.window(candidate[0])
	if !seen {
		// The two builds may have no function of the loop in common.
		ours := greatest(totals, func(s *series) float64 { return stats.Midmean(s.candidate) })
		theirs := greatest(totals, func(s *series) float64 { return stats.Midmean(s.base) })
		found = runningWith(ours, candidate)
		maps.Copy(found, runningWith(theirs, base))
		return found
	}
	// It takes more to turn away from a stretch that is most of a launch, if that grew no longer.
	settled := w.length() > candidate[0].Seconds/2 && !lengths.rose(lenient)
	gains := make(map[symbols.Function]float64)
	for fn, s := range totals.of {
		if s.rose(falseAlarm) && (!settled || found[fn] || s.exceeds(2)) {
			gains[fn] = s.rise()
		}
	}
	// A stretch that shows nothing of a large slowdown cannot be the loop.
	inBase, _ := found.window(base[0])
	unmoved := !settled && slowdown > 2 && w.length() < (1+slowdown)/2*inBase.length()
	for fn, gain := range gains {
		unmoved = unmoved && (!found[fn] || gain < found.time(candidate)/4)
	}
	for _, risen := range slices.SortedFunc(maps.Keys(gains), func(a, b symbols.Function) int { return cmp.Compare(gains[b], gains[a]) }) {
		other := runningWith(risen, candidate)
		if found[risen] && !unmoved {
			// The busiest function may be one that polls while setting up, too.
			narrow, _ := other.window(candidate[0])
			if _, seen := other.window(base[0]); seen && narrow.length() < w.length()*2/3 {
				return other
			}
			break
		}
		// A stretch that grew far more than an operation did is new work in setting up.
		if was, now := other.time(base), other.time(candidate); unmoved || now < 2*max(slowdown, 1)*was {
			return other
		}
	}
	return found
}

// time gives the CPU time of the loop's functions in a typical launch.
func (l loop) time(ends []End) float64 {
	seconds := make([]float64, len(ends))
	for i, e := range ends {
		for _, s := range e.Samples {
			if l[e.leaf(s)] {
				seconds[i] += e.Period
			}
		}
	}
	return stats.Midmean(seconds)
}

// greatest gives the key with the highest score, or the zero key if no score is above zero.
func greatest[K comparable](t tally[K], score func(*series) float64) (best K) {
	highest := 0.0
	for key, s := range t.of {
		if v := score(s); v > highest {
			best, highest = key, v
		}
	}
	return best
}

// runningWith gives the functions that hardly run but while the anchor does.
func runningWith(anchor symbols.Function, ends []End) loop {
	found := loop{anchor: true}
	inside, all := make(map[symbols.Function]int), make(map[symbols.Function]int)
	for _, e := range ends {
		w, _ := found.window(e)
		w = w.withMargins()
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
