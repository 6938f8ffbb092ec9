package report

import (
	"cmp"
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
	// An id may stand for several metrics and instances, of which the worst counts.
	sizes, bySize := make(map[string]float64), make(map[float64][]string)
	type sized struct {
		id   string
		size float64
	}
	listed := make(map[sized]bool)
	// But a waiver for one more allocation must not let the time double, nor the reverse.
	metrics, counts := make(map[string]string), make(map[string]bool)
	several := make(map[string]bool)
	for _, c := range run.cases {
		metrics[c.ID] = cmp.Or(metrics[c.ID], c.Metric)
		several[c.ID], counts[c.ID] = several[c.ID] || metrics[c.ID] != c.Metric, counts[c.ID] || !c.Kind().Timed()
	}
	nameOf := func(c *result.Case) string {
		if several[c.ID] && counts[c.ID] {
			return c.ID + " " + c.Metric
		}
		return c.ID
	}
	for _, c := range run.cases {
		if c.Verdict == result.Regression {
			sizes[nameOf(c)] = max(sizes[nameOf(c)], c.WaiverSize())
		}
	}
	for _, c := range run.cases {
		id, size := nameOf(c), sizes[nameOf(c)]
		// A case with no baseline may be a missing one under a new name.
		if c.Missing && !waived(c) || run.missing > 0 && c.NeedsBaseline {
			id, size = c.ID, 0
		} else if c.Verdict != result.Regression {
			continue
		}
		if entry := (sized{id, size}); !listed[entry] {
			listed[entry] = true
			bySize[size] = append(bySize[size], id)
		}
	}
	return bySize
}

// waiverAdvice introduces the waiver.
func waiverAdvice(run *View) string {
	condition := "If this is intended"
	if run.count[result.Regression] == 0 {
		condition = "If you removed or renamed a benchmark on purpose"
	}
	return condition + ", end a commit message of the pull request with this line, and push again:"
}
