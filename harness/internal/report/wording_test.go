package report

import (
	"regexp"
	"strings"
	"testing"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/cause"
	"github.com/wiregauge/wiregauge/harness/internal/judge"
	"github.com/wiregauge/wiregauge/harness/internal/result"
)

// forPeople gives the text of each report that a person reads.
func forPeople(t *testing.T, run *result.Run) map[string]string {
	t.Helper()
	dir := saved(t, run)
	return map[string]string{
		"the log": printed(t, run, false), "summary.md": read(t, dir, "summary.md"), junitName: read(t, dir, junitName),
		"report.html": parse(t, read(t, dir, "report.html")).text(),
	}
}

// allSay checks that every report for people matches one expression, and not the other.
func allSay(t *testing.T, run *result.Run, want, unwanted string) {
	t.Helper()
	for name, text := range forPeople(t, run) {
		if !regexp.MustCompile(want).MatchString(text) || regexp.MustCompile(unwanted).MatchString(text) {
			t.Errorf("want %q and not %q in %s:\n%s", want, unwanted, name, text)
		}
	}
}

func TestNoChangeHasASign(t *testing.T) {
	allSay(t, everyVerdict(), "71% slower", `[\s(][-+]\d[\d.]*%`)
}

func TestIntervalsAreInWords(t *testing.T) {
	for _, test := range []struct {
		metric string
		change float64
		want   string
	}{
		{record.Latency, 0.01, "1.0% slower (1.0% faster to 4.0% slower)"},
		{record.Latency, -0.5, "50% faster (47% to 52%)"},
		{record.Bandwidth, 0.3, "30% less bandwidth (28% to 33%)"},
		{record.Rate, 0, "no change (2.0% higher to 3.0% lower)"},
	} {
		if c := paired("t", 8, test.metric, result.Pass, 1, test.change); !strings.HasSuffix(Movement(&c), test.want) {
			t.Errorf("got %q, want %q", Movement(&c), test.want)
		}
	}
}

func TestFiguresAgreeWithTheChange(t *testing.T) {
	c := paired("t", 8, record.Latency, result.Pass, 3.41e-6, -0.003)
	c.Value = 2.78e-6
	run := newRun(c)
	allSay(t, run, `about 2\.79 us`, `3\.41 us( ->| →| \|| +2\.78)`)
	dir := saved(t, run)
	if !strings.Contains(read(t, dir, "report.html"), "the median of the base is 3.41 us") || !strings.Contains(read(t, dir, ResultsName), `"reference": 0.00000341,`) {
		t.Error("the median as it was measured is lost")
	}
}

func TestGainsAndSmallLossesAreShown(t *testing.T) {
	run := newRun(crowded().Cases[:48]...)
	small, near := paired("small", 8, record.Latency, result.Pass, 1e-6, 0.04), paired("near", 8, record.Latency, result.Inconclusive, 1e-6, 0.048)
	small.Interval = &result.Interval{Low: 0.035, High: 0.045}
	run.Cases = append(run.Cases, small, near, paired("gain", 8, record.Rate, result.Improved, 1e6, -0.6))
	texts := forPeople(t, run)
	comment, _, _ := strings.Cut(texts["summary.md"], "<details>")
	for _, text := range []string{comment, texts["the log"]} {
		for _, want := range []string{"no slowdown past the threshold", "4.0% slower", "4.8% slower", "60% higher rate"} {
			if !strings.Contains(text, want) {
				t.Errorf("want %q in:\n%s", want, text)
			}
		}
	}
}

func TestTemporaryPathsAreNamedForTheirSide(t *testing.T) {
	const dir = "/tmp/wiregauge-abc/prefix"
	c := paired("t", 8, record.Latency, result.Regression, 1e-6, 0.5)
	c.Explanation = &result.Explanation{Lines: []string{"Only the base loads " + dir + "/lib/libz.so."}, Commands: result.Commands{Base: []string{dir + "/bench"}}}
	run := newRun(c)
	run.Prefixes = []result.Prefix{{Role: "base", Path: dir, Temporary: true}}
	run.Programs = []result.Program{{Role: "base", Path: dir + "/bench", Libraries: []record.Library{{Path: dir + "/lib/libz.so"}}}}
	allSay(t, run, `\{base\}/lib/libz`, "wiregauge-abc")
	if !strings.Contains(read(t, saved(t, run), ResultsName), dir+"/lib/libz.so") {
		t.Error("results.json has lost the path")
	}
	if !strings.Contains(forPeople(t, run)["report.html"], "put the folder of your own build there") {
		t.Error("a line with {base} passes for a command")
	}
}

func TestANewCallIsNotBlamedOnTheLayout(t *testing.T) {
	moved := cause.Cause{Kind: cause.CodeMoved, Names: []string{"send"}, Count: 64}
	run := newRun(sweep("bw", 0.3, 0.2)...)
	for i := range run.Cases {
		run.Cases[i].Notes, run.Cases[i].Evidence = []cause.Cause{moved}, []string{Sentence(moved)}
	}
	allSay(t, run, "another address", "statfs|only moved")
	run.Cases[1].Explanation = &result.Explanation{Lines: []string{"System call statfs."}, Syscalls: []result.Syscall{{Name: "statfs", Candidate: 2}}}
	allSay(t, run, "statfs", "another address")
}

func TestANoteThatIsACauseIsPrintedOnce(t *testing.T) {
	c := paired("t", 8, record.Latency, result.Regression, 1e-6, 0.5)
	c.Explanation = &result.Explanation{Lines: []string{"The base has no ucx.conf. Only it loads libz."}}
	run := newRun(c)
	run.Notes = []string{"The base has no ucx.conf.", "The protocol changed."}
	if text := printed(t, run, false); strings.Count(text, "no ucx.conf") != 1 || !strings.Contains(text, "The protocol changed.") {
		t.Error(text)
	}
}

func TestEachSideIsNamedByItsLibrary(t *testing.T) {
	run := newRun(paired("t", 8, record.Latency, result.Pass, 1e-6, 0))
	run.Programs = []result.Program{
		{Role: "base", Path: "engine", Libraries: []record.Library{{Path: "/a/libucp.so.0", Version: "1.13.1"}, {Path: "/a/libuct.so.0", Version: "1.13.1"}}},
		{Role: "candidate", Path: "engine", Libraries: []record.Library{{Path: "/b/libmpi.so.40", Version: "Open MPI 4.1.4"}}},
	}
	if comment := forPeople(t, run)["summary.md"]; !strings.Contains(comment, "- base: libucp 1.13.1\n- candidate: Open MPI 4.1.4\n") {
		t.Error(comment)
	}
}

func TestARefusalIsPrintedOnce(t *testing.T) {
	c := bare("t", 8, record.Latency, result.Error, "exited with status 2: no such layout")
	c.Output = "wiregauge-engine: no such layout\n"
	if text := printed(t, newRun(c), false); strings.Count(text, "no such layout") != 1 {
		t.Error(text)
	}
}

func TestNoPercentageIsRuledOutOfZero(t *testing.T) {
	compared := judge.Comparison{Finding: judge.Same, Figures: result.Figures{Compared: result.ByPairs, Threshold: 0.05}}
	said := Word(result.Decision{Cause: cause.Cause{Kind: cause.Exact}}, compared, record.NewMetric("syscalls", record.Count, record.Lower))
	if !strings.HasPrefix(said.Reason, "it is zero, as in the base build") {
		t.Error(said.Reason)
	}
}

func TestAWaiverForManySizesNamesTheTest(t *testing.T) {
	removed := []result.Case{bare("old", 1, record.Latency, result.Error, ""), bare("old", 2, record.Latency, result.Error, "")}
	removed[0].Missing, removed[1].Missing = true, true
	for want, cases := range map[string][]result.Case{
		"bw up to 35%":                      sweep("bw", 0, 0.1, 0.3, 0.2, 0.1),
		"bw/2048, bw/4096 up to 15%":        sweep("bw", 0, 0.1, 0.1, 0),
		"bw/1024, bw/2048 up to 15% -- THE": append(sweep("bw", 0.1, 0.1), sweep("bw/other", 0)...),
		"old -- THE":                        removed,
	} {
		if got := NewView(newRun(cases...)).waiver; !strings.HasPrefix(got, "Wiregauge-Waive: "+want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAWaiverSaysWhenAFilterHidCases(t *testing.T) {
	run := newRun(paired("t", 8, record.Latency, result.Regression, 1e-6, 0.5))
	for _, run.Filter = range []string{"", "^t/8$"} {
		if text := printed(t, run, false); strings.Contains(text, "only the cases that --filter chose") != (run.Filter != "") {
			t.Errorf("with the filter %q:\n%s", run.Filter, text)
		}
	}
}

func TestAWaivedRemovalOfEveryCaseIsIncomplete(t *testing.T) {
	c := bare("t", 8, record.Latency, result.Skipped, "gone")
	c.Missing, c.Excuse = true, &result.Excuse{Kind: result.Waived, Reason: "renamed"}
	if text := printed(t, newRun(c), false); !strings.Contains(text, "a waiver lets 1 case through") || !strings.Contains(text, "\nIncomplete") {
		t.Error(text)
	}
}

func TestOnlyTheSlowerSizesAreOfferedForAcceptance(t *testing.T) {
	for want, cases := range map[string][]result.Case{
		"bw/2048 bw/4096 bw/8192 bw/16384": sweep("bw", 0.03, 0.1, 0.3, 0.2, 0.1),
		"bw":                               sweep("bw", 0.1, 0.3),
	} {
		run := newRun(cases...)
		run.Out = "out"
		for i := range run.Cases {
			run.Cases[i].Compared = result.ByStored
		}
		if text := printed(t, run, false); !strings.Contains(text, "accept out/results.json "+want+" --reason") {
			t.Errorf("want %q in:\n%s", want, text)
		}
	}
}

func TestABandIsWordedByItsMetric(t *testing.T) {
	run := newRun(sweep("bw", 0.3, 0.2)...)
	run.Cases[0].Band = &result.Band{From: run.Cases[0].Size, To: run.Cases[1].Size, Change: 0.25}
	if text := forPeople(t, run)[junitName]; !strings.Contains(text, "every size from 1 KiB to 2 KiB measures less bandwidth") {
		t.Error(text)
	}
}

func TestAFabricsLogLeadsWithItsCulprits(t *testing.T) {
	slow := paired("fabric/put_bw", 8, record.Bandwidth, result.Regression, 1e9, 0.6)
	slow.Instance, slow.Compared = "node03", result.ByFleet
	run := newRun(slow)
	run.Fabric = &result.Fabric{Drain: []result.BadHost{{Host: "node03"}}}
	if text := printed(t, run, false); !strings.HasPrefix(text, "\nwiregauge: the fabric is slow: node03\n") || !strings.Contains(text, "drain.txt") {
		t.Error(text)
	}
}
