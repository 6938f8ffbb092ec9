package format

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

const goNumber = `(?:[-+\d.e]+|NaN|[+-]?Inf)`

var (
	goName    = lazy.Compile(`^Benchmark[^a-z\s]`)
	goResult  = lazy.Compile(`^Benchmark(?:[^a-z\s]\S*|[\w/=-]*)\s+\d+\s+` + goNumber + `\s+[^\s\d]`)
	goCounted = lazy.Compile(`Benchmark[^a-z\s]\S*\s+\d+\s+\S|\d\s+` + goNumber + ` ns/op`)
	// goFigures finds a row without its name, by the tab or the unit that go test prints.
	goFigures   = lazy.Compile(`\d+(?:\t *` + goNumber + ` [^\s\d]|\s+` + goNumber + ` ns/op).*`)
	goLaterName = lazy.Compile(`Benchmark[^a-z\s]\S*(?: +\t|\s+\d+\s+` + goNumber + `\s+[^\s\d])`)
	goOK        = lazy.Compile(`^ok\s+\S+\s+(?:[\d.]+s|\(cached\))`)
	goFailure   = lazy.Compile(`^(?:FAIL\b|panic: |fatal error: |exit status \d|signal: )|--- FAIL`)
)

func goStage(text string) stage {
	switch {
	case strings.HasPrefix(text, "goos: "):
		return banner
	case strings.HasPrefix(text, "Benchmark") && goResult().MatchString(text):
		return anywhere
	case isGoEvent(text):
		return alone
	}
	return unknown
}

func isGoPass(l line) bool {
	return l.text == "PASS" || strings.HasPrefix(l.text, "ok") && goOK().MatchString(l.text)
}

// A goReader holds what Go's format carries over from one package to the next.
type goReader struct {
	*document
	rows    *benchfmt.Reader    // it remembers the Unit lines
	configs map[string]goConfig // by stream
	// filtered says that the log is a file of results, from which PASS was left out.
	filtered bool
}

func readGo(d *document, runs []run) error {
	var packages, events []run
	for _, r := range runs {
		if isGoEvent(r.first.text) {
			events = append(events, r)
		} else {
			packages = append(packages, splitGoPackages(r)...)
		}
	}
	g := goReader{document: d, rows: new(benchfmt.Reader), configs: map[string]goConfig{}, filtered: isFiltered(packages)}
	unwrapped, err := d.unwrapGoEvents(events)
	packages = append(packages, unwrapped...)
	slices.SortStableFunc(packages, func(a, b run) int { return cmp.Compare(a.first.number, b.first.number) })
	return cmp.Or(err, eachRun(func(_ *document, r run) error { return g.readPackage(r) })(d, packages))
}

// splitGoPackages makes each package a run, though only the first may have a banner.
func splitGoPackages(r run) (packages []run) {
	start, named := 0, false
	for i, l := range r.lines {
		isName := strings.HasPrefix(l.text, "pkg: ")
		if isName && named {
			packages, start = append(packages, run{first: r.first, lines: r.lines[start:i]}), i
			r.first = l
		}
		named = named || isName && l.number >= r.first.number || goStage(l.text) == anywhere
	}
	return append(packages, run{first: r.first, lines: r.lines[start:]})
}

// isFiltered tells a file that never had a PASS from a log that was cut off before
// one: it goes on to another package.
func isFiltered(packages []run) bool {
	return !slices.ContainsFunc(packages, func(r run) bool { return slices.ContainsFunc(r.lines, isGoPass) }) &&
		slices.ContainsFunc(packages, func(r run) bool { return r.first != packages[0].first && r.first.stream == packages[0].first.stream })
}

// A goRow is a benchmark's figures, and what the lines above say of them.
type goRow struct {
	subject
	values []benchfmt.Value
	// after is a line above it that only looks like configuration. The rows below it are
	// another run, so that they are warned of if they differ.
	after line
}

func (g goReader) readPackage(r run) error {
	lines, err := g.joinRows(r)
	if err != nil {
		return err
	}
	var rows []goRow
	var after line
	var config goConfig
	// The packages of "go test -json" are mixed, so none comes after another.
	if !isGoEvent(r.first.text) {
		config = g.configs[r.first.stream]
		defer func() { g.configs[r.first.stream] = config }()
	}
	outside, passed := config, false // what a package's own program prints ends with it
	for _, l := range lines {
		switch {
		case isGoPass(l.line):
			config, passed = outside, true
			continue
		case l.key != "":
			if config = config.read(l); passed || l.number < r.first.number {
				outside = config
			}
			continue
		case goConfigLine().MatchString(l.text):
			after = l.line
			continue
		}
		for g.rows.Reset(strings.NewReader(l.text), g.name); g.rows.Scan(); {
			switch result := g.rows.Result().(type) {
			case *benchfmt.Result:
				s := subject{test: "gobench", row: "Benchmark" + result.Name.String(), cpu: config.cpu(), variant: config.variant()}
				rows, err = append(rows, goRow{s, slices.Clone(result.Values), after}), g.countRow()
				after = line{}
			case *benchfmt.SyntaxError:
				g.dropped(l.line)
			}
		}
		if err = cmp.Or(err, g.rows.Err()); err != nil {
			return err
		}
	}
	moveProcs(rows)
	for _, row := range rows {
		if row.after.text != "" && !g.gaveNothing() {
			g.beginWithin(row.after)
		}
		g.addGoRow(row)
	}
	return nil
}

func (g goReader) addGoRow(r goRow) {
	var figures []figure
	var metrics []record.Metric
	for _, v := range r.values {
		if v.OrigUnit != "" {
			v.Value, v.Unit = v.OrigValue, v.OrigUnit
		}
		m, scale := g.metric(v.Unit, figures)
		figures, metrics = append(figures, unrounded(m.Name, v.Value, scale)), append(metrics, m)
	}
	primary := firstMetric(figures, record.Latency, record.Bandwidth, record.Rate, figures[0].metric)
	for i, m := range metrics {
		if m.Standard() {
			g.add(r.subject, primary, figures[i:i+1])
		} else {
			g.addFigure(r.subject, m, figures[i], m.Name == primary)
		}
	}
}

// metric says what a unit measures. The first time, bandwidth and rate of a row
// have the standard names; any other figure is named by its unit.
func (g goReader) metric(name string, before []figure) (record.Metric, float64) {
	u, known := lookupUnit(strings.TrimSuffix(name, "/op"), decimalMB)
	if known && strings.HasSuffix(name, "/op") == (u.family == record.Latency) && firstMetric(before, u.family) == "" {
		return record.NewMetric(u.family, "", ""), u.scale
	}
	base, scale := record.BaseUnit(name)
	if base == name && (strings.HasSuffix(name, "/s") || strings.HasSuffix(name, "/sec")) && !known {
		base = record.PerSecond
	}
	stated := map[int]record.Better{-1: record.Lower, 1: record.Higher}[g.rows.Units().GetBetter(name)]
	return record.NewMetric(name, base, cmp.Or(stated, g.direction(name))), scale
}
