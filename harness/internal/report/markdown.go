package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// The summary is meant for a comment, which holds 65,536 characters on GitHub.
// Each of its lists has a share of that.
const (
	markdownListBytes   = 6000
	markdownRows        = 100
	markdownFindings    = 10
	markdownAsides      = 5
	markdownFacts       = 20
	markdownOutputLines = 8
)

// writeMarkdown writes for the author of a pull request: the verdict, what was
// found and what to do, with the rest folded away.
func writeMarkdown(w io.Writer, run *View) error {
	word, _ := outcome(run)
	var m strings.Builder
	fmt.Fprintf(&m, "## wiregauge: %s\n\n%s.\n", prose(plainVerdict(run)), join(": ", "**"+word+"**", tally(run)))
	found, more := firstFindings(run, markdownFindings)
	m.WriteString(optional("\n%s", list(mapped(found, bullet), more, "finding")))
	m.WriteString(asideList("Slower, but under the threshold:", run.smallLosses, "small loss"))
	m.WriteString(asideList("Improved:", run.gains, "gain"))
	m.WriteString(optional("\n### What to do next\n%s", strings.Join(mapped(nextSteps(run), step.markdown), "")))
	if report := link("", run.Source.ReportURL); report.Link {
		fmt.Fprintf(&m, "\n[The full report, with charts](<%s>)\n", linkEscaper.Replace(words.Printable(report.Text)))
	}
	m.WriteString(optional("\n### Notes\n\n%s", factList(run.notes)))
	fmt.Fprintf(&m, "\n### What was measured\n\n%s\n", prose(introduction(run)))
	m.WriteString(optional("\n%s", factList(printableFacts(append(builds(run), briefMachine(run)...)))))
	m.WriteString(folding("The evidence", list(mapped(found, func(f finding) string {
		return fenced(strings.Join(append([]string{f.headline()}, f.details(run, markdownOutputLines)...), "\n"))
	}), 0, "finding")))
	m.WriteString(folding("Every case", markdownTable(run.worstFirst)))
	m.WriteString(folding("Machine and build", factList(machineAndBuild(run))))
	_, err := io.WriteString(w, m.String())
	return err
}

func asideList(title string, all []finding, noun string) string {
	shown, more := capped(all, markdownAsides)
	return optional("\n"+title+"\n\n%s", list(mapped(shown, bullet), more, noun))
}

// bullet gives a finding in a line, with its cause below it where that is known.
func bullet(f finding) string {
	c := f.worst()
	metric := words.Printable(c.Metric)
	if strings.HasSuffix(f.change(), " "+metric) {
		metric = "" // the change names it
	}
	subject := join(" ", codeSpan(f.name()), prose(metric), optional("at %s", f.sizes()))
	var what string
	switch {
	case f.nearThreshold():
		what = fmt.Sprintf("**%s**, too near the threshold of %s to tell whether it is past it", f.change(), words.ExactPercent(c.Threshold))
	case f.inconclusive():
		what = "too noisy to tell"
	case !measured(c) || unmeasured(c) || c.Verdict == result.Corrupt || c.Compared == result.ByFleet:
		what = prose(words.Printable(c.Reason))
	case len(f) == 1 && hasReference(c):
		what = fmt.Sprintf("**%s**, from %s to %s", f.change(), prose(referenceText(c)), prose(valueText(c)))
	default:
		what = optional("**%s**", f.change())
	}
	if pastLimit(c) > 0 {
		what = join("; ", what, prose(valueText(c)+", where it must be "+limitsText(c)))
	}
	if c.Verdict == result.Advisory && c.Excuse != nil {
		what += " (" + prose(words.Printable(excuseText(c.Excuse))) + ")"
	} else if c.Verdict == result.Advisory {
		what += " (not enforced on this machine)"
	}
	if c.Explanation != nil && !c.Verdict.Failed() && c.Verdict != result.Advisory {
		what += " (" + prose(words.Printable(string(c.Verdict))) + ")"
	}
	lines := append([]string{join(": ", subject, what)}, mapped(f.causes(), sentence)...)
	for _, count := range countFacts(c) {
		lines = append(lines, sentence(count.Text))
	}
	for _, note := range c.Notes {
		lines = append(lines, present(sentence(words.Printable(layoutSentence(note))))...)
	}
	return "- " + strings.Join(lines, "\n  - ") + "\n"
}

// blockStart matches what would open a heading, a list or a quotation.
var blockStart = lazy.Compile(`^[-+>=]|^\d+[.)]`)

// sentence is prose for the start of a line.
func sentence(text string) string {
	return blockStart().ReplaceAllStringFunc(prose(strings.TrimSpace(text)), func(start string) string {
		return start[:len(start)-1] + `\` + start[len(start)-1:]
	})
}

func (s step) markdown() string {
	if s.line == "" {
		return "\n" + s.text + "\n"
	}
	return "\n" + s.text + "\n\n" + fenced(s.line)
}

func markdownTable(all []*result.Case) string {
	if len(all) == 0 {
		return ""
	}
	shown, more := capped(all, markdownRows)
	rows := table(shown, len(columns))
	lines := mapped(rows[1:], func(cells []string) string {
		escaped := mapped(cells, prose)
		escaped[nameColumn] = codeSpan(cells[nameColumn])
		// A bar ends a cell even within a code span.
		return "| " + strings.Join(mapped(escaped, barEscaper.Replace), " | ") + " |\n"
	})
	return fmt.Sprintf("| %s |\n|%s\n%s", strings.Join(rows[0], " | "), strings.Repeat("---|", len(rows[0])), list(lines, more, "case")) +
		optional("\n%s\n", join(" ", mapped(rows[0], func(column string) string { return legend[column] })...))
}

// legend explains the columns that a newcomer would have to guess at.
var legend = map[string]string{
	"reference":  "The *reference* is what a case was compared with.",
	"interval":   "The true change lies within the *interval*.",
	"detectable": "*Detectable* is the smallest slowdown that this run would have caught nine times in ten.",
}

func factList(all []fact) string {
	facts, more := capped(all, markdownFacts)
	return list(mapped(facts, func(f fact) string {
		if f.Link {
			return fmt.Sprintf("- %s: <%s>\n", prose(f.Label), linkEscaper.Replace(f.Text))
		}
		return fmt.Sprintf("- %s: %s\n", prose(f.Label), prose(f.Text))
	}), more, "line")
}

// list joins as many entries as there is room for, and counts those left out.
func list(entries []string, more int, noun string) string {
	var text strings.Builder
	for _, entry := range entries {
		if text.Len()+len(entry) > markdownListBytes {
			more++
		} else {
			text.WriteString(entry)
		}
	}
	if more > 0 {
		fmt.Fprintf(&text, "\n... and %s in report.html\n", words.Count(more, "more "+noun))
	}
	return text.String()
}

func folding(title, content string) string {
	if content == "" {
		return ""
	}
	return fmt.Sprintf("\n<details><summary>%s</summary>\n\n%s\n</details>\n", title, content)
}

var (
	// active matches a word that Markdown or a forge would act on: markup, a
	// mention, a reference to an issue, a link or an emoji. An underscore
	// within a word, as in put_lat, is none of these.
	active      = lazy.Compile("[\\\\`*\\[\\]<|&~$@#]|\\b_|_\\b|[!%^]\\w|(?i:gh-\\d|www\\.)|://|:\\w+:")
	backtickRun = lazy.Compile("`+")
	linkEscaper = strings.NewReplacer(" ", "%20", "<", "%3C", ">", "%3E", `\`, "%5C")
	barEscaper  = strings.NewReplacer("|", `\|`)
)

// prose makes printable text safe within a line. An active word is set as code,
// since a backslash does not keep a forge from notifying @someone.
func prose(text string) string {
	return strings.Join(mapped(strings.Split(text, " "), func(word string) string {
		if active().MatchString(word) {
			return codeSpan(word)
		}
		return word
	}), " ")
}

func codeSpan(text string) string {
	ticks := backticks(text, 1)
	if len(ticks) > 1 || text == "" {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

func fenced(text string) string {
	return fmt.Sprintf("%stext\n%s\n%[1]s\n", backticks(text, 3), text)
}

// backticks gives a delimiter that nothing in text can close.
func backticks(text string, least int) string {
	for _, run := range backtickRun().FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}
