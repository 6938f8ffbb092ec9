package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// labels has the verdicts that make a finding, with the word that opens it in a log.
var labels = map[result.Verdict]string{
	result.Corrupt:      "FAIL",
	result.Regression:   "FAIL",
	result.Error:        "ERROR",
	result.Advisory:     "ADVISORY",
	result.Inconclusive: "INCONCLUSIVE",
}

// finding is one thing for a person to look at: a case, neighbouring sizes of a
// test that went wrong together, or all its inconclusive sizes. They are in
// order of size. A case that was explained on request is one whatever its verdict.
type finding []*result.Case

// series splits cases into the sizes of one test on one instance, smallest first.
func series(list []*result.Case) [][]*result.Case {
	type key struct {
		name, metric, instance string
		sized                  bool
	}
	groups := grouped(list, func(c *result.Case) key { return key{seriesName(c), c.Metric, c.Instance, c.Size.Known()} })
	for _, sizes := range groups {
		slices.SortStableFunc(sizes, func(a, b *result.Case) int { return cmp.Compare(a.Size.Int64(), b.Size.Int64()) })
	}
	return groups
}

// findingsOf gives the run's findings, worst first.
func findingsOf(run *View) []finding {
	var found []finding
	for _, sizes := range series(run.cases) {
		var doubts finding
		for i, c := range sizes {
			switch {
			case labels[c.Verdict] == "" && c.Explanation == nil:
			case finding{c}.inconclusive():
				doubts = append(doubts, c)
			case i > 0 && sameFinding(sizes[i-1], c):
				found[len(found)-1] = append(found[len(found)-1], c)
			default:
				found = append(found, finding{c})
			}
		}
		if doubts != nil {
			found = append(found, doubts)
		}
	}
	slices.SortStableFunc(found, func(a, b finding) int { return worse(a.worst(), b.worst()) })
	doubts := slices.DeleteFunc(slices.Clone(found), func(f finding) bool { return !f.inconclusive() })
	return append(slices.DeleteFunc(found, finding.inconclusive), doubts...)
}

// sameFinding reports whether one explanation serves two neighbouring sizes.
func sameFinding(a, b *result.Case) bool {
	if a.Verdict != b.Verdict || a.Size == b.Size {
		return false
	}
	switch a.Verdict {
	case result.Error:
		return a.Reason == b.Reason || a.TooFew && b.TooFew
	case result.Inconclusive:
		return a.SeriousDoubt && b.SeriousDoubt
	case result.Advisory:
		return a.Excuse == b.Excuse || a.Excuse != nil && b.Excuse != nil && excuseText(a.Excuse) == excuseText(b.Excuse)
	}
	return a.Verdict == result.Regression
}

// inconclusive reports whether all that can be said is that the noise was too high.
func (f finding) inconclusive() bool {
	return f[0].Verdict == result.Inconclusive && !f[0].SeriousDoubt && f[0].Explanation == nil
}

// worst is the case that stands for the finding.
func (f finding) worst() *result.Case { return slices.MinFunc(f, worse) }

func (f finding) name() string {
	if len(f) == 1 {
		return caseName(f[0])
	}
	return words.Printable(seriesName(f[0]) + optional(" [%s]", f[0].Instance))
}

// sizes gives "8 KiB to 64 KiB", or nothing for a single case.
func (f finding) sizes() string {
	if len(f) == 1 {
		return ""
	}
	sizes := fmt.Sprintf("%s to %s", f[0].Size, f[len(f)-1].Size)
	if f.inconclusive() || labels[f[0].Verdict] == "" { // these need not be neighbours
		return fmt.Sprintf("%d sizes from %s", len(f), sizes)
	}
	return sizes
}

// change gives the change of a case or, of several sizes, the least and the most.
func (f finding) change() string {
	var changes []float64
	for _, c := range f {
		if c.Change != nil {
			changes = append(changes, *c.Change)
		}
	}
	if len(f) == 1 || len(changes) == 0 {
		return changeText(f[0])
	}
	least, most := slices.Min(changes), slices.Max(changes)
	if least*most < 0 || f.inconclusive() && !f.nearThreshold() {
		return ""
	}
	return sizeSpan(least, most) + " " + comparative(f[0].Kind(), least+most)
}

// nearThreshold reports whether the finding is inconclusive only as to whether its
// slowdown is large enough to fail.
func (f finding) nearThreshold() bool {
	return f.inconclusive() && !slices.ContainsFunc(f, func(c *result.Case) bool { return !surelyWorse(c) })
}

func (f finding) figuresLine() string {
	if len(f) == 1 {
		return figuresLine(f[0])
	}
	return join(", ", join(": ", f.sizes(), f.change()), thresholdText(f.worst()))
}

func (f finding) headline() string {
	return join("  ", f.name(), words.Printable(f[0].Metric), f.figuresLine())
}

// reasons are those of the worst case.
func (f finding) reasons(run *View) []string {
	worst := f.worst()
	lines := reasons(run, worst)
	if len(f) > 1 && len(lines) > 0 && measured(worst) {
		lines[0] = fmt.Sprintf("worst at %s: %s", worst.Size, lines[0])
	}
	return lines
}

// brief gives the lines under the headline in a log: the cause, what an author may have
// to act on, and so many lines of a child's output. Hints come only in want of a cause.
func (f finding) brief(outputLines int) []string {
	worst := f.worst()
	var size string
	if len(f) > 1 && measured(worst) {
		size = fmt.Sprintf("worst at %s: %s", worst.Size, Movement(worst))
	}
	lines := slices.Concat(present(size), f.whyLines(), remarks(worst), outputOf(worst, outputLines))
	if !f.namesAFunction() {
		lines = append(lines, f.hintLines()...)
	}
	return lines
}

// Why gives the lines that a log has under one case of a run.
func Why(run *result.Run, c *result.Case) []string {
	view := NewView(run)
	for i := range run.Cases {
		if alone := (finding{view.cases[i]}); &run.Cases[i] == c {
			return alone.brief(terminalOutputLines)
		}
	}
	return nil
}

// details is brief with all the evidence, and with the command that repeats the case.
func (f finding) details(run *View, outputLines int) []string {
	var sizes []string
	for _, c := range f {
		if len(f) > 1 && measured(c) && (c.Verdict != result.Inconclusive || c.SeriousDoubt) {
			sizes = append(sizes, fmt.Sprintf("%8s  %s", c.Size, Movement(c)))
		}
	}
	worst := f.worst()
	return slices.Concat(sizes, f.whyLines(), f.reasons(run), f.hintLines(), outputOf(worst, outputLines), present(againLine(worst)))
}

func (f finding) whyLines() []string {
	return append(mapped(f.causes(), func(cause string) string { return "why: " + cause }), CountLines(f.worst())...)
}

// outputOf quotes what a child printed, unless the reason has all of it already.
func outputOf(c *result.Case, most int) []string {
	lines := excerpt(c.Output, most)
	if !slices.ContainsFunc(lines, func(line string) bool { return !quotedIn(c.Reason, line) }) {
		return nil
	}
	return mapped(lines, func(line string) string { return "| " + line })
}

// quotedIn reports whether a reason holds a line, with or without the program's name in front.
func quotedIn(reason, line string) bool {
	_, message, named := strings.Cut(line, ": ")
	return strings.Contains(reason, line) || named && message != "" && strings.Contains(reason, message)
}

func againLine(c *result.Case) string { return optional("again: %s", words.Printable(c.Again)) }

// shownDoubts is how many inconclusive findings a log or a summary spells out.
// The table has them all, and more would bury the failures.
const shownDoubts = 3

// firstFindings gives at most limit findings, and the number left out.
func firstFindings(run *View, limit int) (found []finding, more int) {
	all := run.findings
	if first := slices.IndexFunc(all, finding.inconclusive); first >= 0 {
		limit = min(limit, first+shownDoubts)
	}
	return capped(all, limit)
}
