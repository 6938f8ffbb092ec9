package format

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"

	"github.com/wiregauge/wiregauge/engine/record"
	"github.com/wiregauge/wiregauge/harness/internal/lazy"
)

var (
	goName    = lazy.Compile(`^Benchmark(?:[^a-z\s]\S*)?(?:\s|$)`)
	goResult  = lazy.Compile(`^Benchmark\S*\s+\d+\s+(?:[-+\d.e]+|NaN|[+-]?Inf)\s+[^\s\d]`)
	goCounted = lazy.Compile(`^Benchmark[^a-z\s]\S*\s+\d+\s+\S`)
	goFigures = lazy.Compile(`^\d+\s+(?:[-+\d.e]+|NaN|[+-]?Inf)\s+[^\s\d]`)
	goFailure = lazy.Compile(`^(?:FAIL\b|panic: |fatal error: |exit status \d|signal: )|--- FAIL`)
	goProcs   = lazy.Compile(`-\d+$`)
)

func isGoEvent(text string) bool {
	return strings.HasPrefix(text, "{") && strings.Contains(text, `"Action":`) && containsAny(text, []string{`"Package":`, `"ImportPath":`})
}

func goStage(text string) stage {
	switch {
	case strings.HasPrefix(text, "goos: "):
		return banner
	case strings.HasPrefix(text, "pkg: ") && len(strings.Fields(text)) == 2:
		return anywhere
	case strings.HasPrefix(text, "Benchmark") && goResult().MatchString(text):
		return anywhere
	case isGoEvent(text):
		return alone
	}
	return unknown
}

func readGo(d *document, runs []run) error {
	var packages, events []run
	for _, r := range runs {
		if isGoEvent(r.first.text) {
			events = append(events, r)
			continue
		}
		// Each package is a run, though only the first may have a banner.
		start, named := 0, false
		for i, l := range r.lines {
			if strings.HasPrefix(l.text, "pkg: ") && named {
				packages, start = append(packages, run{first: r.first, lines: r.lines[start:i]}), i
				r.first = l
			}
			named = named || goStage(l.text) == anywhere
		}
		packages = append(packages, run{first: r.first, lines: r.lines[start:]})
	}
	unwrapped, err := d.unwrapGoEvents(events)
	packages = append(packages, unwrapped...)
	slices.SortStableFunc(packages, func(a, b run) int { return cmp.Compare(a.first.number, b.first.number) })
	return cmp.Or(err, eachRun(readGoPackage)(d, packages))
}

// unwrapGoEvents gives the output of each package in that of "go test -json".
// One line may be spread over several events, and packages may be mixed.
func (d *document) unwrapGoEvents(events []run) (packages []run, err error) {
	running := map[string]int{}
	for _, r := range events {
		var event struct{ Action, Package, Test, Output string }
		if json.Unmarshal([]byte(r.first.text), &event) != nil {
			return packages, d.cutOff(r.first)
		}
		if strings.HasSuffix(event.Action, "fail") {
			return packages, d.runError(r.first, "the run failed: "+quote(strings.TrimSpace(event.Package+" "+event.Test)))
		}
		if _, ok := running[event.Package]; !ok || strings.HasPrefix(event.Output, "goos: ") {
			running[event.Package], packages = len(packages), append(packages, run{first: r.first})
		}
		p := &packages[running[event.Package]]
		for text := range strings.Lines(event.Output) {
			l := line{number: r.first.number, text: text, open: !strings.HasSuffix(text, "\n")}
			if n := len(p.lines) - 1; n >= 0 && p.lines[n].open {
				l.text, p.lines = p.lines[n].text+text, p.lines[:n]
			}
			if !l.open {
				l.text = strings.TrimSpace(l.text)
			}
			p.lines = append(p.lines, l)
		}
	}
	return packages, nil
}

// isWholeGoResult is for a row with no newline, which may end inside a unit.
func isWholeGoResult(row string) bool {
	return goResult().MatchString(row) && (strings.HasSuffix(row, "/op") || strings.HasSuffix(row, "/s"))
}

func readGoPackage(d *document, r run) error {
	var (
		text    strings.Builder // the lines that benchfmt is to read
		sources []line
		name    string // it waits for its figures, which a benchmark's own prints push to a later line
		running bool   // go test has begun the package and not yet passed it
	)
	fromGoTest := slices.ContainsFunc(r.lines, func(l line) bool { return goStage(l.text) == banner })
	for _, l := range r.lines {
		row := l.text
		if goName().MatchString(row) {
			name = strings.Fields(row)[0]
		} else if name != "" && goFigures().MatchString(row) {
			row = name + " " + row
		}
		switch {
		case goFailure().MatchString(l.text):
			return d.failed(l)
		case l.text == "PASS" || strings.HasPrefix(l.text, "ok ") || strings.HasPrefix(l.text, "ok\t"):
			running, name = false, ""
		case l.open && name != "" && !isWholeGoResult(row):
			return d.cutOff(l)
		case goResult().MatchString(row):
			name = ""
			fallthrough
		case strings.HasPrefix(row, "pkg: ") || strings.HasPrefix(row, "Unit "):
			running = running || strings.HasPrefix(row, "pkg: ") && fromGoTest
			text.WriteString(row + "\n")
			sources = append(sources, l)
		case goCounted().MatchString(row):
			d.dropped(l)
		}
	}
	if running {
		return d.unfinished(r.lines, "the run was cut off before PASS")
	}
	var results []*benchfmt.Result
	reader := benchfmt.NewReader(strings.NewReader(text.String()), d.name)
	for reader.Scan() {
		switch result := reader.Result().(type) {
		case *benchfmt.Result:
			if err := d.countRow(); err != nil {
				return err
			}
			results = append(results, result.Clone())
		case *benchfmt.SyntaxError:
			d.dropped(sources[result.Line-1])
		}
	}
	d.addGoResults(results, reader.Units(), goCPU(r))
	return reader.Err()
}

// goCPU gives the CPU that a package's banner names. Where Go finds no model, as on
// Arm, the architecture still tells it from an x86, whose model is always printed.
func goCPU(r run) (cpu string) {
	for _, l := range r.lines {
		if model, ok := strings.CutPrefix(l.text, "cpu: "); ok {
			return strings.Join(strings.Fields(model), " ")
		}
		if arch, ok := strings.CutPrefix(l.text, "goarch: "); ok && arch != "amd64" {
			cpu = arch
		}
		if goResult().MatchString(l.text) {
			break // what follows may be a benchmark's own prints
		}
	}
	return cpu
}

// haveProcs reports whether the numbers that end names are GOMAXPROCS, which is
// not printed when it is 1. They are if every benchmark has the same ones.
func haveProcs(results []*benchfmt.Result) bool {
	names, stems, suffixes := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, r := range results {
		name := r.Name.String()
		suffix := goProcs().FindString(name)
		names[name], stems[strings.TrimSuffix(name, suffix)], suffixes[suffix] = true, true, true
	}
	return len(names) == len(stems)*len(suffixes)
}

// addGoResults moves GOMAXPROCS into the variant, so that names do not depend on
// the machine.
func (d *document) addGoResults(results []*benchfmt.Result, units benchfmt.UnitMetadataMap, cpu string) {
	procs := haveProcs(results)
	for _, r := range results {
		suffix := ""
		if procs {
			suffix = goProcs().FindString(r.Name.String())
		}
		s := subject{test: "gobench", cpu: cpu, row: "Benchmark" + strings.TrimSuffix(r.Name.String(), suffix)}
		s.variant = s.variant.with("pkg", r.GetConfig("pkg")).with("procs", strings.TrimPrefix(suffix, "-"))
		var figures []figure
		var metrics []record.Metric
		for _, v := range r.Values {
			if v.OrigUnit != "" {
				v.Value, v.Unit = v.OrigValue, v.OrigUnit
			}
			m, scale := goMetric(v.Unit, figures, units)
			figures, metrics = append(figures, unrounded(m.Name, v.Value, scale)), append(metrics, m)
		}
		primary := firstMetric(figures, record.Latency, record.Bandwidth, record.Rate, figures[0].metric)
		for i, m := range metrics {
			if m.Standard() {
				d.add(s, primary, figures[i:i+1])
			} else {
				d.addFigure(s, m, figures[i], m.Name == primary)
			}
		}
	}
}

// goMetric says what a unit measures. The first time, bandwidth and rate of a row
// have the standard names; any other figure is named by its unit.
func goMetric(name string, before []figure, units benchfmt.UnitMetadataMap) (record.Metric, float64) {
	u, known := lookupUnit(strings.TrimSuffix(name, "/op"), decimalMB)
	if known && strings.HasSuffix(name, "/op") == (u.family == record.Latency) && firstMetric(before, u.family) == "" {
		return record.NewMetric(u.family, "", ""), u.scale
	}
	base, scale := record.BaseUnit(name)
	if base == name && (strings.HasSuffix(name, "/s") || strings.HasSuffix(name, "/sec")) && !known {
		base = record.PerSecond
	}
	return record.NewMetric(name, base, map[int]record.Better{-1: record.Lower, 1: record.Higher}[units.GetBetter(name)]), scale
}
