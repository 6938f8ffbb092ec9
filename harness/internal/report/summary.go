package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// coverage says how much the run could judge, so that a green build which
// could judge little is not taken for proof that nothing is slower.
func coverage(run *View) string {
	return join("; ", fmt.Sprintf("judged %d of %s", run.judged, words.Count(len(run.Cases), "case"))+optional(" against %s", references(run)), budgetShortfall(run))
}

// budgetShortfall says how large a slowdown the inconclusive cases could hide.
func budgetShortfall(run *View) string {
	slowdown, n := run.RulesOut()
	if n == 0 || run.inSeriousDoubt > 0 || run.Budget == 0 {
		return ""
	}
	which := "the " + words.Count(n, "inconclusive case")
	if doubts := run.count[result.Inconclusive]; n < doubts {
		which = fmt.Sprintf("%d of the %d inconclusive cases", n, doubts)
	}
	return fmt.Sprintf("%s was too short for %s: a slowdown of up to %s could have gone unseen", words.Duration(run.Budget), which, words.Percent(slowdown))
}

// waived reports whether a waiver is what keeps the case from failing.
func waived(c *result.Case) bool {
	return c.Excuse != nil && c.Excuse.Kind == result.Waived && (c.Verdict == result.Advisory || c.Missing && c.Verdict == result.Skipped)
}

// unmeasured reports whether the case makes a run exit 3.
func unmeasured(c *result.Case) bool {
	return c.Verdict == result.Error || c.SeriousDoubt || c.NeedsBaseline
}

// tally counts the verdicts: "2 regressions, 28 passed".
func tally(run *View) string {
	var verdicts []string
	for _, verdict := range result.WorstFirst {
		verdicts = append(verdicts, counted(run.count[verdict], verdictNoun(verdict, run.count[verdict])))
	}
	also := []string{counted(run.inSeriousDoubt, "in serious doubt"), counted(run.missing, "missing"), counted(run.waived, "waived")}
	return join(", ", verdicts...) + optional(" (%s)", join(", ", also...))
}

// verdictNoun is what follows the number of cases with a verdict.
func verdictNoun(verdict result.Verdict, n int) string {
	switch {
	case verdict == result.Pass:
		return "passed"
	case verdict == result.NoBaseline:
		return "without a baseline"
	case n != 1 && (verdict == result.Regression || verdict == result.Error):
		return string(verdict) + "s"
	}
	return string(verdict)
}

// counted gives "3 waived", or nothing for none.
func counted(n int, what string) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("%d %s", n, what)
}

// outcome gives the run's result in a word or two, and the verdict whose
// colour it takes.
func outcome(run *View) (string, result.Verdict) {
	count := run.count
	switch code := run.exit; {
	case code == result.ExitFailed:
		return "Failed", result.Regression
	case run.Stopped != "":
		return "Stopped early", result.Error
	case code == result.ExitOK && run.missing > 0 && run.judged == 0:
		return "Incomplete", result.Inconclusive
	case code == result.ExitOK && count[result.Skipped]+count[result.NoBaseline] == len(run.Cases):
		return "Nothing to compare with yet", result.Inconclusive
	case code == result.ExitOK && count[result.Pass]+count[result.Improved]+count[result.Advisory] == 0,
		run.countIf(unmeasured) == 0 && run.Strict && count[result.Inconclusive] > 0:
		return "Inconclusive", result.Inconclusive
	case run.countIf(unmeasured) > 0:
		return "Could not measure", result.Error
	case code != result.ExitOK:
		return "Nothing was judged", result.Error
	case run.missing > 0:
		return "Incomplete", result.Inconclusive
	case count[result.Inconclusive]+count[result.Advisory] > 0:
		return "Nothing failed", result.Inconclusive
	case onlyLimits(run):
		return "Passed, but only limits were checked", result.Pass
	}
	return "Passed", result.Pass
}

// fact is a line about the run as a whole.
type fact struct {
	Label, Text string
	Link        bool // Text is an address
}

// notesOf gives what no finding shows: how the two sides were set up differently,
// warnings, counts that changed, why cases were not judged, and the excuses of cases that did not
// need them. What many cases share is said once.
func notesOf(run *View) []fact {
	causes := strings.Join(slices.Concat(mapped(run.findings, finding.causes)...), "\n")
	untold := slices.DeleteFunc(labelled("note", run.Notes), func(note fact) bool { return strings.Contains(causes, note.Text) })
	facts := slices.Concat([]fact{{Label: "stopped", Text: run.Stopped}}, labelled("differs", run.Differences), labelled("warning", run.Warnings), untold)
	type remark struct {
		fact
		about string
	}
	var remarks []remark
	inFinding := make(map[*result.Case]bool)
	for _, f := range run.findings {
		inFinding[f.worst()] = !f.inconclusive() // only a few of those are spelt out
	}
	for _, c := range run.cases {
		if inFinding[c] {
			continue
		}
		for _, f := range countFacts(c) {
			remarks = append(remarks, remark{fact{Label: "count", Text: f.Text}, caseName(c)})
		}
	}
	for _, c := range run.worstFirst {
		for _, f := range caseNotes(c) {
			remarks = append(remarks, remark{f, caseName(c)})
		}
	}
	for _, same := range grouped(remarks, func(r remark) fact { return r.fact }) {
		about := words.List(slices.Compact(mapped(same, func(r remark) string { return r.about })), 3)
		facts = append(facts, fact{Label: same[0].Label, Text: join(": ", about, same[0].Text)})
	}
	return printableFacts(facts)
}

func caseNotes(c *result.Case) []fact {
	facts := labelled("warning", c.Warnings)
	if c.Missing && c.Verdict == result.Skipped {
		facts = append(facts, fact{Label: "missing", Text: c.Reason})
	} else if c.Verdict == result.Skipped || c.Verdict == result.NoBaseline {
		facts = append(facts, fact{Label: string(c.Verdict), Text: c.Reason})
	}
	if c.Excuse != nil && labels[c.Verdict] == "" {
		facts = append(facts, fact{Label: "note", Text: excuseText(c.Excuse)})
	}
	return facts
}
