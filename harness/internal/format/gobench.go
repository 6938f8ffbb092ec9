package format

import (
	"regexp"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
)

var (
	goName    = regexp.MustCompile(`^Benchmark(?:[^a-z\s]\S*)?(?:\s|$)`)
	goResult  = regexp.MustCompile(`^Benchmark\S*\s+\d+\s+\S+\s+\S+/\S`)
	goFailure = regexp.MustCompile(`^(?:FAIL\b|panic: |fatal error: |exit status \d|signal: )|--- FAIL`)
	goProcs   = regexp.MustCompile(`-\d+$`)
)

func markGobench(text string) bool {
	return strings.HasPrefix(text, "goos: ") || goResult.MatchString(text)
}

type goRow struct {
	pkg, name string
	figures   []figure
}

func readGobench(d *document) error {
	var (
		rows      []goRow
		pkg, name string // name waits for its figures, which a benchmark's own prints push to a later line
		goos      bool
		running   bool // go test has begun a package and not yet passed it
	)
	for _, l := range d.lines {
		fields := strings.Fields(l.text)
		switch {
		case goFailure.MatchString(l.text):
			return d.failed(l)
		case fields[0] == "goos:":
			goos = true
		case fields[0] == "pkg:" && len(fields) == 2:
			pkg, running = fields[1], goos
		case l.text == "PASS" || fields[0] == "ok":
			running, name = false, ""
		case goName.MatchString(l.text):
			name, fields = fields[0], fields[1:]
		}
		if name == "" {
			continue
		}
		figures := goFigures(fields)
		if l.open && (len(figures) == 0 || len(fields)%2 == 0 || !strings.Contains(fields[len(fields)-1], "/")) {
			return d.cutOff(l)
		}
		if len(figures) > 0 {
			rows, name = append(rows, goRow{pkg, name, figures}), ""
		}
	}
	if running {
		return d.unfinished("the run was cut off before PASS")
	}
	nameGoRows(rows)
	for _, r := range rows {
		primary := firstMetric(r.figures, record.Latency, record.Bandwidth, record.Rate)
		d.add(subject{test: "gobench", row: r.name}, primary, r.figures)
	}
	return nil
}

// goFigures reads an iteration count and then pairs of a value and its unit.
// Those that are no measure of speed, such as allocs/op, are left out.
func goFigures(fields []string) []figure {
	if len(fields) < 3 || !isNumber(fields[0]) {
		return nil
	}
	var figures []figure
	for i := 1; i+1 < len(fields) && isNumber(fields[i]); i += 2 {
		name := fields[i+1]
		u, ok := lookupUnit(strings.TrimSuffix(name, "/op"), decimalMB)
		perOp := strings.HasSuffix(name, "/op")
		if ok && perOp == (u.family == record.Latency) && firstMetric(figures, u.family) == "" {
			figures = append(figures, figure{u.family, fields[i], u.scale})
		}
	}
	return figures
}

// nameGoRows drops the GOMAXPROCS suffix where all rows share it, so that names
// do not depend on the machine, and adds the package where two share a name.
func nameGoRows(rows []goRow) {
	if len(rows) == 0 {
		return
	}
	suffix := goProcs.FindString(rows[0].name)
	if slices.ContainsFunc(rows, func(r goRow) bool { return !strings.HasSuffix(r.name, suffix) }) {
		suffix = ""
	}
	home, shared := map[string]string{}, map[string]bool{}
	for _, r := range rows {
		if pkg, seen := home[r.name]; seen && pkg != r.pkg {
			shared[r.name] = true
		}
		home[r.name] = r.pkg
	}
	for i, r := range rows {
		rows[i].name = strings.TrimSuffix(r.name, suffix)
		if shared[r.name] {
			rows[i].name = r.pkg + "." + rows[i].name
		}
	}
}
