package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// A log has room for this much; the saved reports have the rest.
const (
	terminalRows        = 500
	terminalFindings    = 100
	terminalNotes       = 50
	terminalOutputLines = 12
	terminalLibraries   = 6
)

// styles holds each verdict's ANSI colour.
var styles = map[result.Verdict]string{
	result.Corrupt: "1;31", result.Regression: "1;31", result.Error: "1;35",
	result.Advisory: "33", result.Inconclusive: "33",
	result.NoBaseline: "2", result.Skipped: "2",
	result.Improved: "1;32", result.Pass: "32",
}

type terminal struct {
	*bufio.Writer
	colour bool
}

// Terminal prints the summary, a table with the worst case first, and each
// finding. The findings and the result come last, since a log is read from its end.
func (run *View) Terminal(w io.Writer, colour bool) error {
	t := terminal{bufio.NewWriter(w), colour}
	fmt.Fprintln(t, coverage(run))
	t.facts(machineAndBuild(run, terminalLibraries))
	t.table(run.worstFirst)
	remarks, more := capped(run.notes, terminalNotes)
	t.facts(remarks)
	t.more(more, "note")
	found, more := firstFindings(run, terminalFindings)
	for _, f := range found {
		t.finding(run, f)
	}
	t.more(more, "finding")
	if run.waiver != "" && run.Source.PullRequest != "" { // only a pull request's author needs it
		fmt.Fprintf(t, "\n%s\n      %s\n", waiverAdvice(run), run.waiver)
	}
	word, verdict := outcome(run)
	fmt.Fprintf(t, "\n%s\n", join(": ", t.paint(verdict, word), tally(run)))
	return t.Flush()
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

func (t terminal) table(all []*result.Case) {
	if len(all) == 0 {
		return
	}
	list, more := capped(all, terminalRows)
	lines := aligned(table(list))
	fmt.Fprintf(t, "\n%s", strings.ToUpper(lines[0]))
	for i, c := range list {
		// Colour goes on after the columns are measured, since it has no width.
		verdict, rest, _ := strings.Cut(lines[i+1], " ")
		fmt.Fprintf(t, "%s %s", t.paint(c.Verdict, verdict), rest)
	}
	t.more(more, "case")
}

func (t terminal) finding(run *View, f finding) {
	verdict := f[0].Verdict
	fmt.Fprintf(t, "\n%s  %s\n", t.paint(verdict, cmp.Or(labels[verdict], strings.ToUpper(string(verdict)))), f.headline())
	for _, line := range f.details(run, terminalOutputLines) {
		fmt.Fprintf(t, "      %s\n", line)
	}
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
