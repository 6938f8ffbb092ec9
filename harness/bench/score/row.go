package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wiregauge/wiregauge/harness/internal/report"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

const header = `| commit | what it slowed (who says so) | caught | first verdict | whole check | cause named |
|---|---|---|---|---|---|`

// outcome is what one check made of a regression.
type outcome struct {
	regression
	run   result.Run
	first time.Duration // until the log first showed a regression, if it did
	whole time.Duration
}

// regressions gives the cases that are confirmed slower, the worst first.
func (o outcome) regressions() []result.Case {
	cases := slices.DeleteFunc(slices.Clone(o.run.Cases), func(c result.Case) bool { return c.Verdict != result.Regression })
	slices.SortStableFunc(cases, func(a, b result.Case) int { return cmp.Compare(timesAsLong(b), timesAsLong(a)) })
	return cases
}

// timesAsLong ranks a count that rose, which has no interval, below every slowdown.
func timesAsLong(c result.Case) float64 {
	if c.Interval == nil {
		return 0
	}
	return result.TimesAsLong(c.Kind(), *c.Change)
}

// cause gives the first word of the cause that the gate told its user, or "". It looks
// at the explanations' lines, at the counts that rose, and at the run's notes.
func (o outcome) cause() string {
	var told []string
	for _, c := range o.regressions() {
		if c.Explanation != nil {
			told = append(told, c.Explanation.Lines...)
		}
	}
	for _, c := range o.run.Cases {
		c.Counts = slices.DeleteFunc(slices.Clone(c.Counts), func(n result.CountChange) bool { return n.Reference == nil || n.Value <= *n.Reference })
		told = append(told, report.CountLines(&c)...)
	}
	text := strings.Join(append(told, o.run.Notes...), "\n")
	at := o.Cause.FindStringIndex(text)
	if at == nil {
		return ""
	}
	// A match may be only a part of a function's name.
	start := strings.LastIndexAny(text[:at[0]], " \n") + 1
	rest := strings.IndexAny(text[at[1]:]+" ", " ,.;(\n")
	return text[start : at[1]+rest]
}

func (o outcome) caught() string {
	cases := o.regressions()
	if len(cases) == 0 {
		count := o.run.Count()
		text := fmt.Sprintf("**no**: %d of %d cases pass", count[result.Pass]+count[result.Improved], len(o.run.Cases))
		if code := o.run.ExitCode(); code != result.ExitOK {
			text += fmt.Sprintf(", exit %d", code)
		}
		return text
	}
	answer := "yes"
	if o.Added != nil && !slices.ContainsFunc(cases, func(c result.Case) bool { return !o.Added.MatchString(c.ID) }) {
		answer = "only by added cases"
	}
	worst := cases[0]
	size := "more " + worst.Metric
	if times := timesAsLong(worst); times >= 2 {
		size = fmt.Sprintf("%.1f times as long", times)
	} else if times > 0 {
		size = words.Percent(times-1) + " longer"
	}
	return fmt.Sprintf("%s: %s; `%s`, %s", answer, words.Count(len(cases), "case"), worst.ID, size)
}

func (o outcome) row() string {
	first, named := "", "no"
	if len(o.regressions()) > 0 {
		// A test with a case that is still open gets its line only as the budget ends.
		first = fmt.Sprintf("%.0f s", cmp.Or(o.first, o.whole).Seconds())
	}
	if cause := o.cause(); cause != "" {
		named = "`" + cause + "`"
	}
	return fmt.Sprintf("| %s `%s` | %s (%s) | %s | %s | %.0f s | %s |",
		o.Project, o.Commit, o.Slowed, o.Source, o.caught(), first, o.whole.Seconds(), named)
}
