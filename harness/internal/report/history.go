package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/history"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

const sparkWidth = 30

// groupRows is the most cases, or commits, that are listed under one change.
const groupRows = 10

// History gives what needs doing, then each change with the cases that it moved, and then
// a row for each case. With runs it also gives a row for each run.
func History(cases []*history.Case, commits *history.Commits, recipe history.Recipe, runs bool) string {
	p, groups := new(sheet), history.Groups(cases, commits)
	p.line("%s.", HistoryHeadline(cases, groups))
	settings := slices.ContainsFunc(cases, func(c *history.Case) bool { return c.Setting() != cases[0].Setting() })
	for _, g := range groups {
		p.row()
		p.historyGroup(g, commits, recipe, settings)
	}
	p.row()
	cases = slices.Clone(cases)
	slices.SortStableFunc(cases, func(a, b *history.Case) int {
		return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.Branch, b.Branch))
	})
	for _, c := range cases {
		p.under(classHeading(c.Class, c.Branch), "CASE", "METRIC", "PLACEMENT", "RUNS", "FIRST", "LAST", "TREND", "AGAINST BASELINE", "FOUND")
		levels := c.Levels()
		p.row(c.ID, c.Metric, c.Placement, strconv.Itoa(len(c.Runs)), record.FormatValue(levels[0], c.Unit),
			record.FormatValue(levels[len(levels)-1], c.Unit), sparkline(levels, c.Smallest), cmp.Or(HistoryDistance(c), "-"), HistorySummary(c))
	}
	if runs {
		for _, c := range cases {
			p.runs(c)
		}
	}
	return p.String()
}

// HistoryHeadline says whether anything needs doing.
func HistoryHeadline(cases []*history.Case, groups []*history.Group) string {
	open, slowed := 0, make(map[*history.Case]bool)
	for _, g := range groups {
		if g.State() == history.Open {
			open++
		}
		for _, e := range g.Effects {
			if e.State == history.Open {
				slowed[e.Case] = true
			}
		}
	}
	switch {
	case open == 1:
		return "1 slowdown is open, in " + words.Count(len(slowed), "case")
	case open > 1:
		return fmt.Sprintf("%d slowdowns are open, in %s", open, words.Count(len(slowed), "case"))
	case !slices.ContainsFunc(cases, func(c *history.Case) bool { return c.Smallest > 0 }):
		return fmt.Sprintf("No slowdown is known, but it takes %d runs to find one", history.FewestRuns)
	}
	return "No slowdown is open"
}

// HistoryChange words a change of a case's figure, which is positive when worse.
func HistoryChange(c *history.Case, change history.Change) string {
	return worded(c.Kind(), float64(change))
}

// HistoryWay gives one word for the direction of a change.
func HistoryWay(c *history.Case, change float64) string { return way(c.Kind(), change) }

// HistoryDistance says how far a case is from its baseline, or nothing if it has none.
func HistoryDistance(c *history.Case) string {
	if c.Standing == nil || !c.Current() {
		return ""
	}
	return HistoryChange(c, c.Standing.Distance)
}

// HistorySummary sums up what a history shows.
func HistorySummary(c *history.Case) string {
	switch {
	case c.Smallest == 0 && len(c.Findings) == 0:
		return fmt.Sprintf("too few runs: %d are needed", history.FewestRuns)
	case len(c.Findings) == 0:
		return "no change of " + words.ExactPercent(math.Round(c.Smallest*1000)/1000) + " or more"
	case len(c.Findings) == 1:
		return fmt.Sprintf("%s, %s", c.Findings[0].Shape, HistoryChange(c, c.Findings[0].Change))
	}
	return words.Count(len(c.Findings), "change")
}

// Trend gives the medians of at most so many equal parts of some levels.
func Trend(levels []float64, parts int) (points []float64) {
	for part := range slices.Chunk(levels, (len(levels)+parts-1)/parts) {
		points = append(points, stats.Median(part))
	}
	return points
}

// sparkline draws the levels on a scale of at least twice the smallest change
// that matters, so that noise looks small.
func sparkline(levels []float64, smallest float64) string {
	points := Trend(levels, sparkWidth)
	bars, low := []rune("▁▂▃▄▅▆▇█"), slices.Min(points)
	span := max(slices.Max(points)-low, 2*max(smallest, 0.05)*low, math.SmallestNonzeroFloat64)
	line := make([]rune, len(points))
	for i, v := range points {
		line[i] = bars[int(math.Round((v-low)/span*float64(len(bars)-1)))]
	}
	return string(line)
}

func (p *sheet) runs(c *history.Case) {
	p.under(fmt.Sprintf("%s %s (%s, %s, parameters %s)", c.ID, c.Metric, classHeading(c.Class, c.Branch), c.Placement, cmp.Or(c.Params, "-")),
		"TIME (UTC)", "COMMIT", "MEDIAN", "LEVEL", "LAUNCHES", "NOTE")
	for i, run := range c.Runs {
		level, notes := "-", []string(nil)
		if run.Level != nil {
			level = record.FormatValue(*run.Level, c.Unit)
		}
		if run.Version > 0 {
			notes = append(notes, fmt.Sprint("baseline version ", run.Version))
		}
		for _, f := range c.Findings {
			if f.Last == i {
				notes = append(notes, fmt.Sprintf("%s, %s by here", f.Shape, HistoryChange(c, f.Change)))
			}
		}
		p.row(minute(run.Time), commitText(run.Commit), record.FormatValue(run.Value, c.Unit), level, strconv.Itoa(run.Launches), strings.Join(notes, "; "))
	}
}

// historyGroup gives one change, the cases that it moved, and what to do about it.
// With settings, each case's row says where it was measured.
func (p *sheet) historyGroup(g *history.Group, commits *history.Commits, recipe history.Recipe, settings bool) {
	const indent = "          "
	p.line("%-10s%s", strings.ToUpper(string(g.State())), HistoryCause(g.Shape, g.FromCommit, g.ToCommit, commits))
	when := "measured " + HistoryDates(g.Shape, g.From, g.To)
	if g.FromCommit != "" && g.ToCommit != "" && g.FromCommit != g.ToCommit {
		when = fmt.Sprintf("commits %s..%s, %s", words.ShortID(g.FromCommit), words.ShortID(g.ToCommit), when)
	}
	p.line("%s%s", indent, when)
	if between := commits.Between(g.FromCommit, g.ToCommit); g.Shape == history.Step && len(between) > 1 && len(between) <= groupRows {
		for _, c := range between {
			p.line("%s  %s %s", indent, words.ShortID(c.ID), commits.Forge.PullRequest(c))
		}
	}
	for _, e := range g.Effects[:min(len(g.Effects), groupRows)] {
		c := e.Case
		cells := []string{indent + c.ID, c.Metric, record.FormatValue(e.Before, c.Unit) + " -> " + record.FormatValue(e.After, c.Unit), HistoryChange(c, e.Change), e.Label()}
		if settings {
			cells = append(cells, c.Setting())
		}
		if g.Vague(e) {
			cells = append(cells, "perhaps from another commit")
		}
		p.row(cells...)
	}
	if more := len(g.Effects) - groupRows; more > 0 {
		p.line("%sand %d more", indent, more)
	}
	for _, a := range g.Acceptances() {
		p.line("%saccepted%s by %s in version %d: %s", indent, HistoryShare(a.Cases, g), a.By.Author, a.By.Version, a.By.Reason)
	}
	for _, m := range g.Mendings() {
		p.line("%smended%s by: %s", indent, HistoryShare(m.Cases, g), HistoryCause(m.By.Shape, m.By.FromCommit, m.By.ToCommit, commits))
	}
	if command, lacking := recipe.Bisect(g); command != nil {
		p.line("%sbisect it: %s", indent, shellquote.Join(command...))
	} else if lacking != nil {
		p.line("%sfor the command that bisects it, give history the %s of these runs", indent, strings.Join(lacking, " and "))
	}
}

// HistoryCause names what lies between two runs: a pull request or a commit, if only one does.
func HistoryCause(shape history.Shape, from, to string, commits *history.Commits) string {
	between := commits.Between(from, to)
	switch {
	case from == "" || to == "":
		return fmt.Sprintf("A %s in runs that name no commit", shape)
	case from == to:
		return fmt.Sprintf("A %s between runs of one commit, %s; look at the machine, or for uncommitted changes", shape, words.ShortID(to))
	case len(between) == 0:
		return fmt.Sprintf("A %s in commits that this clone cannot list", shape)
	case len(between) == 1:
		return commits.Forge.PullRequest(between[0]).String()
	case shape == history.Drift:
		return "A drift over " + words.Count(len(between), "commit")
	}
	return "One of " + words.Count(len(between), "commit")
}

// HistoryDates gives the day by which a step had happened, or the days that a drift spans.
func HistoryDates(shape history.Shape, from, to time.Time) string {
	first, last := from.UTC().Format(time.DateOnly), to.UTC().Format(time.DateOnly)
	if shape == history.Step || first == last {
		return last
	}
	return first + " to " + last
}

// HistoryShare follows "accepted" or "mended" where that holds for only some of a group's cases.
func HistoryShare(cases int, g *history.Group) string {
	if cases == len(g.Effects) {
		return ""
	}
	return fmt.Sprintf(" in %d of %d cases", cases, len(g.Effects))
}
