package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// A log has room for this much; the saved reports have the rest.
const (
	terminalRows        = 30
	terminalFindings    = 20
	terminalAsides      = 5
	terminalNotes       = 10
	terminalOutputLines = 12
)

// styles holds each verdict's ANSI colour.
var styles = map[result.Verdict]string{
	result.Corrupt: "1;31", result.Regression: "1;31", result.Error: "1;35",
	result.Advisory: "33", result.Inconclusive: "33",
	result.NoBaseline: "2", result.Skipped: "2",
	result.Improved: "1;32", result.Pass: "32",
}

// margin sets the lines of a finding under its name.
const margin = "      "

type terminal struct {
	*bufio.Writer
	run    *View
	colour bool
}

// Terminal prints the verdict, the findings with their causes, and what to do. The
// result comes again at the end, since a CI log is read from there.
func (run *View) Terminal(w io.Writer, colour bool) error {
	t := terminal{bufio.NewWriter(w), run, colour}
	word, verdict := outcome(run)
	fmt.Fprintf(t, "\n%s\n", t.paint(verdict, "wiregauge: "+plainVerdict(run)))
	if slices.ContainsFunc(run.findings, func(f finding) bool { return !f.inconclusive() }) || len(run.Cases) > terminalRows {
		t.findings()
		t.asides("SMALL", result.Inconclusive, run.smallLosses, "small loss")
		t.asides("GAIN", result.Improved, run.gains, "gain")
	} else {
		t.table(run.worstFirst)
		t.findings()
	}
	remarks, more := capped(run.notes, terminalNotes)
	t.facts(remarks)
	t.more(more, "note")
	for _, s := range remedies(run) {
		fmt.Fprintf(t, "\n%s\n%s%s\n", s.text, margin, s.line)
	}
	t.facts(printableFacts(slices.Concat(
		[]fact{{Label: "judged", Text: strings.TrimPrefix(coverage(run), "judged ")}},
		builds(run), briefMachine(run), []fact{{Label: "report", Text: reportPlace(run)}, {Label: "next", Text: drainAdvice(run)}})))
	fmt.Fprintf(t, "\n%s\n", join(": ", t.paint(verdict, word), tally(run)))
	return t.Flush()
}

// reportPlace says where report.html is, if it was saved.
func reportPlace(run *View) string {
	if run.Out == "" {
		return run.Source.ReportURL
	}
	return filepath.Join(run.Out, "report.html") + optional(", or %s", run.Source.ReportURL)
}

func (t terminal) paint(verdict result.Verdict, text string) string {
	if !t.colour {
		return text
	}
	return "\x1b[" + styles[verdict] + "m" + text + "\x1b[0m"
}

func (t terminal) facts(facts []fact) {
	if len(facts) > 0 {
		fmt.Fprintln(t)
	}
	for _, line := range aligned(mapped(facts, func(f fact) []string { return []string{f.Label, f.Text} })) {
		fmt.Fprint(t, line)
	}
}

// table shows the figures of a small run in which nothing went wrong.
func (t terminal) table(list []*result.Case) {
	if !slices.ContainsFunc(list, measured) {
		return
	}
	lines := aligned(table(list, briefColumns))
	fmt.Fprintf(t, "\n%s", strings.ToUpper(lines[0]))
	for i, c := range list {
		// Colour goes on after the columns are measured, since it has no width.
		verdict, rest, _ := strings.Cut(lines[i+1], " ")
		fmt.Fprintf(t, "%s %s", t.paint(c.Verdict, verdict), rest)
	}
}

// findings gives the command that repeats a case only for the first that has one.
func (t terminal) findings() {
	found, more := firstFindings(t.run, terminalFindings)
	repeated := slices.IndexFunc(found, func(f finding) bool { return f.worst().Again != "" && !f.inconclusive() })
	told := make(map[string]bool)
	for i, f := range found {
		verdict := f[0].Verdict
		fmt.Fprintf(t, "\n%s  %s\n", t.paint(verdict, cmp.Or(labels[verdict], strings.ToUpper(string(verdict)))), f.headline())
		lines := f.brief(terminalOutputLines)
		if i == repeated {
			lines = append(lines, againLine(f.worst()))
		}
		for _, line := range lines {
			if !told[line] {
				fmt.Fprintln(t, margin+line)
			}
			told[line] = strings.HasPrefix(line, weakEvidence)
		}
	}
	t.more(more, "finding")
}

// asides gives a line each to changes that are real, and fail nothing.
func (t terminal) asides(label string, tone result.Verdict, all []finding, noun string) {
	if len(all) > 0 {
		fmt.Fprintln(t)
	}
	shown, more := capped(all, terminalAsides)
	for _, f := range shown {
		fmt.Fprintf(t, "%s  %s\n", t.paint(tone, label), join("  ", f.name(), words.Printable(f[0].Metric), f.asideLine()))
	}
	t.more(more, noun)
}

func (t terminal) more(n int, noun string) {
	if n > 0 {
		fmt.Fprintf(t, "... and %s in report.html\n", words.Count(n, "more "+noun))
	}
}

// writeStatus writes the result on one line, for a build's description. It
// holds no text from a user, and says "waived" and "inconclusive" only where some case is.
func writeStatus(w io.Writer, run *View) error {
	word, _ := outcome(run)
	_, err := fmt.Fprintln(w, join(": ", word, tally(run)))
	return err
}
