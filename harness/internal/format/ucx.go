package format

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
)

var (
	ucxBannerLine = regexp.MustCompile(`^\| (API|Test|Message size): +(.*?) *\|$`)
	ucxProgress   = regexp.MustCompile(`\[thread \d+\]`)
)

func isUCXHeader(text string) bool {
	return strings.HasPrefix(text, "|") && strings.Contains(text, "# iterations")
}

func isUCXGroups(text string) bool {
	return strings.HasPrefix(text, "|") && strings.Contains(text, "bandwidth (") && strings.Contains(text, "message rate (")
}

func isUCXCSVHeader(text string) bool {
	return strings.Contains(text, "iterations") && strings.Contains(text, ",") && strings.Contains(text, "overall_")
}

func isUCXError(text string) bool { return strings.Contains(text, "UCX  ERROR") }

func markUCX(text string) bool {
	return isUCXHeader(text) || isUCXGroups(text) || isUCXCSVHeader(text) || strings.HasPrefix(text, "| API: ")
}

// A ucxResult is the last row of one test, or the reason why there is none.
type ucxResult struct {
	name       string // of the batch line
	timeName   string
	iterations float64
	figures    []figure
	failure    string
}

type ucxReader struct {
	*document
	groups  string // the header's upper line
	layout  *ucxLayout
	banners []ucxTest
	results []ucxResult
	start   int    // the first result under this header
	name    string // the batch line that a rule announced
	awaited bool   // a test has begun, and has no final row yet
	failure string // an error that UCX logged since the last result
}

func readUCX(d *document) error {
	u := ucxReader{document: d}
	for _, l := range d.lines {
		if err := u.readLine(l); err != nil {
			return err
		}
	}
	if err := u.endTest(); err != nil {
		return err
	}
	u.addResults()
	return nil
}

func (u *ucxReader) readLine(l line) error {
	switch text := l.text; {
	case isUCXError(text):
		if strings.Contains(text, "Failed to run test") {
			return u.unfinished("the run failed")
		}
		u.failure = cmp.Or(u.failure, text)
	case isUCXGroups(text):
		u.groups = text
	case isUCXHeader(text) || isUCXCSVHeader(text):
		return u.readHeader(l)
	case strings.HasPrefix(text, "|"):
		u.readBanner(text)
	case strings.HasPrefix(text, "+") && strings.HasSuffix(text, "--+"):
		return u.readRule(text)
	case u.layout != nil:
		return u.readResult(l)
	}
	return nil
}

// endTest accounts for a test that began and printed no final row. A batch goes
// on past a line that fails, and still exits 0.
func (u *ucxReader) endTest() error {
	unnamedInBatch := u.name == "" && len(u.results) > u.start && u.results[u.start].name != ""
	switch {
	case u.failure != "" && (u.awaited && u.name != "" || unnamedInBatch):
		u.results = append(u.results, ucxResult{name: u.name, failure: u.failure})
	case u.awaited:
		return u.unfinished("the run ended before its final row")
	case u.failure != "":
		u.warn("UCX logged %s", quote(u.failure))
	}
	u.awaited, u.failure = false, ""
	return nil
}

// readRule finds the name of a batch line, which is written over a rule.
func (u *ucxReader) readRule(text string) (err error) {
	name := strings.TrimRight(text[1:], "-+")
	if name != "" && u.name != "" {
		err = u.endTest()
	}
	if name != "" {
		u.name, u.awaited, u.failure = name, true, ""
	}
	return err
}

func (u *ucxReader) readBanner(text string) {
	m := ucxBannerLine.FindStringSubmatch(text)
	if m == nil {
		return
	}
	if m[1] == "API" || len(u.banners) == 0 {
		u.banners = append(u.banners, ucxTest{})
	}
	switch banner := &u.banners[len(u.banners)-1]; m[1] {
	case "API":
		banner.api = m[2]
	case "Test":
		banner.name = ucxTestDescribed(banner.api, m[2])
	default:
		banner.size, _ = wholeSize(m[2])
	}
}

func (u *ucxReader) readHeader(l line) error {
	if u.layout != nil {
		if err := u.endTest(); err != nil {
			return err
		}
	}
	if isUCXHeader(l.text) {
		u.layout = ucxTableLayout(u.groups, l.text)
	} else {
		u.layout = ucxCSVLayout(l.text)
	}
	u.start, u.name, u.awaited = len(u.results), "", true
	if slices.ContainsFunc(u.layout.columns, func(c column) bool { return c.metric == record.Latency }) {
		return nil
	}
	if l.number == u.lines[len(u.lines)-1].number {
		return u.cutOff(l)
	}
	return u.badInput(l, "the header has no overall latency in a known unit; is the line above it missing?")
}

func (u *ucxReader) readResult(l line) error {
	if ucxProgress.MatchString(l.text) {
		u.awaited = true
		return nil
	}
	label, numbers := u.layout.split(l.text)
	r := row{columns: u.layout.columns, cells: numbers}
	switch {
	case isUCXThreadTotal(numbers):
		r.columns = ucxThreadTotal
	case len(numbers) == len(r.columns):
	case label == "Final:" || len(numbers) > 1 || l.open && len(numbers) == 1:
		return u.cutOff(l)
	default:
		return nil
	}
	if u.layout.stage == "Stage" && label != "Final:" {
		u.awaited = true // a build without OpenMP leaves its progress rows unmarked
		return nil
	}
	result := ucxResult{name: u.name, timeName: u.layout.timeName, figures: r.figures()}
	if label != "Final:" && label != "" {
		result.name = label
	}
	if l.open && rateIsCut(result.figures) {
		return u.cutOff(l)
	}
	result.iterations, _ = strconv.ParseFloat(numbers[0], 64)
	u.keep(result)
	return nil
}

// rateIsCut reports whether the rate, which ends a row, has lost digits: it is
// never less than one message in the time that one takes.
func rateIsCut(figures []figure) bool {
	product := 1.0
	for _, f := range figures {
		v, _ := number(f.text)
		switch f.metric {
		case record.Latency:
			product *= (v + 0.001) * f.scale
		case record.Rate:
			product *= v + 1
		}
	}
	return product < 0.3
}

func (u *ucxReader) keep(result ucxResult) {
	if u.failure != "" && u.name == "" && result.name != "" {
		u.results = append(u.results, ucxResult{failure: u.failure})
	} else if u.failure != "" {
		u.warn("UCX logged %s", quote(u.failure))
	}
	u.awaited, u.failure = false, ""
	// CSVs and old tables may not mark progress rows: the last of a count that
	// goes on rising is the final one.
	if n := len(u.results) - 1; n >= u.start && u.layout.stage == "" &&
		u.results[n].name == result.name && u.results[n].iterations < result.iterations {
		u.results = u.results[:n]
	}
	u.results = append(u.results, result)
}

func (u *ucxReader) addResults() {
	command := ucxTestOf(u.opt.Command)
	for i, result := range u.results {
		test := command
		if len(u.banners) == len(u.results) {
			test.name, test.size = cmp.Or(u.banners[i].name, test.name), cmp.Or(u.banners[i].size, test.size)
		}
		s := subject{test: cmp.Or(test.name, "ucx_perftest"), row: result.name, size: test.size}
		if result.name != "" || result.failure != "" {
			s.test, s.size = "ucx_perftest", record.Size{} // the batch line may have changed either
		}
		primary := ucxPrimary(test.name, result.name, result.timeName)
		if result.failure != "" {
			u.flag(s, primary, record.Invalid, "a batch line failed: "+quote(result.failure))
			continue
		}
		u.add(s, firstMetric(result.figures, primary, record.Latency), result.figures)
	}
}
