package report

import (
	"bytes"
	"encoding/csv"
	"encoding/xml"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/jstemmer/go-junit-report/v2/junit"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldmarkhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/perf/benchfmt"
	"pgregory.net/rapid"

	"github.com/wiregauge/wiregauge/ci/testenv"
	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/result"
	"github.com/wiregauge/wiregauge/harness/internal/words"
)

// These tests give each report to a real reader of its format.

// awkward holds text that means something to one format or another.
var awkward = []string{
	"]]><b>&amp;\"'</b>", "\x00\x01\x1b]0;title\a", "\xff\xfe\xed\xa0\x80", "\ufffe\uffff\u202e", "a\nok 9\r\n# b",
	"x | `y` ``` *z* _w_ [l](u) \\", "a # SKIP b", "=1+1,\"2\"", "v1.2.3", "日本語 é", "</title></svg><i>", "1. > a",
}

// saying gives a run in which everything that a user or a child can say is text.
func saying(texts ...string) *result.Run {
	run := fabric(8)
	run.Cases = nil
	for _, text := range texts {
		list := append(sweep(text, 0.1, 0.2, 0), bare(text, 8, record.Latency, result.Error, ""), bare(text, 9, record.Latency, result.Skipped, ""))
		for _, c := range list {
			c.Instance, c.Reason, c.Output, c.Again, c.Evidence, c.Warnings = text, text, text, text, []string{text}, []string{text}
			c.Excuse, c.Relaxed = &result.Excuse{Kind: "muted", Author: text, Reason: text}, []string{text}
			c.History = []result.Point{{Commit: text, Value: 1e9, Baseline: true}}
			if c.Size.Int64() == 2048 {
				c.Explanation = &result.Explanation{
					Lines: []string{text}, Hints: []string{text}, Per: text, Flame: &result.Frame{Candidate: 1, Calls: []result.Frame{{Name: text, Candidate: 1}}},
					Commands: result.Commands{Base: []string{text}}, Profiles: result.Profiles{Base: text, Candidate: text},
				}
			}
			run.Cases = append(run.Cases, c)
		}
		run.Warnings, run.Suite, run.Machine.Host, run.Machine.Model = append(run.Warnings, text), text, text, text
		run.Machine.Rules = append(run.Machine.Rules, result.Rule{Name: text, Evidence: text})
		run.HeatMaps[0].Title, run.HeatMaps[0].Hosts[3], run.Source.BuildURL = text, text, text
	}
	return run
}

func junitCases(t rapid.TB, text string) []junit.Testcase {
	t.Helper()
	var root junit.Testsuites
	if err := xml.Unmarshal([]byte(text), &root); err != nil {
		t.Fatal(err)
	}
	return root.Suites[0].Testcases
}

func TestJUnitMeetsTheSchema(t *testing.T) {
	xmllint, schema := testenv.Need(t, "xmllint", "libxml2-utils"), testenv.Data(t, "junit", "junit-10.xsd")
	odd := newRun(bare("huge", 8, record.Latency, result.Error, "crashed"))
	odd.Seconds, odd.Cases[0].Seconds, odd.Cases[0].Output = 0, -1, strings.Repeat("x", 11<<20)
	for name, run := range map[string]*result.Run{"verdicts": everyVerdict(), "awkward": saying(awkward...), "empty": {}, "odd": odd} {
		if out := testenv.Run(t, saved(t, run), nil, xmllint, "--noout", "--schema", schema, "junit.xml"); out.Code != 0 {
			t.Errorf("%s: %s", name, out)
		}
	}
}

func TestAnyBytesAreSafe(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }))
	rapid.Check(t, func(t *rapid.T) {
		run := saying(rapid.SliceOfN(text, 1, 3).Draw(t, "texts")...)
		var report, log strings.Builder
		if err := writeJUnit(&report, NewView(run)); err != nil {
			t.Fatal(err)
		}
		names := make(map[string]bool)
		for _, c := range junitCases(t, report.String()) {
			names[c.Name] = true
			if strings.Count(c.Classname, ".") != 1 {
				t.Errorf("Jenkins would split the class %q elsewhere", c.Classname)
			}
		}
		if len(names) != len(run.Cases) {
			t.Errorf("%d names for %d cases", len(names), len(run.Cases))
		}
		if err := NewView(run).Terminal(&log, false); err != nil {
			t.Fatal(err)
		}
		if !utf8.ValidString(log.String()) || strings.ContainsFunc(log.String(), func(r rune) bool { return r != '\n' && unicode.IsControl(r) }) {
			t.Errorf("the terminal got %q", log.String())
		}
	})
}

func TestJUnitNamesIgnoreMeasurements(t *testing.T) {
	names := func(changes ...float64) string {
		list := junitCases(t, read(t, saved(t, newRun(sweep("bw", changes...)...)), "junit.xml"))
		return strings.Join(mapped(list, func(c junit.Testcase) string { return c.Classname + ":" + c.Name }), ";")
	}
	const want = "wiregauge.bw:bw/1024 bandwidth;wiregauge.bw:bw/2048 bandwidth"
	if green, red := names(0, 0.01), names(0.2, 0.4); green != want || red != want {
		t.Errorf("got %q and %q, want %q", green, red, want)
	}
}

func TestBrokenRunIsRedInJUnit(t *testing.T) {
	stopped := newRun(sweep("bw", 0)...)
	stopped.Stopped = "SIGTERM"
	for want, run := range map[string]*result.Run{"stopped early: SIGTERM": stopped, "no case was run": newRun()} {
		list := junitCases(t, read(t, saved(t, run), "junit.xml"))
		if len(list) != len(run.Cases)+1 || list[len(run.Cases)].Error == nil || list[len(run.Cases)].Error.Data != want {
			t.Errorf("no error %q in %+v", want, list)
		}
	}
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	gfm := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(goldmarkhtml.WithUnsafe()))
	render := func(text string) document {
		var page bytes.Buffer
		if err := gfm.Convert([]byte(read(t, saved(t, saying(text)), "summary.md")), &page); err != nil {
			t.Fatal(err)
		}
		return parse(t, page.String())
	}
	plain := render("plain")
	for _, text := range awkward {
		got := render(text)
		// Text that could be taken for markup is set as code.
		if strings.ReplaceAll(got.elements(), " code", "") != strings.ReplaceAll(plain.elements(), " code", "") {
			t.Errorf("%q changed the markup:\n%s\nwant\n%s", text, got.elements(), plain.elements())
		}
		if !strings.Contains(got.text(), "suite: "+words.Printable(text)) || !strings.Contains(got.text(), words.Printable(text)+"/4096") {
			t.Errorf("%q does not show as it is:\n%s", text, got.text())
		}
	}
}

func TestMarkdownMentionsNobody(t *testing.T) {
	const text = "ask @team about #12, !3 and GH-4 at www.example.org :tada:"
	var page bytes.Buffer
	if err := goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert([]byte(read(t, saved(t, saying(text)), "summary.md")), &page); err != nil {
		t.Fatal(err)
	}
	outsideCode := regexp.MustCompile(`(?s)<code.*?</code>`).ReplaceAllString(page.String(), "")
	if !strings.Contains(outsideCode, "ask ") || regexp.MustCompile(`@team|#12|!3|GH-4|www\.|:tada:`).MatchString(outsideCode) {
		t.Error(outsideCode)
	}
}

func TestProveReadsTAP(t *testing.T) {
	prove := testenv.Need(t, "prove", "perl")
	for want, run := range map[string]*result.Run{
		"Tests: 22 Failed: 9": everyVerdict(),
		fmt.Sprintf("Tests: %d Failed: %d", 5*len(awkward), 3*len(awkward)): saying(awkward...),
		"Tests: 1 Failed: 1": newRun(),
	} {
		out := testenv.Run(t, saved(t, run), nil, prove, "--exec", "cat", "results.tap")
		if !strings.Contains(out.Stdout, want) || strings.Contains(out.Stdout, "Parse errors") {
			t.Errorf("want %q: %s", want, out)
		}
	}
}

func TestPlotHasTwoRows(t *testing.T) {
	rows, err := csv.NewReader(strings.NewReader(read(t, saved(t, saying(awkward...)), "plot.csv"))).ReadAll()
	if err != nil || len(rows) != 2 || len(rows[0]) != 3*len(awkward) {
		t.Fatalf("%v: %q", err, rows)
	}
	for _, name := range rows[0] {
		if strings.HasPrefix(name, "=") {
			t.Errorf("a spreadsheet would run %q", name)
		}
	}
}

func TestBenchfmtReadsEveryLaunch(t *testing.T) {
	latency := paired("am lat", 8, record.Latency, result.Regression, 200e-9, 0.5)
	latency.Instance = "mlx5_0"
	run := newRun(append(saying(awkward...).Cases, latency)...)
	path := filepath.Join(saved(t, run), "gobench.txt")
	values, launches := make(map[string][]float64), 0
	for files := (benchfmt.Files{Paths: []string{path}}); files.Scan(); {
		switch line := files.Result().(type) {
		case *benchfmt.SyntaxError:
			t.Error(line)
		case *benchfmt.Result:
			key := fmt.Sprint(line.GetConfig("build"), " ", line.Name, " ", line.Values[0].Unit)
			values[key], launches = append(values[key], line.Values[0].Value), launches+1
		}
	}
	if want := (3*len(awkward) + 1) * 2 * len(latency.Samples); launches != want {
		t.Errorf("read %d launches, want %d", launches, want)
	}
	for build, samples := range map[string][]record.Sample{"base": latency.ReferenceSamples, "candidate": latency.Samples} {
		got := values[build+" Wiregauge/am_lat/instance=mlx5_0/size=8 sec/op"]
		if len(got) == 0 || math.Abs(got[0]/samples[0].Value-1) > 1e-8 {
			t.Errorf("%s: read %v, want %v first", build, got, samples[0].Value)
		}
	}
}
