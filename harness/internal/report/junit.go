package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jstemmer/go-junit-report/v2/junit"

	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

const (
	junitSuite       = "wiregauge"
	junitOutputLines = 200
)

func writeJUnit(w io.Writer, run *View) error {
	suite := junit.Testsuite{Name: junitSuite, Hostname: words.Printable(run.Machine.Host), Time: junitTime(run.Seconds)}
	if !run.Started.IsZero() {
		suite.SetTimestamp(run.Started.UTC())
	}
	for _, property := range printableFacts([]fact{
		{Label: "wiregauge.version", Text: run.Version},
		{Label: "machine.class", Text: run.Machine.Class},
		{Label: "machine.microarch", Text: run.Machine.Microarch},
		{Label: "machine.placement", Text: run.Machine.Placement},
		{Label: "machine.relaxed", Text: strings.Join(run.Machine.Relaxed, ",")},
		{Label: "source.commit", Text: run.Source.Commit},
	}) {
		suite.AddProperty(property.Label, property.Text)
	}
	for i, name := range unique(mapped(run.cases, testName)) {
		suite.AddTestcase(junitCase(run, &run.Cases[i], name))
	}
	if cause := runError(run); cause != "" {
		suite.AddTestcase(junit.Testcase{
			Classname: junitSuite + ".run", Name: "the run finishes", Time: junitTime(0),
			Error: &junit.Result{Type: string(result.Error), Message: cause, Data: cause},
		})
	}
	overview := []string{coverage(run)}
	for _, f := range slices.Concat(run.notes, machineAndBuild(run), programs(run)) {
		overview = append(overview, join(": ", f.Label, f.Text))
	}
	overview, _ = capped(overview, junitOutputLines)
	suite.SystemOut = &junit.Output{Data: strings.Join(overview, "\n")}

	root := junit.Testsuites{Name: junitSuite, Time: suite.Time}
	root.AddSuite(suite)
	root.Skipped = 0 // the xUnit plugin's schema has no such attribute on the root
	if _, err := io.WriteString(w, xml.Header); err != nil {
		return err
	}
	return root.WriteXML(w)
}

// runError gives the cause of a broken run that none of its cases shows. A
// report of the cases alone would then look green, or be refused as empty.
func runError(run *View) string {
	switch {
	case run.Stopped != "" && run.count[result.Error] == 0:
		return "stopped early: " + words.Printable(run.Stopped)
	case len(run.Cases) == 0:
		return "no case was run"
	}
	return ""
}

func junitCase(run *View, c *result.Case, name string) junit.Testcase {
	// Jenkins takes what is before the last dot for the package.
	class := strings.ReplaceAll(words.Printable(cmp.Or(c.Test, seriesName(c))), ".", "_")
	testcase := junit.Testcase{Classname: junitSuite + "." + class, Name: name, Time: junitTime(c.Seconds)}

	// The body stands alone: GitLab shows no message, and Jenkins cuts standard
	// output short.
	body := strings.Join(junitBody(run, c), "\n")
	verdict := &junit.Result{Type: words.Printable(string(c.Verdict)), Message: oneLine(c), Data: body}
	switch {
	case c.Verdict.Failed():
		testcase.Failure = verdict
	case unmeasured(c):
		testcase.Error = verdict
	case c.Verdict == result.Pass || c.Verdict == result.Improved:
		testcase.SystemOut = &junit.Output{Data: body}
	default:
		testcase.Skipped = verdict
	}
	return testcase
}

// oneLine gives a case's verdict, figures and cause.
func oneLine(c *result.Case) string {
	var excuse string
	if c.Excuse != nil {
		excuse = excuseText(c.Excuse)
	}
	if c.Compared == result.ByFleet { // the cause names the faulty part, so it comes first
		return words.Printable(join("; ", c.Reason, figuresLine(c), excuse))
	}
	return words.Printable(join(": ", string(c.Verdict), join("; ", figuresLine(c), c.Reason, excuse)))
}

// junitBody gives every detail of one case, for a reader that shows nothing else.
func junitBody(run *View, c *result.Case) []string {
	alone := finding{c}
	lines := append([]string{words.Printable(string(c.Verdict)) + ": " + alone.headline()}, alone.details(run, junitOutputLines)...)
	if b := c.Band; b != nil {
		lines = append(lines, fmt.Sprintf("every size from %s to %s measures %s", b.From, b.To, comparative(c.Kind(), 1)))
	}
	lines = append(lines, warningLines(c)...)
	if c.Verdict.Failed() {
		lines = append(lines, present(optional("report: %s", words.Printable(run.Source.ReportURL)))...)
	}
	return lines
}

func junitTime(seconds float64) string { return fmt.Sprintf("%.3f", max(seconds, 0)) }
