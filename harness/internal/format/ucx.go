package format

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

var (
	ucxBannerLine = lazy.Compile(`(?:^|\| )(API|Test|Message size|Data layout|Send memory|Recv memory|Window size|AM header size): +(.*?) *\|$`)
	// Every row has a latency, then its bandwidths, and then its rates.
	ucxRowEnd   = lazy.Compile(`\.\d{3}[ ,]+[\d,]+\.\d\d[ ,]+\d`)
	ucxProgress = lazy.Compile(`\[thread \d+\]`)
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

// ucxStage parts no runs: the server prints a test's banner and the client its
// table, in either order, so the reader pairs them.
func ucxStage(text string) stage {
	if isUCXHeader(text) || isUCXGroups(text) || isUCXCSVHeader(text) || strings.HasPrefix(text, "| API: ") {
		return anywhere
	}
	return unknown
}

// A ucxResult is the last row of one test, or the reason why there is none.
type ucxResult struct {
	name       string // of the batch line
	timeName   string
	iterations float64
	figures    []figure
	failure    string
	header     line // above the row
	echo       command
}

type ucxReader struct {
	*document
	recent  []line // since the last header
	groups  string // the header's upper line
	header  line
	echo    command
	layout  *ucxLayout
	banners []ucxBanner
	results []ucxResult
	start   int    // the first result under this header
	name    string // the batch line that a rule announced
	awaited bool   // a test has begun, and has no final row yet
	failure string // an error that UCX logged since the last result
}

// A ucxBanner is what the server printed about a test.
type ucxBanner struct {
	ucxTest
	line       line
	sendMemory string
	result     int // the result that came next
}

func readUCX(d *document, runs []run) error {
	u := ucxReader{document: d}
	for _, r := range runs {
		for _, l := range r.lines {
			u.recent = append(u.recent, l)
			if err := u.readLine(l); err != nil {
				return err
			}
		}
	}
	if err := u.endTest(); err != nil {
		return err
	}
	if n := len(u.banners); n > len(u.results) && u.banners[n-1].result == len(u.results) {
		return d.runError(u.banners[n-1].line, "a test began here and printed no result")
	}
	u.addResults()
	return nil
}

func (u *ucxReader) readLine(l line) error {
	if ucxStage(l.text) != unknown {
		if n := len(u.results); n > 0 && slices.Equal(u.results[n-1].echo, u.echo) && !u.awaited {
			u.echo = nil // it was the last test's
		}
		for _, c := range u.echoes(l.number) {
			if c.own().value("-t", "-b") != "" {
				u.echo = c
			}
		}
	}
	switch text := l.text; {
	case isUCXError(text):
		if strings.Contains(text, "Failed to run test") {
			return u.unfinished(u.recent, "the run failed")
		}
		u.failure = cmp.Or(u.failure, text)
	case isUCXGroups(text):
		u.groups = text
	case isUCXHeader(text) || isUCXCSVHeader(text):
		return u.readHeader(l)
	case strings.HasSuffix(text, "|"):
		u.readBanner(l)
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
		u.results = append(u.results, ucxResult{name: u.name, failure: u.failure, header: u.header})
	case u.awaited:
		return u.unfinished(u.recent, "the run ended before its final row")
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

func (u *ucxReader) readBanner(l line) {
	m := ucxBannerLine().FindStringSubmatch(l.text)
	if m == nil {
		return
	}
	if m[1] == "API" || len(u.banners) == 0 {
		u.banners = append(u.banners, ucxBanner{line: l, result: len(u.results)})
	}
	switch banner, value := &u.banners[len(u.banners)-1], m[2]; m[1] {
	case "API":
		banner.api = value
	case "Test":
		banner.name = ucxTestDescribed(banner.api, value)
	case "Message size":
		banner.size, _ = wholeSize(value)
	case "Send memory":
		banner.sendMemory = value
	case "Recv memory":
		banner.variant = banner.variant.with("memory", ucxMemory(banner.sendMemory, value))
	case "Data layout":
		banner.variant = banner.variant.with("layout", strings.TrimPrefix(value, "(automatic)"))
	case "Window size":
		banner.variant = banner.variant.with("window", value)
	case "AM header size":
		banner.variant = banner.variant.with("header", value)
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
	u.header, u.recent = l, []line{l}
	if slices.ContainsFunc(u.layout.columns, func(c column) bool { return c.metric == record.Latency }) {
		return nil
	}
	if l.number == u.document.lines[len(u.document.lines)-1].number {
		return u.cutOff(l)
	}
	return u.badInput(l, "the header has no overall latency in a known unit; is the line above it missing?")
}

func (u *ucxReader) readResult(l line) error {
	if ucxProgress().MatchString(l.text) {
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
		if ucxRowEnd().MatchString(l.text) {
			u.dropped(l)
		}
		return nil
	}
	if u.layout.stage == "Stage" && label != "Final:" {
		u.awaited = true // a build without OpenMP leaves its progress rows unmarked
		return nil
	}
	result := ucxResult{name: u.name, timeName: u.layout.timeName, figures: r.figures(), header: u.header, echo: u.echo}
	if label != "Final:" && label != "" {
		result.name = label
	}
	if l.open && rateIsCut(result.figures) {
		return u.cutOff(l)
	}
	result.iterations, _ = strconv.ParseFloat(numbers[0], 64)
	u.keep(result)
	return u.countRow()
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
		u.results = append(u.results, ucxResult{failure: u.failure, header: u.header})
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

// bannerOf pairs banners with results in order. If some tests have none, a
// banner is that of the result under it.
func (u *ucxReader) bannerOf(result int) ucxTest {
	if len(u.banners) == len(u.results) {
		return u.banners[result].ucxTest
	}
	i, found := slices.BinarySearchFunc(u.banners, result, func(b ucxBanner, result int) int { return b.result - result })
	if !found {
		return ucxTest{}
	}
	return u.banners[i].ucxTest
}

func (u *ucxReader) addResults() {
	given := ucxTestOf(u.opt.Command)
	for i, result := range u.results {
		if i == 0 || result.header != u.results[i-1].header {
			u.begin(result.header)
		}
		test := u.bannerOf(i)
		// What only an echoed command says tells runs apart, and renames no case.
		if echo := ucxTestOf(result.echo); test.name == "" && echo.name != "" && given.name == "" {
			test.variant = echo.variant.with("test", echo.name).with("size", echo.size.Digits())
		}
		test.name, test.size, test.variant = cmp.Or(test.name, given.name), cmp.Or(test.size, given.size), cmp.Or(test.variant, given.variant)
		s := subject{test: cmp.Or(test.name, "ucx_perftest"), row: result.name, variant: test.variant, size: test.size}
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
