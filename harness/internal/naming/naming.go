// Package naming gives the cases of a log their ids, and finds their baselines.
//
// A record says what was run, whatever else is in its log. A case's id is
// shorter: it has only as much as tells the case from the others in that log. So
// an id moves when a run is added, and a baseline is stored with its experiment,
// by which it is found under any id that the case could have had.
package naming

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
)

// Names knows what one test's outputs hold.
type Names struct {
	test    string // the suite's name for it
	several bool   // the program's own names for its tests are needed too
	// told lists the settings that go into ids: by test for those that make the
	// row, and by test and row for the others.
	told  map[experiment]map[string]bool
	rows  map[experiment]string
	order []experiment
	lines map[experiment][]Line // in the outputs' order
	count int
	heirs *heirs
}

// A Line is one row of figures.
type Line struct {
	Instance string
	Size     record.Size
	output   int
	place    int // among all the lines
}

// A Name is what a record's case is called.
type Name struct {
	Row        string // the part of the id between the suite's test and the size
	Variant    string
	experiment experiment
}

// Experiment gives the text that is stored with the case's baseline.
func (n Name) Experiment() string { return n.experiment.String() }

// New names the cases of a test. Outputs are its files or, in a paired run, its
// two builds' outputs. Files may each hold another experiment. Builds may not, so
// that a setting which one of them changes does not part a case from its pair.
func New(test string, paired bool, outputs ...[]record.Record) *Names {
	n := &Names{test: test, told: map[experiment]map[string]bool{}, rows: map[experiment]string{}, lines: map[experiment][]Line{}}
	for i, records := range outputs {
		for _, r := range records {
			e := experimentOf(r)
			if _, seen := n.lines[e]; !seen {
				n.order, n.lines[e] = append(n.order, e), nil
			}
			if r.Primary {
				n.lines[e], n.count = append(n.lines[e], Line{r.Instance, r.Size, i, n.count}), n.count+1
			}
		}
	}
	if !paired && len(outputs) > 1 {
		n.learn(slices.Concat(outputs...))
		// Files of one run each are repeats, though each job was given other hosts.
		for _, told := range n.told {
			delete(told, "peer")
		}
	}
	for _, records := range outputs {
		n.learn(records)
	}
	return n
}

func experimentOf(r record.Record) experiment {
	e := experiment{r.Test, r.Row, r.Variant}
	if e.row != "" && strings.Contains(e.variant, "type=") && e.row == e.typeRow() {
		e.row = ""
	}
	return e
}

// rowSettings have a place of their own in a row: float/sum, or
// example.com/a.BenchmarkEncode-8.
var rowSettings = []string{"type", "op", "root", "pkg", "procs"}

// learn finds the settings that tell one output's runs apart.
func (n *Names) learn(records []record.Record) {
	type place struct {
		experiment
		instance string
	}
	byTest, byRow, byPlace := map[experiment][]experiment{}, map[experiment][]experiment{}, map[place][]experiment{}
	seen := map[place]bool{}
	for _, r := range records {
		n.several = n.several || r.Test != records[0].Test
		e := experimentOf(r)
		if seen[place{e, r.Instance}] {
			continue
		}
		seen[place{e, r.Instance}] = true
		test, row := experiment{test: e.test}, experiment{test: e.test, row: e.row, variant: "row"}
		byTest[test], byRow[row] = append(byTest[test], e), append(byRow[row], e)
		at := place{experiment{e.test, e.row, e.asked()}, r.Instance}
		byPlace[at] = append(byPlace[at], e)
	}
	tell := func(of experiment, names map[string]bool) {
		if len(names) > 0 && n.told[of] == nil {
			n.told[of] = map[string]bool{}
		}
		maps.Copy(n.told[of], names)
	}
	for test, experiments := range byTest {
		tell(test, varying(experiments))
	}
	for row, experiments := range byRow {
		names := varying(experiments)
		maps.DeleteFunc(names, func(name string, _ bool) bool { return slices.Contains(circumstances, name) })
		tell(row, names)
	}
	for at, experiments := range byPlace {
		tell(experiment{at.test, at.row, "row"}, varying(experiments))
	}
}

// asked gives the variant without its circumstances.
func (e experiment) asked() string {
	return join(slices.DeleteFunc(parseVariant(e.variant), func(s setting) bool { return slices.Contains(circumstances, s.name) }))
}

// kind gives the settings of a variant that make e another experiment than its
// neighbours in this log, wherever they ran.
func (n *Names) kind(e experiment, variant string) string {
	told := n.told[experiment{e.test, e.row, "row"}]
	return join(slices.DeleteFunc(parseVariant(variant), func(s setting) bool {
		return slices.Contains(places, s.name) || slices.Contains(circumstances, s.name) && !told[s.name]
	}))
}

func join(settings []setting) string {
	items := make([]string, len(settings))
	for i, s := range settings {
		items[i] = s.String()
	}
	return strings.Join(items, ",")
}

// Of names a record's case.
func (n *Names) Of(r record.Record) Name {
	e := experimentOf(r)
	row, known := n.rows[e]
	if !known {
		told := n.told[experiment{e.test, e.row, "row"}]
		rest := slices.DeleteFunc(parseVariant(e.variant), func(s setting) bool {
			return !told[s.name] || slices.Contains(rowSettings, s.name) && e.hasRowSettings()
		})
		row = joinRow(n.plainRow(e), strings.ReplaceAll(join(rest), "/", "_"))
		n.rows[e] = row
	}
	return Name{row, e.variant, e}
}

// hasRowSettings is false for a variant of a user's own that has such names.
func (e experiment) hasRowSettings() bool {
	return e.test == "gobench" || e.row == "" && Family(e.test) != ""
}

// plainRow gives a row without the settings that come last in it. It is what the
// first release called the row.
func (n *Names) plainRow(e experiment) string {
	row := e.row
	if e.hasRowSettings() {
		inTest, inRow := n.told[experiment{test: e.test}], n.told[experiment{e.test, e.row, "row"}]
		row = e.rowWith(inTest["type"] || inTest["op"] || inTest["root"], inRow["pkg"], inTest["procs"])
	}
	if n.several {
		return joinRow(e.test, row)
	}
	return row
}

func (e experiment) rowWith(types, pkg, procs bool) string {
	row, settings := e.row, e.settings()
	if types {
		row = cmp.Or(row, e.typeRow())
	}
	if pkg && settings["pkg"] != "" {
		row = settings["pkg"] + "." + row
	}
	if procs && settings["procs"] != "" {
		row += "-" + settings["procs"]
	}
	return row
}

// joinRow is not path.Join, which would tidy a row such as "./bench".
func joinRow(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "/" + second
}

// stems lists the ids, without a size or settings, that an experiment's case has
// in one log or another. The first is the one that it has in this log.
func (n *Names) stems(e experiment) []string {
	stems := []string{joinRow(n.test, n.plainRow(e))}
	heads := []string{n.test, joinRow(n.test, e.test)}
	if family := Family(e.test); family != "" && (n.test == e.test || n.test == family) {
		heads = []string{e.test, path.Join(family, e.test), family}
	}
	for _, head := range heads {
		for form := range 8 {
			if stem := joinRow(head, e.rowWith(form&1 != 0, form&2 != 0, form&4 != 0)); !slices.Contains(stems, stem) {
				stems = append(stems, stem)
			}
		}
	}
	return stems
}

var families = []struct {
	name  string
	tests *regexp.Regexp
}{
	{"osu", regexp.MustCompile(`^osu(?:_|$)`)},
	{"perftest", regexp.MustCompile(`^(?:ib_|perftest$)`)},
	{"nccl", regexp.MustCompile(`(?:_perf|^nccl)$`)},
	{"iperf3", regexp.MustCompile(`^iperf3_`)},
	{"ucx_perftest", regexp.MustCompile(`^(?:ucx_perftest$|ucp_|(?:am|put|add|get|tag|stream)(?:_|$)|(?:fadd|c?swap)$)`)},
}

// Family gives the name that a program's test goes under in a saved log that
// holds several of that program's tests, as in osu/osu_bw. It is "" for tests
// that always keep their own.
func Family(test string) string {
	for _, f := range families {
		if f.tests.MatchString(test) {
			return f.name
		}
	}
	return ""
}
