package result

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/wiregauge/wiregauge/engine/record"
)

// Experiment is what a row of figures is about, as its own output states it.
type Experiment struct{ Benchmark, Row, Variant string }

// ExperimentOf gives a record's experiment.
func ExperimentOf(r record.Record) Experiment {
	e := Experiment{r.Test, r.Row, r.Variant}
	// A reader names the data type in the row only where a log has several.
	if e.Row != "" && strings.Contains(e.Variant, "type=") && e.Row == e.typeRow() {
		e.Row = ""
	}
	return e
}

// Text gives the form in which it is stored with a baseline.
func (e Experiment) Text() string {
	return strings.TrimSpace(path.Join(e.Benchmark, e.Row) + " [" + e.Variant + "]")
}

// parseExperiment reads what Text wrote. It leaves the row in the benchmark.
func parseExperiment(text string) Experiment {
	i := strings.LastIndex(text, " [")
	if i < 0 {
		return Experiment{Benchmark: text}
	}
	return Experiment{Benchmark: text[:i], Variant: strings.TrimSuffix(text[i+2:], "]")}
}

// A setting is one item of a variant. A variant of a user's own may be any text,
// which is then a value with no name.
type setting struct{ name, value string }

func (s setting) String() string { return strings.TrimPrefix(s.name+"="+s.value, "=") }

func parseVariant(variant string) (settings []setting) {
	for item := range strings.SplitSeq(variant, ",") {
		if name, value, ok := strings.Cut(item, "="); ok {
			settings = append(settings, setting{name, value})
		} else if item != "" {
			settings = append(settings, setting{"", item})
		}
	}
	return settings
}

func (e Experiment) settings() map[string]string {
	settings := map[string]string{}
	for _, s := range parseVariant(e.Variant) {
		settings[s.name] += s.value
	}
	return settings
}

// only gives the variant with the chosen settings alone.
func (e Experiment) only(chosen func(name string) bool) string {
	var items []string
	for _, s := range parseVariant(e.Variant) {
		if chosen(s.name) {
			items = append(items, s.String())
		}
	}
	return strings.Join(items, ",")
}

// without gives the variant less some settings.
func (e Experiment) without(names []string) string {
	return e.only(func(name string) bool { return !slices.Contains(names, name) })
}

// places are the settings that say where a run was. Runs in several places share
// a baseline until each has its own.
var places = []string{"hosts", "server", "client", "peer"}

// circumstances are the places, and the settings that may change though nobody
// asked. They tell runs in one log apart, but a change of one costs no case its
// baseline: a smaller MTU is a cause of a regression.
var circumstances = append([]string{"procs", "mtu", "block", "program", "testcase", "depth", "inline", "gpus"}, places...)

// unstated gives the values that a header leaves out.
var unstated = map[string]string{"buffers": "H-H", "memory": "host", "": ""}

// Fit is how well a stored baseline suits an experiment.
type Fit int

// The fits, best first.
const (
	Exactly            Fit = iota
	OtherPlace             // it ran on other hosts
	OtherCircumstances     // or one of the two states a setting that the other leaves out
	Unnamed                // the baseline does not say what was run
	Unfit
)

// Fit compares the experiment with the Text of a baseline's.
func (e Experiment) Fit(stored string) Fit {
	switch other := parseExperiment(stored); {
	case stored == "":
		return Unnamed
	case stored == e.Text():
		return Exactly
	case !e.sameBenchmark(other) || e.contradicts(other):
		return Unfit
	case e.without(places) == other.without(places):
		return OtherPlace
	}
	return OtherCircumstances
}

// FitUnder is Fit for a baseline with its label. A setting in that label told the runs
// of a log apart, so it is no mere circumstance.
func (e Experiment) FitUnder(label, stored string) Fit {
	own := e.settings()
	for _, s := range parseVariant(parseExperiment(stored).Variant) {
		if s.name != "" && own[s.name] != s.value && !slices.Contains(places, s.name) && strings.Contains(label, labelPart(s.String())) {
			return Unfit
		}
	}
	return e.Fit(stored)
}

// Unlike reports whether the Texts of two stored experiments are of different cases.
func Unlike(a, b string) bool { return a != b && a != "" && parseExperiment(a).Fit(b) == Unfit }

// DiffersOnlyInPlace reports whether two experiments are one that ran on different hosts.
func (e Experiment) DiffersOnlyInPlace(other Experiment) bool {
	return e.Benchmark == other.Benchmark && e.Row == other.Row && e.without(places) == other.without(places)
}

// contradicts reports whether the two were asked for with different settings.
func (e Experiment) contradicts(other Experiment) bool {
	a, b := e.settings(), other.settings()
	for name, usual := range unstated {
		if cmp.Or(a[name], usual) != cmp.Or(b[name], usual) {
			return true
		}
	}
	for name, value := range a {
		if value != "" && b[name] != "" && value != b[name] && !e.isCircumstance(name) {
			return true
		}
	}
	return false
}

// isCircumstance reports whether a setting may change though nobody asked. The names
// of hyperfine's parameters are the user's own.
func (e Experiment) isCircumstance(name string) bool {
	return slices.Contains(circumstances, name) && e.Benchmark != "hyperfine"
}

// withProcs gives the benchmark and its row as Go prints them. The number at the end
// may be read as part of the name in one log, and as GOMAXPROCS in another.
func (e Experiment) withProcs() string {
	return strings.TrimSuffix(path.Join(e.Benchmark, e.Row)+"-"+e.settings()["procs"], "-")
}

func (e Experiment) sameBenchmark(other Experiment) bool {
	return path.Join(e.Benchmark, e.Row) == path.Join(other.Benchmark, other.Row) || e.withProcs() == other.withProcs() ||
		e.mayBe(other.Benchmark) || other.mayBe(e.Benchmark)
}

// mayBe reports whether a run that did not print its benchmark's name may have been
// that one, as those of older nccl-tests do not.
func (e Experiment) mayBe(benchmark string) bool {
	s := e.settings()
	echoed := s["collective"] + s["test"]
	return e.Row == "" && e.Benchmark == Family(benchmark) && (echoed == "" || echoed == strings.TrimSuffix(benchmark, "_perf"))
}

// rowSettings lists those that have a place of their own in the row: float/sum, or
// example.com/a.BenchmarkEncode-8. A variant of a user's own may have such names too.
func (e Experiment) rowSettings() []string {
	switch {
	case e.Benchmark == "gobench":
		return []string{"pkg", "procs"}
	case e.Row == "" && Family(e.Benchmark) != "":
		return []string{"type", "op", "root"}
	}
	return nil
}

// typeRow gives the row that OSU's and NCCL's data type makes, as in float/sum.
func (e Experiment) typeRow() string {
	s := e.settings()
	if s["root"] != "" {
		return path.Join(s["type"], s["op"], "root"+s["root"])
	}
	return path.Join(s["type"], s["op"])
}

// rowWith gives the row with its data type, its package and its number of CPUs, or without.
func (e Experiment) rowWith(types, pkg, procs bool) string {
	if e.rowSettings() == nil {
		return e.Row
	}
	row, settings := e.Row, e.settings()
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

// rows gives each form that the row has in some label.
func (e Experiment) rows() []string {
	return slices.Compact([]string{
		e.Row, e.rowWith(true, false, false), e.rowWith(true, true, false), e.rowWith(true, false, true), e.rowWith(true, true, true),
	})
}
