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

// signedChange turns a change, which is positive when worse, into one that is positive
// when the figure rose. People read "+34%" beside a bandwidth as good news.
func signedChange(c *result.Case, change float64) float64 {
	if c.Kind().Higher() {
		return -change
	}
	return change
}

// changeText gives the change in words where it is more than noise, and else as a signed figure.
func changeText(c *result.Case) string {
	switch {
	case fromZero(c):
		return "up from zero"
	case c.Change == nil:
		return ""
	case direction(c) == "":
		return words.SignedPercent(signedChange(c, *c.Change))
	}
	return words.Percent(*c.Change) + " " + comparative(c, *c.Change)
}

// comparative completes "12% ...", so that nobody has to work out what a sign means.
func comparative(c *result.Case, change float64) string {
	rose, fell := "higher rate", "lower rate"
	switch m := c.Kind(); {
	case !m.Standard():
		rose, fell = "higher", "lower"
	case m.Unit == record.Seconds:
		rose, fell = "slower", "lower latency"
	case m.Unit == record.BytesPerSecond:
		rose, fell = "more bandwidth", "less bandwidth"
	}
	if signedChange(c, change) > 0 {
		return rose
	}
	return fell
}

// direction says whether a change is for the worse, where it is more than noise.
func direction(c *result.Case) string {
	switch {
	case !c.Verdict.Judged() || c.Verdict == result.Pass || c.Change == nil && !fromZero(c):
		return ""
	case c.Change == nil && c.Kind().Higher():
		return "better"
	case c.Change == nil:
		return "worse"
	case *c.Change > 0:
		return "worse"
	case *c.Change < 0:
		return "better"
	}
	return ""
}

func intervalText(c *result.Case) string {
	// A figure that never varies has an interval of no width.
	if c.Change == nil || c.Interval == nil || c.Interval.Low == c.Interval.High {
		return ""
	}
	return percentRange(signedChange(c, c.Interval.Low), signedChange(c, c.Interval.High))
}

func percentRange(a, b float64) string {
	return words.SignedPercent(min(a, b)) + " to " + words.SignedPercent(max(a, b))
}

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
	return cmp.Or(figureIf(hasReference(c), c.Reference, c.Unit), limitsText(c))
}

// movement says what changed and by how much: "187 ns -> 321 ns  71% slower (+64% to +78%)".
func movement(c *result.Case) string {
	if !measured(c) {
		return ""
	}
	return join("  ", join(" -> ", figureIf(hasReference(c), c.Reference, c.Unit), valueText(c)),
		join(" ", changeText(c), optional("(%s)", intervalText(c))))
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
func figuresLine(c *result.Case) string { return join(", ", movement(c), thresholdText(c)) }

// reasons gives the verdict's cause, its evidence, the excuse and the rules
// that bore on it, and the baseline that it was set against.
func reasons(run *View, c *result.Case) []string {
	lines := append([]string{c.Reason}, c.Evidence...)
	if c.SeriousDoubt {
		lines = append(lines, "this doubt is too serious for the check to pass")
	}
	if c.Excuse != nil {
		lines = append(lines, excuseText(c.Excuse))
	}
	for _, rule := range run.Machine.Rules {
		if slices.Contains(c.Relaxed, rule.Name) {
			lines = append(lines, "rule "+ruleText(rule))
		}
	}
	if c.Baseline != nil {
		lines = append(lines, baselineText(c.Baseline))
	}
	var split []string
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

func row(c *result.Case) []string {
	return []string{
		words.Printable(string(c.Verdict)), caseName(c), words.Printable(c.Metric), referenceText(c), valueText(c),
		changeText(c), intervalText(c), detectableText(c),
	}
}

// table gives the heading and a row for each case, without the columns that
// no case fills, as after a run against limits alone.
func table(list []*result.Case) [][]string {
	rows := append([][]string{slices.Clone(columns)}, mapped(list, row)...)
	for column := len(columns) - 1; column > nameColumn; column-- {
		if slices.ContainsFunc(rows[1:], func(cells []string) bool { return cells[column] != "" }) {
			continue
		}
		for i := range rows {
			rows[i] = slices.Delete(rows[i], column, column+1)
		}
	}
	return rows
}

const nameColumn = 1
