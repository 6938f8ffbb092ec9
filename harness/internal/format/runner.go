package format

import (
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

var (
	ctestStart = lazy.Compile(`^Start +(\d+): (\S.*)`)
	ctestEnd   = lazy.Compile(`^(?:\d+/\d+ )?Test +#(\d+): `)
	// testHeading is in ctest's LastTest.log, and in "meson test -v", which prints what ran in
	// parallel under its result. Meson's testlog.txt has a rule, and the name under it.
	testHeading = lazy.Compile(`^\d+/\d+ (?:Test: (\S.*)|(\S.*?) +(?:RUNNING|OK +[\d.]+s))$`)
	testsEnd    = lazy.Compile(`^(?:Ok: +\d+$|End testing: )`)
	mesonRule   = lazy.Compile(`^=+ \d+/\d+ =+$`)
)

// A testCase is one test of a runner such as ctest.
type testCase struct {
	name    string
	start   line
	running bool // ctest has not said how it ended
}

// testCases holds those of a log in their order, by the stream of their output.
// "ctest -V" puts a test's number before each of its lines.
type testCases map[string][]testCase

func findTestCases(lines []line) testCases {
	cases := testCases{}
	for i, l := range lines {
		// This spares a table's rows the patterns.
		if counted := isDigit(l.text[0]) && strings.Contains(l.text, "/"); !counted && !strings.ContainsAny(l.text[:1], "STOE=") {
			continue
		}
		numbered := func(number string) string { return strings.TrimPrefix(l.stream+":"+number, ":") }
		if m := ctestStart().FindStringSubmatch(l.text); m != nil {
			cases[numbered(m[1])] = append(cases[numbered(m[1])], testCase{m[2], l, true})
		} else if m := ctestEnd().FindStringSubmatch(l.text); m != nil && cases[numbered(m[1])] != nil {
			begun := cases[numbered(m[1])]
			begun[len(begun)-1].running = false
		} else if m := testHeading().FindStringSubmatch(l.text); m != nil {
			cases[l.stream] = append(cases[l.stream], testCase{name: m[1] + m[2], start: l})
		} else if testsEnd().MatchString(l.text) {
			cases[l.stream] = append(cases[l.stream], testCase{start: l})
		} else if i+1 < len(lines) && strings.HasPrefix(lines[i+1].text, "test: ") && mesonRule().MatchString(l.text) {
			cases[l.stream] = append(cases[l.stream], testCase{name: strings.TrimSpace(lines[i+1].text[len("test: "):]), start: l})
		}
	}
	return cases
}

// of gives the test that printed a line, or the zero one.
func (c testCases) of(l line) testCase {
	// A launcher inside the test may add a prefix of its own.
	stream := l.stream
	for c[stream] == nil && stream != "" {
		stream = stream[:max(0, strings.LastIndexByte(stream, ':'))]
	}
	next, _ := slices.BinarySearchFunc(c[stream], l.number, func(t testCase, number int32) int { return byNumber(t.start, number) })
	if next == 0 {
		return testCase{}
	}
	return c[stream][next-1]
}

// nameTestCases puts into a run's variant the test that printed it, since two tests may
// run one program in different ways.
func (d *document) nameTestCases() {
	for l, records := range d.recordsByRun() {
		name := d.tests.of(l).name
		for i, r := range records {
			if name != "" && !slices.Contains(strings.Split(r.Variant, ","), "program="+name) {
				records[i].Variant = string(variant(r.Variant).with("testcase", name))
			}
		}
	}
}

// unendedTest fails a log that stops inside a test which had printed figures.
func (d *document) unendedTest() error {
	for _, s := range d.starts {
		if t := d.tests.of(s.line); t.running {
			return d.runError(t.start, "the log ends before ctest's result for "+t.name)
		}
	}
	return nil
}
