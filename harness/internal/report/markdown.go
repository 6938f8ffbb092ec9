package report

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// The summary is meant for a job's page or a comment, which have size limits.
const (
	markdownRows        = 100
	markdownFindings    = 20
	markdownFacts       = 40
	markdownOutputLines = 8
)

type markdown struct{ *bufio.Writer }

func writeMarkdown(w io.Writer, run *result.Run) error {
	m := markdown{bufio.NewWriter(w)}
	word, _ := standing(run)
	fmt.Fprintf(m, "%s\n\n%s\n", coverage(run), join(": ", "**"+word+"**", tally(run)))
	m.findings(run)
	m.facts("Notes", notes(run))
	m.table(worstFirst(run))
	m.facts("Machine and build", setting(run, allLibraries))
	return m.Flush()
}

func (m markdown) findings(run *result.Run) {
	found, more := foremost(run, markdownFindings)
	if len(found) > 0 {
		fmt.Fprint(m, "\n### Findings\n")
	}
	for _, f := range found {
		fmt.Fprintf(m, "\n**%s** %s\n", f[0].Verdict, join(" ", codeSpan(f.name()), prose(printable(f[0].Metric)), prose(f.outcome())))
		if details := strings.Join(f.details(run, markdownOutputLines), "\n"); details != "" {
			fence := backticks(details, 3)
			fmt.Fprintf(m, "\n%stext\n%s\n%[1]s\n", fence, details)
		}
	}
	m.more(more, "finding")
}

func (m markdown) table(all []*result.Case) {
	if len(all) == 0 {
		return
	}
	list, more := capped(all, markdownRows)
	rows := table(list)
	fmt.Fprintf(m, "\n### Cases\n\n| %s |\n|%s\n", strings.Join(rows[0], " | "), strings.Repeat("---|", len(rows[0])))
	for _, cells := range rows[1:] {
		escaped := mapped(cells, prose)
		// A bar ends a cell even within a code span.
		escaped[nameColumn] = strings.ReplaceAll(codeSpan(cells[nameColumn]), "|", `\|`)
		fmt.Fprintf(m, "| %s |\n", strings.Join(escaped, " | "))
	}
	m.more(more, "case")
}

func (m markdown) facts(heading string, all []fact) {
	if len(all) == 0 {
		return
	}
	fmt.Fprintf(m, "\n### %s\n\n", heading)
	facts, more := capped(all, markdownFacts)
	for _, f := range facts {
		switch {
		case f.Link:
			fmt.Fprintf(m, "- %s: <%s>\n", prose(f.Label), autolinkEscaper.Replace(f.Text))
		case f.Label == "":
			fmt.Fprintf(m, "  - %s\n", prose(f.Text))
		default:
			fmt.Fprintf(m, "- %s: %s\n", prose(f.Label), prose(f.Text))
		}
	}
	m.more(more, "line")
}

func (m markdown) more(n int, noun string) {
	if n > 0 {
		fmt.Fprintf(m, "\n... and %s in report.html\n", plural(n, "more "+noun))
	}
}

var (
	// An underscore within a word, as in put_lat, is not markup.
	markup          = regexp.MustCompile("[\\\\`*\\[\\]<|&~$]|\\b_+|_+\\b")
	backtickRun     = regexp.MustCompile("`+")
	autolinkEscaper = strings.NewReplacer(" ", "%20", "<", "%3C", ">", "%3E")
)

// prose escapes printable text that does not start its line.
func prose(text string) string {
	return markup.ReplaceAllStringFunc(text, func(marks string) string {
		return strings.Repeat(`\`+marks[:1], len(marks))
	})
}

func codeSpan(text string) string {
	ticks := backticks(text, 1)
	if len(ticks) > 1 || text == "" {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// backticks gives a delimiter that nothing in text can close.
func backticks(text string, least int) string {
	for _, run := range backtickRun.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}
