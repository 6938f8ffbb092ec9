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
// removals through and no others, or nothing where no waiver could.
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
	return "Wiregauge-Waive: " + strings.Join(groups, ", ") + " -- THE REASON"
}

// waivable gives the ids that need a waiver, by its size. That of a removal is 0.
func waivable(run *View) map[float64][]string {
	names := waiverNames(run)
	// A name may stand for several metrics and instances, of which the worst counts.
	sizes, bySize := make(map[string]float64), make(map[float64][]string)
	type sized struct {
		name string
		size float64
	}
	listed := make(map[sized]bool)
	for _, c := range run.cases {
		if c.Verdict == result.Regression {
			sizes[names[c]] = max(sizes[names[c]], c.WaiverSize())
		}
	}
	for _, c := range run.cases {
		size := sizes[names[c]]
		// A case with no baseline may be a missing one under a new name.
		if c.Missing && !waived(c) || run.missing > 0 && c.NeedsBaseline {
			size = 0
		} else if c.Verdict != result.Regression {
			continue
		}
		if entry := (sized{names[c], size}); !listed[entry] {
			listed[entry] = true
			bySize[size] = append(bySize[size], names[c])
		}
	}
	return bySize
}

// waiverNames gives each case's id. Where the id has a count and another metric, it adds
// the case's own, so that a waiver for one more allocation does not let the time double.
func waiverNames(run *View) map[*result.Case]string {
	names := make(map[*result.Case]string)
	for _, same := range grouped(run.cases, func(c *result.Case) string { return c.ID }) {
		some := func(holds func(*result.Case) bool) bool { return slices.ContainsFunc(same, holds) }
		apart := some(func(c *result.Case) bool { return c.Metric != same[0].Metric }) &&
			some(func(c *result.Case) bool { return !c.Kind().Timed() }) && some(func(c *result.Case) bool { return c.Verdict.Judged() })
		for _, c := range same {
			if names[c] = c.ID; apart {
				names[c] += " " + c.Metric
			}
		}
	}
	return names
}

// waiverAdvice introduces the waiver.
func waiverAdvice(run *View) string {
	condition := "If this is intended"
	if run.count[result.Regression] == 0 {
		condition = "If you removed or renamed a benchmark on purpose"
	}
	return condition + ", end a commit message of the pull request with this line, and push again:"
}
