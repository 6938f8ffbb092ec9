package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/store"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// worse orders cases by verdict, and then by how much they changed. Those that
// passed keep the suite's order: their changes are noise.
func worse(a, b *result.Case) int {
	order := cmp.Compare(rank(a), rank(b))
	if order != 0 || a.Verdict == result.Pass {
		return order
	}
	return cmp.Compare(severity(b), severity(a))
}

// rank puts a serious doubt among the errors, which end a run in the same way.
func rank(c *result.Case) int {
	if c.SeriousDoubt {
		return slices.Index(result.WorstFirst, result.Error)
	}
	return slices.Index(result.WorstFirst, c.Verdict)
}

func severity(c *result.Case) float64 {
	if !measured(c) {
		return 0
	}
	return max(c.Loss(c.Kind()), 0)
}

// pastLimit gives how far the figure is on the bad side of its limit, as a
// fraction of the limit; it is 0 for a figure that is not.
func pastLimit(c *result.Case) float64 {
	limit, limited := c.Limits.Worst(c.Kind())
	if !limited || !measured(c) {
		return 0
	}
	return max(store.Change(c.Kind(), limit, c.Value), 0)
}

// A figure of zero is a measurement only if there are launches behind it.
func measured(c *result.Case) bool {
	return c.Value > 0 || len(c.Samples) > 0 && c.Kind().Accepts(c.Value)
}

func hasReference(c *result.Case) bool {
	return c.Reference > 0 || len(c.ReferenceSamples) > 0 && c.Kind().Accepts(c.Reference)
}

// fromZero reports whether the figure has left zero, which no percentage describes.
func fromZero(c *result.Case) bool { return hasReference(c) && c.Reference == 0 && c.Value > 0 }

// caseName is the id and the instance.
func caseName(c *result.Case) string { return words.Printable(c.ID + optional(" [%s]", c.Instance)) }

// seriesName is the id without its size.
func seriesName(c *result.Case) string {
	if !c.Size.Known() {
		return c.ID
	}
	return strings.TrimSuffix(c.ID, "/"+c.Size.Digits())
}

// testName is what CI keys a case's history on, so it holds no measurement.
func testName(c *result.Case) string {
	return words.Printable(join(" ", c.ID, c.Metric, optional("[%s]", c.Instance)))
}

// unique numbers the second and later uses of a name.
func unique(names []string) []string {
	taken := make(map[string]bool, len(names))
	return mapped(names, func(name string) string {
		free := name
		for n := 2; taken[free]; n++ {
			free = fmt.Sprintf("%s (%d)", name, n)
		}
		taken[free] = true
		return free
	})
}

func figure(value float64, unit string) string {
	return words.Printable(record.FormatValue(value, unit))
}

func figureIf(known bool, value float64, unit string) string {
	if !known {
		return ""
	}
	return figure(value, unit)
}

func valueText(c *result.Case) string { return figureIf(measured(c), c.Value, c.Unit) }

func detectableText(c *result.Case) string {
	switch {
	case c.Detectable == nil, hasReference(c) && c.Reference == 0:
		return ""
	case *c.Detectable >= 10:
		return "over 1000%"
	}
	return words.Percent(*c.Detectable)
}

func limitsText(c *result.Case) string {
	l := c.Limits
	low, high := figureIf(l.Min > 0, l.Min, c.Unit), figureIf(l.Max > 0 || l.Zero, l.Max, c.Unit)
	if low != "" && high != "" {
		return low + " to " + high
	}
	return optional("at least %s", low) + optional("at most %s", high)
}

// referenceText gives the figure that the case was set against, or its limits.
func referenceText(c *result.Case) string {
	return cmp.Or(comparedText(c), limitsText(c))
}

// thresholdText says what the case was held to: "threshold 10% (relaxed: sandybridge)".
func thresholdText(c *result.Case) string {
	var threshold, limit string
	if c.Change != nil && c.Threshold > 0 {
		threshold = "threshold " + words.ExactPercent(c.Threshold)
	}
	if measured(c) && (c.Change == nil || pastLimit(c) > 0) {
		limit = optional("limit: %s", limitsText(c))
	}
	held := join(", ", threshold, limit)
	if held == "" {
		return ""
	}
	return held + optional(" (relaxed: %s)", words.Printable(strings.Join(c.Relaxed, ", ")))
}

// figuresLine is the case's figures on one line.
func figuresLine(c *result.Case) string { return join(", ", Movement(c), thresholdText(c)) }

// reasons gives the verdict's cause, its evidence, the excuse and the rules
// that bore on it, and the baseline that it was set against.
func reasons(run *View, c *result.Case) []string {
	lines := append(grounds(c), medianText(c))
	for _, rule := range run.Machine.Rules {
		if slices.Contains(c.Relaxed, rule.Name) {
			lines = append(lines, "rule "+ruleText(rule))
		}
	}
	if c.Baseline != nil {
		lines = append(lines, baselineText(c.Baseline))
	}
	return splitLines(lines)
}

// grounds gives the verdict's cause, its evidence and the excuse.
func grounds(c *result.Case) []string {
	lines := append([]string{c.Reason}, c.Evidence...)
	if c.SeriousDoubt {
		lines = append(lines, "this doubt is too serious for the check to pass")
	}
	if c.Excuse != nil {
		lines = append(lines, excuseText(c.Excuse))
	}
	return lines
}

// remarks gives those of a case's grounds that an author may have to act on.
func remarks(c *result.Case) []string {
	return splitLines(slices.DeleteFunc(grounds(c), func(line string) bool { return slices.Contains(c.Routine, line) }))
}

func splitLines(lines []string) (split []string) {
	for _, line := range lines {
		split = append(split, excerpt(line, maxReasonLines)...)
	}
	return split
}

// maxReasonLines bounds a reason that quotes a child's message.
const maxReasonLines = 8

func warningLines(c *result.Case) []string {
	return mapped(c.Warnings, func(warning string) string { return "warning: " + words.Printable(warning) })
}

func excuseText(e *result.Excuse) string {
	if e.Kind == result.OnlyMoved {
		return movedExcuse
	}
	var until string
	if !e.Expires.IsZero() {
		until = "until " + day(e.Expires)
	}
	return join(": ", join(" ", e.Kind, optional("by %s", e.Author), optional("in %s", words.ShortID(e.Commit)), until), e.Reason)
}

func ruleText(rule result.Rule) string {
	return join(": ", rule.Name+optional(" (%s)", rule.Effect), rule.Evidence)
}

func baselineText(b *result.Baseline) string {
	var on string
	if !b.Time.IsZero() {
		on = "on " + day(b.Time)
	}
	kind := "baseline"
	if b.Slow != nil {
		kind = "compared with"
	}
	return join(": ", join(" ", kind, fmt.Sprintf("version %d", b.Version), optional("of %s", b.Branch),
		optional("at %s", words.ShortID(b.Commit)), optional("by %s", b.Author), on), b.Reason)
}

// columns heads the table of cases, and row fills it.
var columns = []string{"verdict", "case", "metric", "reference", "measured", "change", "interval", "detectable"}

// briefColumns is how many of them fit into a log.
const briefColumns = 6

func row(c *result.Case) []string {
	return []string{
		words.Printable(string(c.Verdict)), caseName(c), words.Printable(c.Metric), referenceText(c), valueText(c),
		changeText(c), intervalText(c), detectableText(c),
	}
}

// table gives the heading and a row for each case, in so many of the columns. It leaves
// out those that no case fills, as after a run against limits alone.
func table(list []*result.Case, width int) [][]string {
	rows := append([][]string{slices.Clone(columns)}, mapped(list, row)...)
	for column := len(columns) - 1; column > nameColumn; column-- {
		if column < width && slices.ContainsFunc(rows[1:], func(cells []string) bool { return cells[column] != "" }) {
			continue
		}
		for i := range rows {
			rows[i] = slices.Delete(rows[i], column, column+1)
		}
	}
	return rows
}

const nameColumn = 1
