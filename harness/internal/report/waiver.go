package report

import (
	"maps"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// waiverBytes keeps the waiver that is offered within a comment's size.
const waiverBytes = 12000

// needsQuotes matches an id that a waiver would otherwise read as several things.
var needsQuotes = lazy.Compile(`(?i),| --( |$)| up to `)

// waiverLine gives the commit trailer that would let the run's slowdowns and
// removals through, or nothing where no waiver could.
func waiverLine(run *View) string {
	bySize := waivable(run)
	if len(bySize) == 0 || run.Waivers == string(suite.NoWaivers) || run.Fabric != nil {
		return ""
	}
	var groups []string
	room := waiverBytes
	// A size holds for the cases before it, so the removals come last.
	for _, size := range slices.Backward(slices.Sorted(maps.Keys(bySize))) {
		var upTo string
		if size > 0 {
			upTo = " up to " + words.ExactPercent(size)
		}
		var ids []string
		for _, id := range bySize[size] {
			if needsQuotes().MatchString(id) {
				id = `"` + id + `"`
			}
			if room -= len(id) + len(", "); room > 0 {
				ids = append(ids, words.Printable(id))
			}
		}
		if room -= len(upTo); ids != nil {
			groups = append(groups, strings.Join(ids, ", ")+upTo)
		}
	}
	if room <= 0 {
		groups = append(groups, "MORE CASES")
	}
	return "Wiregauge-Waive: " + strings.Join(groups, ", ") + " -- " + result.ReasonToFillIn
}

// waivable gives the names that need a waiver, by its size. That of a removal is 0.
func waivable(run *View) map[float64][]string {
	// A case with no baseline may be a missing one under a new name.
	gone := func(c *result.Case) bool { return c.Missing && !waived(c) || run.missing > 0 && c.NeedsBaseline }
	slower := func(c *result.Case) bool { return c.Verdict == result.Regression && !gone(c) }
	goneNames, slowerNames, metrics := shortNames(run, gone, false), shortNames(run, slower, true), waiverMetrics(run)
	// A name may stand for several sizes, metrics and instances, of which the worst counts.
	sizes, bySize := make(map[string]float64), make(map[float64][]string)
	for _, c := range run.cases {
		if name := slowerNames[c] + metrics[c]; slower(c) {
			sizes[name] = max(sizes[name], c.WaiverSize())
		}
	}
	type sized struct {
		name string
		size float64
	}
	listed := make(map[sized]bool)
	for _, c := range run.cases {
		entry := sized{name: goneNames[c] + metrics[c]}
		if name := slowerNames[c] + metrics[c]; slower(c) {
			entry = sized{name, sizes[name]}
		} else if !gone(c) {
			continue
		}
		if !listed[entry] {
			listed[entry] = true
			bySize[entry.size] = append(bySize[entry.size], entry.name)
		}
	}
	return bySize
}

// mostSizesNamed is how many sizes of a test are named one by one.
const mostSizesNamed = 3

// shortNames gives a name to each chosen case: its id or, where all sizes of its test are
// chosen, the id without the size. With widen, more than a few sizes are enough for that.
// The name is never the start of another test's id, which it would stand for too.
func shortNames(run *View, chosen func(*result.Case) bool, widen bool) map[*result.Case]string {
	names := make(map[*result.Case]string)
	for _, sizes := range series(run.cases) {
		some, name := slices.DeleteFunc(slices.Clone(sizes), func(c *result.Case) bool { return !chosen(c) }), seriesName(sizes[0])
		many := len(some) > 1 && len(some) == len(sizes) || widen && len(some) > mostSizesNamed
		whole := many && !slices.ContainsFunc(run.cases, func(c *result.Case) bool { return seriesName(c) != name && result.Matches(name, c.ID) }) &&
			!strings.Contains(name, "*")
		for _, c := range some {
			if names[c] = c.ID; whole {
				names[c] = name
			}
		}
	}
	return names
}

// waiverMetrics gives what follows each case's name. Where an id has a count and another metric,
// that is the case's own, so that a waiver for one more allocation does not let the time double.
func waiverMetrics(run *View) map[*result.Case]string {
	metrics := make(map[*result.Case]string)
	for _, same := range grouped(run.cases, func(c *result.Case) string { return c.ID }) {
		some := func(holds func(*result.Case) bool) bool { return slices.ContainsFunc(same, holds) }
		if some(func(c *result.Case) bool { return c.Metric != same[0].Metric }) &&
			some(func(c *result.Case) bool { return !c.Kind().Timed() }) && some(func(c *result.Case) bool { return c.Verdict.Judged() }) {
			for _, c := range same {
				metrics[c] = " " + c.Metric
			}
		}
	}
	return metrics
}

// waiverAdvice introduces the waiver.
func waiverAdvice(run *View) string {
	condition := "If this is intended"
	if run.count[result.Regression] == 0 {
		condition = "If you removed or renamed a benchmark on purpose"
	}
	advice := condition + ", put this line and your reason in a commit message of the pull request"
	if run.Filter != "" {
		advice += ". It covers only the cases that --filter chose"
	}
	return advice + ":"
}
