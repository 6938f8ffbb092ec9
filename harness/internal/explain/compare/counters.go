package compare

import (
	"slices"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/explain/observe"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// The names of the counters that are times.
const (
	InKernel   = "time in the kernel"
	timeAsleep = "time asleep"
)

func (c *comparer) counters() (counters []result.Counter) {
	add := func(name, unit string, s series, rose bool) {
		base, candidate := s.typical()
		// In a mixed launch, nothing tells the timed loop's from those of setting up.
		counters = append(counters, result.Counter{Name: name, Unit: unit, Base: base, Candidate: candidate, Rose: rose && !c.Mixed})
	}
	const tests = 7
	if c.Sampled.Candidate[0].Ends[0].NoSamples == "" {
		addTime := func(name string, figure func(timed) float64) {
			s := c.series(figure)
			// A stretch of setting up that was taken for the loop seems to grow with the
			// operation. Time that really did is more of the loop, or more in all.
			share := c.series(func(l timed) float64 { return figure(l) / l.took })
			total := c.series(func(l timed) float64 { return figure(l) * l.operations[c.Sampled.Base[0].Ends[0].Name] })
			add(name, record.Seconds, s, s.rise() >= c.least && s.rise() <= c.most && s.rose(falseAlarm/tests) && (share.rose(lenient) || total.rose(lenient)))
		}
		addTime(timeAsleep, func(l timed) float64 { return l.asleep })
		addTime(InKernel, func(l timed) float64 { return l.kernel })
	}
	for _, name := range []string{observe.PageFaults, observe.ContextSwitches, observe.CacheMisses, observe.Instructions, observe.Cycles} {
		if _, counted := c.Sampled.Candidate[0].Ends[0].Counters[name]; !counted {
			continue
		}
		var totals, each series
		totals.base, each.base = counts(name, c.Sampled.Base, c.base)
		totals.candidate, each.candidate = counts(name, c.Sampled.Candidate, c.candidate)
		rose := each.exceeds(1+c.Least) && each.rose(falseAlarm/tests)
		// Setting up causes most of these, and is no sign of anything when fewer
		// operations share it.
		if name != observe.Instructions && name != observe.Cycles {
			rose = rose && totals.exceeds(1.2) && totals.rise() >= fewestEvents && totals.rose(lenient) && each.rise()*slowestEvent >= c.least
		}
		add(name, record.Count, each, rose)
	}
	return counters
}

// markWaiting marks the time that a peer spent blocked, or polling in the kernel,
// only because the other end had more work.
func (c *comparer) markWaiting(rises []rise, found Comparison) {
	var work float64
	for _, r := range rises {
		work += r.rise()
	}
	if !c.hasPeer() {
		return
	}
	// The work may be spread so thin that no function stands out.
	moreWork := work > 0 || c.series(func(l timed) float64 { return l.ran - l.kernel }).rise() > c.slowdown/2
	newCall := slices.ContainsFunc(found.Syscalls, func(call result.Syscall) bool { return !call.Waiting })
	for i, counter := range found.Counters {
		usuallyWaits := counter.Base > c.baseTime/4 && moreWork && !newCall
		found.Counters[i].Waiting = counter.Rose && c.unsampled(counter) && (usuallyWaits || work > max(0, 0.7*c.slowdown))
	}
}

const (
	// fewestEvents is the smallest rise of a count in one launch that is named.
	fewestEvents = 16
	// slowestEvent is a generous cost, in seconds, of a page fault or a system
	// call. One that is too rare to matter even at that cost is not named.
	slowestEvent = 100e-6
)

// counts gives a counter's total in each launch, and that for each operation,
// which leaves out setting up where it can.
func counts(name string, launches []Observed, times []timed) (totals, each []float64) {
	totals, each = make([]float64, len(launches)), make([]float64, len(launches))
	for i, l := range launches {
		for _, e := range l.Ends {
			totals[i] += e.Counters[name]
			each[i] += e.Counters[name] / times[i].operations[e.Name]
		}
		if inLoop, known := times[i].events[name]; known {
			each[i] = inLoop
		}
	}
	return totals, each
}

// exceeds reports whether the candidate's figure is over factor times the base's.
func (s series) exceeds(factor float64) bool {
	base, candidate := s.typical()
	return candidate > factor*base
}
