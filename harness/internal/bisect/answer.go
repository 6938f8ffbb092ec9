package bisect

import (
	"fmt"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/source"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// Answer is what a search found.
type Answer struct {
	// Evidence is the comparison that the answer rests on.
	Evidence *result.Run

	good, bad source.Commit
	total     *result.Case // bad against good; nothing below is set unless it is worse

	before   source.Commit   // the last commit that measured good
	suspects []source.Commit // any that were skipped after it, then the first that measured bad
	step     *result.Case    // that one against before, on fresh launches
	notes    []string
}

// Found reports whether one commit is confirmed slower than its parent.
func (a *Answer) Found() bool { return worse(a.step) && len(a.suspects) == 1 }

// String tells the answer to a person.
func (a *Answer) String() string {
	var lines []string
	switch {
	case !worse(a.total):
		lines = a.noSlowdown()
	case a.Found():
		culprit := a.suspects[0]
		lines = []string{
			"First bad commit: " + title(culprit),
			"author: " + words.Printable(culprit.Author),
			fmt.Sprintf("against its parent %s: %s", words.ShortID(a.before.ID), figures(a.step)),
		}
	case worse(a.step):
		lines = []string{fmt.Sprintf("The slowdown is in one of %d commits; all but the last were skipped:", len(a.suspects))}
		for _, c := range a.suspects {
			lines = append(lines, "  "+title(c))
		}
		lines = append(lines, fmt.Sprintf("the last against %s: %s", words.ShortID(a.before.ID), figures(a.step)))
	default:
		lines = []string{
			"No one commit is confirmed: the slowdown may have built up over many.",
			"half of it is reached at " + title(a.suspects[len(a.suspects)-1]),
			fmt.Sprintf("against %s: %s", words.ShortID(a.before.ID), figures(a.step)),
		}
	}
	if a.Evidence != nil {
		lines = append(lines, report.Why(a.Evidence, a.step)...)
	}
	lines = append(lines, fmt.Sprintf("%s, from good to bad: %s", name(a.total), figures(a.total)))
	if worse(a.step) && a.partial() {
		lines = append(lines, "that is only part of the slowdown: bisect before it and after it for the rest")
	}
	return strings.Join(append(lines, a.notes...), "\n    ") + "\n"
}

// partial reports whether the step that was found leaves much of the whole unexplained.
func (a *Answer) partial() bool {
	const mostOfIt = 0.8 // leaves room for two measurements of one slowdown to differ
	if a.total.Change == nil {
		return a.step.Value-a.step.Reference < a.total.Value*mostOfIt
	}
	return a.step.Interval != nil && a.total.Interval != nil && a.step.Interval.High < a.total.Interval.Low*mostOfIt
}

func (a *Answer) noSlowdown() []string {
	good, bad := words.ShortID(a.good.ID), words.ShortID(a.bad.ID)
	switch {
	case inDoubt(a.total):
		return []string{fmt.Sprintf("Cannot tell whether %s is slower than %s: try a larger --budget, or a quieter machine.", bad, good), a.total.Reason}
	case a.total.OnlyMoved():
		return append([]string{fmt.Sprintf("Nothing to bisect: %s is slower than %s only because code moved.", bad, good)}, a.total.Evidence...)
	case a.total.Verdict == result.Improved:
		return []string{fmt.Sprintf("Nothing to bisect: %s is faster than %s.", bad, good)}
	}
	return []string{fmt.Sprintf("Nothing to bisect: %s is not slower than %s by the threshold of %s.", bad, good, words.ExactPercent(a.total.Threshold))}
}

func name(c *result.Case) string {
	return words.Printable(strings.Join(strings.Fields(c.ID+" "+c.Instance+" "+c.Metric), " "))
}

// figures gives "187 us -> 215 us  15% slower (14% to 16%)".
func figures(c *result.Case) string {
	if _, measured := slowdown(c); !measured {
		return words.Printable(c.Reason)
	}
	if c.OnlyMoved() {
		return report.Movement(c) + ", only because code moved"
	}
	return report.Movement(c)
}

func title(c source.Commit) string { return words.ShortID(c.ID) + " " + words.Printable(c.Subject) }
