package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/history"
	"github.com/wiregauge/wiregauge/harness/internal/stats"
	"github.com/wiregauge/wiregauge/harness/internal/suite"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

const sparkWidth = 30

// History gives a row for each case, then the findings, worst first. With runs
// it also gives a row for each run.
func History(cases []history.Case, runs bool) string {
	p := new(sheet)
	cases = slices.Clone(cases)
	slices.SortStableFunc(cases, func(a, b history.Case) int {
		return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.Branch, b.Branch))
	})
	for _, c := range cases {
		p.under(classHeading(c.Class, c.Branch), "CASE", "METRIC", "PLACEMENT", "RUNS", "FIRST", "LAST", "TREND", "FOUND")
		levels := c.Levels()
		p.row(c.ID, c.Metric, c.Placement, strconv.Itoa(len(c.Runs)), record.FormatValue(levels[0], c.Unit),
			record.FormatValue(levels[len(levels)-1], c.Unit), sparkline(levels, c.Smallest), HistorySummary(&c))
	}
	if runs {
		for _, c := range cases {
			p.runs(c)
		}
	}
	p.findings(cases)
	return p.String()
}

// HistorySummary sums up what a history shows.
func HistorySummary(c *history.Case) string {
	switch {
	case c.Smallest == 0:
		return fmt.Sprintf("too few runs: %d are needed", history.FewestRuns)
	case len(c.Findings) == 0:
		return "no change of " + words.ExactPercent(math.Round(c.Smallest*1000)/1000) + " or more"
	case len(c.Findings) == 1:
		return fmt.Sprintf("%s, %s", c.Findings[0].Shape, ChangeText(float64(c.Findings[0].Change)))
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

func (p *sheet) runs(c history.Case) {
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
				notes = append(notes, fmt.Sprintf("%s, %s by here", f.Shape, ChangeText(float64(f.Change))))
			}
		}
		p.row(minute(run.Time), commitText(run.Commit), record.FormatValue(run.Value, c.Unit), level, strconv.Itoa(run.Launches), strings.Join(notes, "; "))
	}
}

func (p *sheet) findings(cases []history.Case) {
	type located struct {
		history.Finding
		of history.Case
	}
	var all []located
	for _, c := range cases {
		for _, f := range c.Findings {
			all = append(all, located{f, c})
		}
	}
	slices.SortStableFunc(all, func(a, b located) int { return cmp.Compare(b.Change, a.Change) })
	for _, f := range all {
		c := f.of
		first, last := c.Runs[f.First], c.Runs[f.Last]
		p.row()
		p.line("%-5s  %s  %s  %s -> %s  %s", strings.ToUpper(string(f.Shape)), c.ID, c.Metric,
			record.FormatValue(f.Before, c.Unit), record.FormatValue(f.After, c.Unit), ChangeText(float64(f.Change)))
		when := fmt.Sprintf("%s, %s to %s; %s", words.Count(f.Last-f.First, "run"), minute(first.Time), minute(last.Time), classHeading(c.Class, c.Branch))
		if a := f.Accepted; a != nil {
			p.line("       accepted by %s in version %d: %s", a.Author, a.Version, a.Reason)
		}
		switch {
		case first.Commit == "" || last.Commit == "":
			p.line("       over %s; the runs name no commit", when)
		case first.Commit == last.Commit:
			p.line("       at one commit, %s, so look at the machine or at uncommitted changes: %s", words.ShortID(first.Commit), when)
		default:
			good, bad := words.ShortID(first.Commit), words.ShortID(last.Commit)
			p.line("       commits %s..%s: %s", good, bad, when)
			if f.Shape == history.Step && f.Change > 0 && f.Accepted == nil {
				p.line("       find it: %s --build 'COMMAND'",
					shellquote.Join("wiregauge", "bisect", "--good", good, "--bad", bad, "--filter", suite.Exactly(c.ID)))
			}
		}
	}
}
